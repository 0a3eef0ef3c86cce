package tracefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mpistalls/mpistalls/transport"
)

// A File is a trace file that has been opened for reading. It holds no descriptor,
// so a result may have any number of them.
type File struct {
	*Header
	Entries []Entry
	// Summaries has the header of each pass that started.
	Summaries []PassHeader

	path    string
	offsets []int64
}

// ReadHeader reads no more than the header.
func ReadHeader(path string) (*Header, error) {
	var header *Header
	err := with(path, func(r *reader) (err error) {
		header, err = r.header()
		return err
	})
	return header, err
}

// Open reads all but the records and events.
func Open(path string) (*File, error) {
	f := &File{path: path}
	return f, with(path, func(r *reader) (err error) {
		if f.Header, err = r.header(); err != nil {
			return err
		}
		if err := f.readEntries(r, &f.Entries); err != nil {
			return err
		}
		return f.index(r)
	})
}

func (f *File) readEntries(r *reader, into *[]Entry) error {
	memory, err := r.read(pad(sizeOf[Header](1)), sizeOf[Entry](f.Requests))
	if err == nil {
		*into = carve[Entry](&memory, f.Requests)
	}
	return err
}

// ReadEntries returns the Entries, from the file again if the caller has let go of them.
func (f *File) ReadEntries() (entries []Entry, err error) {
	if entries = f.Entries; entries == nil {
		err = with(f.path, func(r *reader) error { return f.readEntries(r, &entries) })
	}
	return entries, err
}

func (f *File) index(r *reader) error {
	offset := firstPass(f.Requests)
	for n := range f.Passes {
		memory, err := r.read(offset, sizeOf[PassHeader](1))
		if err != nil {
			return err
		}
		h := carve[PassHeader](&memory, 1)[0]
		if h.Start == 0 && n == f.Passes-1 && f.State != Finished { // It died while waiting for the others.
			break
		}
		if h.Start == 0 || h.Events < 0 || h.Events > r.size || offset+passSize(f.Requests, h.Events) > r.size {
			return errCut
		}
		f.Summaries, f.offsets = append(f.Summaries, h), append(f.offsets, offset)
		offset += passSize(f.Requests, h.Events)
	}
	return nil
}

// Pass reads one of the passes in Summaries.
func (f *File) Pass(i int) (*Pass, error) {
	var pass *Pass
	err := with(f.path, func(r *reader) error {
		events := f.Summaries[i].Events
		memory, err := r.read(f.offsets[i], passSize(f.Requests, events))
		if err != nil {
			return err
		}
		if pass = carvePass(memory, f.Requests, events); pass.hasHole() {
			return errCut
		}
		return nil
	})
	return pass, err
}

// hasHole finds the zeros that a crashed host or a broken copy leaves in place of a
// page. In a pass that finished, every request has its times and every event its kind.
func (p *Pass) hasHole() bool {
	return p.Finished != 0 && (slices.ContainsFunc(p.Room, func(e Event) bool { return e.Kind == 0 }) ||
		slices.ContainsFunc(p.Records, func(r transport.Record) bool { return r.Enter == 0 || r.Done == 0 }))
}

var errCut = errors.New("the file is cut short or damaged; copy it again, or remove it to see the rest of the result")

type reader struct {
	file io.ReaderAt
	size int64
}

func with(path string, use func(*reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = use(&reader{file, info.Size()})
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (r *reader) read(offset, length int64) ([]byte, error) {
	if offset+length > r.size {
		return nil, errCut
	}
	memory := make([]byte, length)
	_, err := r.file.ReadAt(memory, offset)
	return memory, err
}

func (r *reader) header() (*Header, error) {
	memory, err := r.read(0, sizeOf[Header](1))
	if err != nil {
		return nil, err
	}
	h := &carve[Header](&memory, 1)[0]
	if h.Magic != magic {
		return nil, errors.New("not a record file of this version of mpistalls; remove it to see the rest of the result")
	}
	if h.Requests < 0 || h.Requests > r.size {
		return nil, errCut
	}
	return h, nil
}
