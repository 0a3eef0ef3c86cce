package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Writer moves one process's calls from the probe's spool into a recording.
// It keeps a copy of itself in the spool, from which Recover can finish its work.
type Writer struct {
	Rank
	Dir     string
	Number  int    // names its files
	Spool   string // the process's own folder in it
	MaxSize int64

	Saved bool
	Busy  bool `json:"-"` // the last Collect found filled segments
	// Broken says that the folder took no more. Later calls are thrown away.
	Broken bool

	data, frame []byte // kept, since fresh memory costs more than the copy into it
}

const writerName = "writer.json"

// ReadProcess reads what the probe has said of the process so far, but for its communicators.
func (w *Writer) ReadProcess() (*probe.Process, []byte, error) {
	text, err := os.ReadFile(filepath.Join(w.Spool, probe.ProcessFile))
	if err != nil {
		return nil, nil, err
	}
	p, err := probe.SkimProcess(text)
	return p, text, err
}

// Collect moves the segments that the probe has filled, and with all set the others too.
func (w *Writer) Collect(all bool) error {
	segments, err := probe.Segments(w.Spool)
	segments = slices.DeleteFunc(segments, func(s probe.Segment) bool { return !s.Sealed && !all })
	if w.Busy = len(segments) > 0; !w.Busy {
		return w.fail(err)
	}
	dropped := false
	if !w.Broken {
		for _, s := range segments {
			if err == nil {
				err = w.append(s, !all)
			}
		}
		_ = w.note() // A segment goes only once the note has it.
	}
	for _, s := range segments {
		if s.Sealed {
			_ = os.Remove(s.Path)
		}
	}
	if err == nil && !w.Broken {
		dropped, err = w.trim()
	}
	if err == nil && dropped {
		return w.Save(false) // The saved file names parts that have gone.
	}
	return w.fail(err)
}

func (w *Writer) note() error { return replace(filepath.Join(w.Spool, writerName), w) }

// newest returns a thread's last part, or nil.
func (w *Writer) newest(thread int) *Part {
	for i, part := range slices.Backward(w.Parts) {
		if part.Thread == thread {
			return &w.Parts[i]
		}
	}
	return nil
}

// One part goes at a time, so it is a small share of the size limit. Summing a larger
// one than largestPart would keep the writer from the spool for too long.
const partsKept, largestPart = 16, 4 << 20

func (w *Writer) append(s probe.Segment, running bool) error {
	part := w.newest(s.Thread)
	if part != nil && s.Number < part.First+len(part.Frames) {
		return nil // A writer that was killed had come this far.
	}
	data, err := probe.ReadSegment(s.Path, w.data)
	if err != nil || len(data) == 0 {
		return err
	}
	grown := Part{Thread: s.Thread, First: s.Number}
	if part != nil && part.size() < min(w.MaxSize/partsKept, largestPart) {
		grown = *part
	}
	frame := w.frame[:0]
	if running && w.spares(data) {
		frame = appendRaw(frame, data)
	} else {
		frame = compressor().EncodeAll(data, frame)
	}
	w.data, w.frame = data, frame
	if err := writeAt(grown.path(rankPath(w.Dir, w.Number)), frame, grown.size()); err != nil {
		return err
	}
	grown.Frames, grown.Calls = append(grown.Frames, len(frame)), grown.Calls+probe.CountCalls(data)
	if len(grown.Frames) > 1 {
		*part = grown
	} else {
		w.Parts = append(w.Parts, grown)
	}
	return nil
}

// spares reports whether to leave a segment uncompressed, because the time may be taken from the job.
// Room comes first once the size limit is in sight: dropping calls loses them, and takes longer still.
func (w *Writer) spares(segment []byte) bool {
	const (
		perByte = 1000 // nanoseconds of the job; to compress more would take over 0.5% of a core
		share   = 4    // of the size limit, as a divisor
	)
	size := int64(len(segment))
	return int64(probe.Span(segment)) < size*perByte && size < w.MaxSize/partsKept && w.size() < w.MaxSize/share
}

func (w *Writer) size() (size int64) {
	for _, part := range w.Parts {
		size += part.size()
	}
	return size
}

// writeAt makes data the end of a file. If that fails, it gives the room back.
func writeAt(path string, data []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, offset); err == nil {
		offset += int64(len(data))
	}
	return cmp.Or(err, file.Truncate(offset), file.Close())
}

// trim keeps the size limit. It adds the oldest parts to the totals, and removes them.
// Each thread keeps its newest, which tells where it is.
func (w *Writer) trim() (dropped bool, err error) {
	for size := w.size(); size > w.MaxSize; dropped = true {
		i := slices.IndexFunc(w.Parts, func(p Part) bool { return w.newest(p.Thread).First != p.First })
		if i < 0 {
			break
		}
		part := w.Parts[i]
		path := part.path(rankPath(w.Dir, w.Number))
		if err := w.sum(path, part.Frames); err != nil {
			return dropped, err
		}
		size, w.Parts = size-part.size(), slices.Delete(w.Parts, i, i+1)
		if err := cmp.Or(w.note(), os.Remove(path)); err != nil {
			return true, err
		}
	}
	return dropped, nil
}

func (w *Writer) sum(path string, frames []int) error {
	_, text, unread := w.ReadProcess()
	p, err := probe.ParseProcess(text)
	if err = cmp.Or(unread, err); err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	w.Dropped = cmp.Or(w.Dropped, &probe.Dropped{})
	var segment []byte
	for _, size := range frames {
		if err != nil || size > len(data) {
			return cmp.Or(err, errors.New(path+" has been cut"))
		}
		if segment, err = decompressor.DecodeAll(data[:size], segment[:0]); err == nil {
			err = w.Dropped.Add(p, segment)
		}
		data = data[size:]
	}
	return err
}

// Save brings the rank's file up to date. The last time, it also resolves the sites.
func (w *Writer) Save(last bool) error {
	if w.Broken {
		return nil
	}
	segments, err := probe.Segments(w.Spool)
	w.Tails = nil
	for _, s := range segments {
		if part := w.newest(s.Thread); part != nil && s.Number < part.First+len(part.Frames) {
			continue
		}
		if data, _ := probe.ReadSegment(s.Path, w.data); len(data) > 0 {
			w.Tails = append(w.Tails, Tail{s.Thread, probe.CountCalls(data), compressor().EncodeAll(data, nil)})
		}
	}
	p, text, unread := w.ReadProcess() // after the calls, so that it has all that they refer to
	if err = cmp.Or(err, unread); err != nil {
		return w.fail(err)
	}
	w.Process = compressor().EncodeAll(text, nil)
	for _, s := range p.Sites {
		if w.Objects[s.Object] == "" && s.File == "" {
			w.Objects[s.Object] = fingerprint(s.Object)
		}
	}
	err = replace(rankPath(w.Dir, w.Number), &w.Rank)
	w.Tails, w.Process, w.Saved = nil, nil, w.Saved || err == nil
	if err == nil && last {
		w.saveSites(p.Sites)
	}
	_ = w.note() // Only recovery needs it.
	return w.fail(err)
}

// saveSites may fail: Open then resolves the sites, where it can.
func (w *Writer) saveSites(sites []probe.Site) {
	// A host's ranks take turns. They share most sites, and a program's debug information can be large.
	defer Turn(filepath.Dir(filepath.Dir(w.Spool)))()
	table, path := siteTable{}, sitesPath(w.Dir, w.Host)
	if table.read(path) == nil && table.resolve(&w.Rank, sites) {
		_ = replace(path, table)
	}
}

// fail ends the recording at the last file that was saved. The disk may be full,
// so it marks that file in place.
func (w *Writer) fail(err error) error {
	if err == nil || w.Broken {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = errors.New("cannot write " + w.Dir + ": " + failed.Err.Error())
	}
	w.Broken = true
	_ = w.note()
	path, last := rankPath(w.Dir, w.Number), Rank{Job: w.Job}
	if m, _ := readRank(path); m != nil && w.Saved && m.checkParts() == nil {
		last = m.Rank
		for _, part := range w.Parts { // Unsaved parts give their room to the mark.
			if !slices.ContainsFunc(last.Parts, func(p Part) bool { return p.path(path) == part.path(path) }) {
				_ = os.Remove(part.path(path))
			}
		}
	}
	last.Problem, last.End.State, last.End.Stuck = err.Error(), traffic.Stopped, 0
	data, _ := json.Marshal(last)
	if old, _ := os.ReadFile(path); writeAt(path, data, 0) != nil {
		_ = writeAt(path, old, 0)
	}
	return err
}

// SaveProblem stores why a rank has no calls.
func SaveProblem(dir string, number int, job, problem string) {
	_ = replace(rankPath(dir, number), Rank{Job: job, Problem: problem}) // The user has been told.
}
