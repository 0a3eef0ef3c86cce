package tracefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Writer is a trace file that is being recorded. Its header stays mapped until
// the process ends, so the watchdog can always use it.
type Writer struct {
	*live
	end    int64  // of the passes that are over
	mapped []byte // the pages of the file that hold the pass, if it is in place
}

// Create makes a new trace file, which other hosts can see once it returns. It never replaces a file.
func Create(path, launch string, process int, entries []Entry) (*Writer, error) {
	return create(path, launch, process, entries, isLocal)
}

func create(path, launch string, process int, entries []Entry, local func(*os.File) bool) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	w := &Writer{end: firstPass(int64(len(entries)))}
	_, err = file.WriteAt(bytesOf(entries...), sizeOf[Header](1))
	if err = errors.Join(err, reserve(file, 0, sizeOf[Header](1)), file.Truncate(w.end)); err == nil {
		w.live, err = newLive(file, int64(len(entries)), local(file))
	}
	if err == nil {
		SetText(w.Launch[:], launch)
		w.Process, w.Requests, w.Magic = int64(process), int64(len(entries)), magic
		err = w.Sync()
	}
	if err != nil {
		return nil, errors.Join(noRoom(file, err), file.Close(), os.Remove(path))
	}
	return w, nil
}

func newLive(file *os.File, requests int64, local bool) (*live, error) {
	if local {
		if mapped, err := mapTouched(file, 0, sizeOf[Header](1)); err == nil {
			return &live{Header: &carve[Header](&mapped, 1)[0], offset: new(int64), memory: file, file: file}, nil
		}
	}
	fd, err := unix.MemfdCreate(filepath.Base(file.Name()), unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	memory := os.NewFile(uintptr(fd), "the records in memory")
	if err := memory.Truncate(liveSize(requests)); err != nil {
		return nil, err
	}
	return mapLive(memory, file, liveSize(requests))
}

// reserve takes the disk for a part of a file that holds nothing yet.
func reserve(file *os.File, offset, size int64) error {
	err := unix.Fallocate(int(file.Fd()), 0, offset, size)
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINTR) {
		_, err = file.WriteAt(make([]byte, size), offset) // NFS 3 and some Lustre versions cannot reserve.
	}
	return err
}

func noRoom(file *os.File, err error) error {
	return fmt.Errorf("cannot reserve room for %s: %w; free some disk, or choose another folder with -o", file.Name(), err)
}

// NextPass ends the current pass, whose memory must not be used again, and begins another.
// It reserves the disk, so that the pass can be saved whatever happens.
func (w *Writer) NextPass(warmup bool) (pass *Pass, err error) {
	err = w.locked(unix.F_SETLKW, func() (err error) {
		if err := w.endPass(); err != nil {
			return err
		}
		size, lead := passSize(w.Requests, room(w.Requests)), w.end%int64(os.Getpagesize())
		if err := reserve(w.file, w.end, size); err != nil {
			return noRoom(w.file, err)
		}
		if w.inPlace() {
			if w.mapped, err = mapTouched(w.file, w.end-lead, lead+size); err != nil {
				return fmt.Errorf("cannot map %s: %w", w.file.Name(), err)
			}
			w.pass = w.mapped[lead:]
		}
		if pass = carvePass(w.pass, w.Requests, room(w.Requests)); warmup {
			pass.Warmup = 1
		}
		*w.offset = w.end
		w.Passes++
		return nil
	})
	return pass, err
}

func (w *Writer) endPass() error {
	if err := w.save(); err != nil || *w.offset == 0 {
		return err
	}
	*w.offset, w.end = 0, w.end+passSize(w.Requests, carvePass(w.pass, 0, 0).Events)
	if w.inPlace() {
		return unix.Munmap(w.mapped)
	}
	clear(w.used())
	return nil
}

// Trim ends the last pass and gives back the room that its events did not use.
func (w *Writer) Trim() error {
	return w.locked(unix.F_SETLKW, func() error { return errors.Join(w.endPass(), w.file.Truncate(w.end)) })
}

// Save puts everything recorded so far into the file, where no kill can take it. Any goroutine may call it.
func (w *Writer) Save() error { return w.locked(unix.F_SETLKW, w.save) }

// Sync is Save, and then waits for the disk.
func (w *Writer) Sync() error { return errors.Join(w.Save(), w.file.Sync()) }
