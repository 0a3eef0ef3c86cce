package mpiuse

import (
	"fmt"
	"math"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/envelope"
)

// A section is what was once a file: rows from a header or the start of a file
// up to a footer, the next header or the end.
type section struct {
	file   *file
	headed bool // it starts with a header
	ended  bool // it has a footer
	// known says that it was read from its start, so that posts is its count.
	known              bool
	posts, completions int
	last               int // the line of its last row of this step
}

// A writer is one rank's rows of the step, in one place.
type writer struct {
	section   *section // the latest that holds them
	first     Row
	digest    uint64
	completed bool // a request of it has
}

// sections finds files that are cut, and ranks that are logged twice.
type sections struct {
	current *section
	// unended lists the sections since the last footer. A header may be repeated
	// within a file, and then the next footer counts them all.
	unended  []*section
	footers  bool     // some section of the step has one
	footless *section // the first that has a header but no footer

	writers []*writer         // by rank
	copies  map[int32]*writer // the ranks whose rows in the current section are a copy
	copied  []*writer         // every copy, to be compared with its original at the end
}

func (s *scanner) open(headed, known bool) {
	s.current = &section{file: s.file, headed: headed, known: known}
	s.unended = append(s.unended, s.current)
	s.copies = nil
}

func (s *scanner) beginSpan(atStart bool) { s.open(false, atStart) }

func (s *scanner) header() {
	if c := s.current; c.posts+c.completions == 0 {
		c.headed, c.known = true, true
		return
	}
	s.open(true, true)
}

func (s *scanner) count(r *Row) {
	if r.Post {
		s.current.posts++
	} else {
		s.current.completions++
	}
}

func (s *scanner) footer() error {
	c := s.current
	want, ok := integer(s.value)
	if !ok {
		return s.fail(fmt.Errorf("the number of requests is %.40q; the file is cut or damaged here", s.value))
	}
	posts, rows := 0, 0
	for _, u := range s.unended {
		posts, rows = posts+u.posts, rows+u.posts+u.completions
	}
	switch {
	case rows == 0 || !c.known: // it belongs to rows that lie elsewhere, as after sort
	case int64(c.posts) == want:
		s.unended = s.unended[:len(s.unended)-1]
		s.noteUnended()
	case int64(posts) != want && s.unended[0].known:
		return s.fail(fmt.Errorf("the footer counts %d requests but %d are posted above it; copy the file again or, if it was edited on purpose, delete this line",
			want, c.posts))
	}
	c.ended, s.footers, s.unended = true, s.footers || c.last > 0, s.unended[:0]
	s.open(false, true)
	return nil
}

func (s *scanner) noteUnended() {
	for _, u := range s.unended {
		if s.footless == nil && u.headed && u.last > 0 {
			s.footless = u
		}
	}
	s.unended = s.unended[:0]
}

// busy reports whether the section logs completions, and ends with requests open.
func (c *section) busy() bool { return 0 < c.completions && c.completions < c.posts }

func (c *section) cut(evidence string) error {
	return &Error{c.file.name, c.last, fmt.Errorf("the log is cut here: no footer (## %s) follows, %s; copy the file again", keyRequests, evidence)}
}

func (s *scanner) endSpan(b *block) error {
	c := s.current
	if b.span.to != math.MaxInt64 {
		// Rows of another step follow, and any footer comes after them.
		s.unended = s.unended[:len(s.unended)-1]
	} else if b.unended && c.headed && c.last == s.line && c.busy() {
		return c.cut("the line has no end, and requests are still open")
	}
	s.noteUnended()
	return nil
}

// claim reports whether r is new, and not part of a second copy of its rank's log.
func (s *scanner) claim(r *Row) (bool, error) {
	s.current.last = int(r.Line)
	for int(r.Rank) >= len(s.writers) {
		s.writers = append(s.writers, nil)
	}
	w := s.writers[r.Rank]
	switch {
	case w == nil:
		w = &writer{section: s.current, first: *r}
		s.writers[r.Rank] = w
	case w.section == s.current && !w.restartsAt(r):
	case w.section == s.current: // a copy, with nothing to set it apart
		s.open(false, true)
		return s.claim(r)
	case s.copies[r.Rank] != nil || s.current.known && fingerprint(r) == fingerprint(&w.first):
		if s.copies[r.Rank] == nil {
			if s.copies == nil {
				s.copies = map[int32]*writer{}
			}
			s.copies[r.Rank] = &writer{first: *r}
			s.copied = append(s.copied, s.copies[r.Rank])
		}
		s.copies[r.Rank].digest += fingerprint(r)
		return false, nil
	case w.section.file != s.file || w.section.ended && s.current.headed:
		return false, s.twice(r)
	default:
		w.section = s.current
	}
	w.digest += fingerprint(r)
	w.completed = w.completed || !r.Post
	return true, nil
}

// bySWIFT tells SWIFT's own rows from a script's, which seldom fills in etic and sum.
func (w *writer) bySWIFT() bool {
	return w.first.Sum == w.first.Size && (w.first.Etic > w.first.Stic || w.section.file.named >= 0)
}

// restartsAt reports whether r repeats the first row, in a log whose etic and sum
// are real and so would tell two requests apart.
func (w *writer) restartsAt(r *Row) bool {
	f := &w.first
	return r.Stic == f.Stic && w.completed && r.Etic > r.Stic && r.Sum == r.Size && r.Sum == f.Sum && fingerprint(r) == fingerprint(f)
}

func fingerprint(r *Row) uint64 {
	return envelope.Mix(envelope.Mix(uint64(r.Stic), uint64(r.Size)<<1|bit(r.Post)), uint64(r.Etic)<<1|bit(r.Send)) + envelope.Mix(envelope.Key(r.Peer, r.Subtype, r.Tag), uint64(r.Dtic))
}

func (s *scanner) twice(r *Row) error {
	first := &s.writers[r.Rank].first
	return &Error{s.step.Files[r.File], int(r.Line), fmt.Errorf(
		"step %d of rank %d starts here, and a different log of it starts at %s:%d; if they come from two runs or a restart, pass only one; if they are parts of one log, join them without footers",
		r.Step, r.Rank, s.step.Files[first.File], first.Line)}
}

func (s *scanner) finish() error {
	for rank, w := range s.writers {
		if w != nil && s.footless != nil && w.section.headed && w.bySWIFT() {
			s.step.Footless = append(s.step.Footless, rank)
		}
	}
	// Logs from scripts have no footers either, so it takes more to refuse one.
	switch c := s.footless; {
	case c == nil:
	case s.footers:
		return c.cut("though other ranks' logs have one")
	case c.busy() && s.ranks > 1 && len(slices.DeleteFunc(slices.Clone(s.writers), func(w *writer) bool { return w == nil })) == 1:
		return c.cut("requests are still open, and no other rank has rows")
	}
	for _, c := range s.copied {
		if c.digest != s.writers[c.first.Rank].digest {
			return s.twice(&c.first)
		}
	}
	return nil
}
