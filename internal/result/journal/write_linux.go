package journal

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Writer is a journal that is being recorded. Its header stays mapped until
// the process ends, so the watchdog can always use it.
type Writer struct {
	*Header
	file *os.File

	pass   *Pass
	mapped []byte // holds pass
	offset int64  // of pass in the file
}

// room is the number of events that a pass can hold.
func room(requests int64) int64 { return 16384 + requests }

// Size is about how much disk the journal of a replay takes, and Resident how
// much of it is in memory at once.
func Size(requests, passes int64) (disk, resident int64) {
	resident = firstPass(requests) + passSize(requests, room(requests))
	return resident + (passes-1)*passSize(requests, 0), resident
}

// Create makes a new journal. It never replaces a file.
func Create(path, launch string, process int, entries []Entry) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	n := int64(len(entries))
	w := &Writer{file: file, offset: firstPass(n)}
	_, memory, err := w.mapRange(0, w.offset)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	w.Header = &carve[Header](&memory, 1)[0]
	copy(carve[Entry](&memory, n), entries)
	SetText(w.Launch[:], launch)
	w.Process, w.Requests, w.Magic = int64(process), n, magic
	return w, nil
}

// mapRange reserves the disk first, since a write to a mapped page that the
// disk cannot hold would be a SIGBUS.
func (w *Writer) mapRange(offset, length int64) (mapped, memory []byte, err error) {
	fd := int(w.file.Fd())
	if err = unix.Fallocate(fd, 0, offset, length); errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINTR) {
		_, err = w.file.WriteAt(make([]byte, length), offset) // NFS 3 and some Lustre versions cannot reserve.
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reserve room in %s: %w; free some disk, or choose another folder with -o", w.file.Name(), err)
	}
	lead := offset % int64(os.Getpagesize())
	mapped, err = unix.Mmap(fd, offset-lead, int(lead+length), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot map %s: %w; choose a folder on another file system with -o", w.file.Name(), err)
	}
	clear(mapped[lead:]) // Touch every page now, not while timing.
	return mapped, mapped[lead:], nil
}

// NextPass ends the current pass, whose memory must not be used again, and begins another.
func (w *Writer) NextPass(warmup bool) (*Pass, error) {
	if err := w.endPass(); err != nil {
		return nil, err
	}
	events := room(w.Requests)
	mapped, memory, err := w.mapRange(w.offset, passSize(w.Requests, events))
	if err != nil {
		return nil, err
	}
	w.mapped, w.pass = mapped, carvePass(memory, w.Requests, events)
	if warmup {
		w.pass.Warmup = 1
	}
	w.Passes++
	return w.pass, nil
}

func (w *Writer) endPass() error {
	if w.pass == nil {
		return nil
	}
	w.offset += passSize(w.Requests, w.pass.Events)
	w.pass = nil
	return unix.Munmap(w.mapped)
}

// Trim ends the last pass and gives back the room that its events did not use.
func (w *Writer) Trim() error { return errors.Join(w.endPass(), w.file.Truncate(w.offset)) }

// Sync writes everything recorded so far to the disk. Any goroutine may call it.
func (w *Writer) Sync() error { return w.file.Sync() }
