package tracefile

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A live trace file is the header and the current pass. Where a store cannot wait
// for a server, they are the file's own pages, which outlive any kill. Elsewhere
// they are memory that a process shares with its guard: once the kernel has written
// a mapped page back, the next store to it faults, and would wait for the network.
type live struct {
	*Header
	offset *int64 // of the pass in the file; 0 while there is none
	pass   []byte
	dead   bool // only a guard can know

	memory, file *os.File // the same, if the file's own pages are mapped
	mu           sync.Mutex
}

// isLocal reports whether a file lies on this host, where a store does not wait for
// its page to be written back either. On Btrfs and ZFS it does.
func isLocal(file *os.File) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fs) != nil {
		return false
	}
	switch fs.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

func (l *live) inPlace() bool { return l.memory == l.file }

// mapTouched maps whole pages of a file, and takes their faults now, not while timing.
func mapTouched(file *os.File, offset, size int64) ([]byte, error) {
	mapped, err := unix.Mmap(int(file.Fd()), offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	for i := 0; i < len(mapped); i += os.Getpagesize() {
		atomic.AddInt32((*int32)(unsafe.Pointer(&mapped[i])), 0)
	}
	return mapped, err
}

// room is the number of events that a pass can hold: one a request, and some seconds of a busy machine's gaps.
func room(requests int64) int64 { return 16384 + requests }

// liveSize has a cache line for the offset, between the header and the pass.
func liveSize(requests int64) int64 {
	return sizeOf[Header](1) + pad(1) + passSize(requests, room(requests))
}

// Size is about how much disk the trace file of a replay takes, and how much memory.
func Size(requests, passes int64) (disk, resident int64) {
	resident = firstPass(requests) + passSize(requests, room(requests))
	return resident + (passes-1)*passSize(requests, 0), resident
}

func mapLive(memory, file *os.File, size int64) (*live, error) {
	mapped, err := mapTouched(memory, 0, size)
	if err != nil {
		return nil, err
	}
	header, offset := &carve[Header](&mapped, 1)[0], &carve[int64](&mapped, 8)[0]
	return &live{Header: header, offset: offset, pass: mapped, memory: memory, file: file}, nil
}

// locked keeps a process and its guard from writing at once. The kernel frees a dead one's lock.
func (l *live) locked(command int, work func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.FcntlFlock(l.memory.Fd(), command, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		return err
	}
	return errors.Join(work(), unix.FcntlFlock(l.memory.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}))
}

func bytesOf[T any](values ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), sizeOf[T](int64(len(values))))
}

func (l *live) saveHeader() error {
	h := *l.Header
	if h.State == Running && !l.dead {
		h.Control.Interim = 1
	}
	_, err := l.file.WriteAt(bytesOf(h), 0)
	return err
}

// used is the part of the pass that may have been written to.
func (l *live) used() []byte {
	if p := carvePass(l.pass, 0, 0); atomic.LoadInt64(&p.Finished) != 0 {
		return l.pass[:passSize(l.Requests, p.Events)]
	}
	return l.pass
}

// save writes the header last, so that it never counts a pass that the file lacks.
func (l *live) save() error {
	if l.inPlace() {
		return nil
	}
	if *l.offset != 0 {
		if _, err := l.file.WriteAt(l.used(), *l.offset); err != nil {
			return err
		}
	}
	return l.saveHeader()
}
