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
		memory, err := r.read(pad(sizeOf[Header](1)), sizeOf[Entry](f.Requests))
		if err != nil {
			return err
		}
		f.Entries = carve[Entry](&memory, f.Requests)
		return f.index(r)
	})
}

// EachEntry passes on the Entries, from the file again if the caller has let go of them.
func (f *File) EachEntry(use func(first int, entries []Entry) error) error {
	if f.Entries != nil {
		return use(0, f.Entries)
	}
	return with(f.path, func(r *reader) error { return inPieces(r, pad(sizeOf[Header](1)), f.Requests, use) })
}

// inPieces reads n values through one buffer that stays in the cache.
func inPieces[T any](r *reader, offset, n int64, use func(first int, piece []T) error) error {
	const most = 4096
	buffer := make([]byte, sizeOf[T](min(n, most)))
	for first := int64(0); first < n; first += most {
		count := min(most, n-first)
		memory := buffer[:sizeOf[T](count)]
		if _, err := r.file.ReadAt(memory, offset+sizeOf[T](first)); err != nil {
			return err
		}
		if err := use(int(first), carve[T](&memory, count)); err != nil {
			return err
		}
	}
	return nil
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

// Pass reads one of the passes in Summaries. It passes on the records, and returns the events.
//
// A crashed host or a broken copy leaves zeros in place of a page. In a pass that
// finished, every request has its times and every event its kind.
func (f *File) Pass(i int, use func(first int, records []transport.Record)) (events []Event, err error) {
	h, offset := &f.Summaries[i], f.offsets[i]+sizeOf[PassHeader](1)
	err = with(f.path, func(r *reader) error {
		memory, err := r.read(offset+sizeOf[transport.Record](f.Requests), sizeOf[Event](h.Events))
		if err != nil {
			return err
		}
		if events = carve[Event](&memory, h.Events); h.Finished != 0 && slices.ContainsFunc(events, func(e Event) bool { return e.Kind == 0 }) {
			return errCut
		}
		return inPieces(r, offset, f.Requests, func(first int, records []transport.Record) error {
			if h.Finished != 0 && slices.ContainsFunc(records, func(r transport.Record) bool { return r.Enter == 0 || r.Done == 0 }) {
				return errCut
			}
			use(first, records)
			return nil
		})
	})
	return events, err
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
