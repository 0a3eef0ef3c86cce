package tracefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A live trace file is the header and the current pass, in memory that a process
// shares with its guard. A mapped file would not do: once the kernel has written
// a page back, the next store to it faults, and waits for the file system.
type live struct {
	*Header
	offset *int64 // of the pass in the file; 0 while there is none
	pass   []byte
	dead   bool // only a guard can know

	memory, file *os.File
	mu           sync.Mutex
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
	mapped, err := unix.Mmap(int(memory.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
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
	if *l.offset != 0 {
		if _, err := l.file.WriteAt(l.used(), *l.offset); err != nil {
			return err
		}
	}
	return l.saveHeader()
}

// A Writer is a trace file that is being recorded. Its header stays mapped until
// the process ends, so the watchdog can always use it.
type Writer struct {
	*live
	end int64 // of the passes that are over
}

// Create makes a new trace file, which other hosts can see once it returns. It never replaces a file.
func Create(path, launch string, process int, entries []Entry) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	w := &Writer{end: firstPass(int64(len(entries)))}
	if w.live, err = newLive(file, int64(len(entries))); err == nil {
		SetText(w.Launch[:], launch)
		w.Process, w.Requests, w.Magic = int64(process), int64(len(entries)), magic
		_, err = file.WriteAt(bytesOf(entries...), sizeOf[Header](1))
		err = errors.Join(err, file.Truncate(w.end), w.Sync())
	}
	if err != nil {
		return nil, errors.Join(noRoom(file, err), file.Close(), os.Remove(path))
	}
	return w, nil
}

func newLive(file *os.File, requests int64) (*live, error) {
	fd, err := unix.MemfdCreate(filepath.Base(file.Name()), unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	memory := os.NewFile(uintptr(fd), "the records in memory")
	if err := memory.Truncate(liveSize(requests)); err != nil {
		return nil, err
	}
	l, err := mapLive(memory, file, liveSize(requests))
	if err == nil {
		clear(l.pass) // Touch every page now, not while timing.
	}
	return l, err
}

func noRoom(file *os.File, err error) error {
	return fmt.Errorf("cannot reserve room for %s: %w; free some disk, or choose another folder with -o", file.Name(), err)
}

// NextPass ends the current pass, whose memory must not be used again, and begins another.
// It reserves the disk, so that the pass can be saved whatever happens.
func (w *Writer) NextPass(warmup bool) (*Pass, error) {
	pass := carvePass(w.pass, w.Requests, room(w.Requests))
	return pass, w.locked(unix.F_SETLKW, func() error {
		if err := w.endPass(); err != nil {
			return err
		}
		err := unix.Fallocate(int(w.file.Fd()), 0, w.end, int64(len(w.pass)))
		if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINTR) {
			_, err = w.file.WriteAt(w.pass, w.end) // NFS 3 and some Lustre versions cannot reserve.
		}
		if err != nil {
			return noRoom(w.file, err)
		}
		if warmup {
			pass.Warmup = 1
		}
		*w.offset = w.end
		w.Passes++
		return nil
	})
}

func (w *Writer) endPass() error {
	err := w.save()
	if err == nil && *w.offset != 0 {
		*w.offset, w.end = 0, w.end+passSize(w.Requests, carvePass(w.pass, 0, 0).Events)
		clear(w.used())
	}
	return err
}

// Trim ends the last pass and gives back the room that its events did not use.
func (w *Writer) Trim() error {
	return w.locked(unix.F_SETLKW, func() error { return errors.Join(w.endPass(), w.file.Truncate(w.end)) })
}

// Save puts everything recorded so far into the file, where no kill can take it. Any goroutine may call it.
func (w *Writer) Save() error { return w.locked(unix.F_SETLKW, w.save) }

// Sync is Save, and then waits for the disk.
func (w *Writer) Sync() error { return errors.Join(w.Save(), w.file.Sync()) }
