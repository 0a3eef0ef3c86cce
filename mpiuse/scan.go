package mpiuse

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A scanner passes on the rows of one step, and checks what no single row can show.
type scanner struct {
	lexer
	step     *Step
	each     func(*Row) error
	subtypes map[string]uint16
	local    []int // from a block's subtypes to the step's; -1 until met
	ranks    int32
	bytes    int64
	held     map[Hold]bool // a log may come twice
	sections
}

func scan(parts []*part, each func(*Row) error) (*Step, error) {
	s := &scanner{
		step: &Step{Number: parts[0].step, Dump: parts[0].file.dump},
		each: each, subtypes: map[string]uint16{},
	}
	var spans []span
	for _, p := range parts {
		spans = append(spans, p.spans...)
	}
	if err := eachBlock(spans, (*block).parse, s.block); err != nil {
		return nil, err
	}
	if err := s.finish(); err != nil {
		return nil, err
	}
	s.step.Requests = make([][]Request, s.ranks)
	return s.step, nil
}

func (s *scanner) block(b *block) error {
	if b.first {
		if b.span.file != s.file {
			s.step.Files = append(s.step.Files, b.span.file.name)
		}
		s.start(b.span)
		s.beginSpan(b.span.from == 0)
	}
	s.local = s.local[:0]
	for range b.names {
		s.local = append(s.local, -1)
	}
	if err := s.walk(b, s); err != nil || !b.last {
		return err
	}
	return s.endSpan(b)
}

func (s *scanner) plain(b *block, from, to int, _ place) error {
	base := int32(s.line)
	for i := from; i < to; i++ {
		r := &b.rows[i]
		r.Line += base + 1
		if int(r.Step) != s.step.Number {
			if err := s.foreign(r); err != nil {
				return err
			}
			continue
		}
		if s.local[r.Subtype] < 0 {
			subtype, err := s.intern(b.names[r.Subtype], r)
			if err != nil {
				return err
			}
			s.local[r.Subtype] = int(subtype)
		}
		r.Subtype = uint16(s.local[r.Subtype])
		if err := s.take(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) token(t token, _, _ int64) (err error) {
	r := &s.row
	switch {
	case t == headerLine:
		s.header()
	case t == rowLine:
		if r.Line = int32(s.line); int(r.Step) != s.step.Number {
			return s.foreign(r)
		}
		var known bool
		if r.Subtype, known = s.subtypes[string(s.name)]; !known {
			if r.Subtype, err = s.intern(Subtype{string(s.name), s.isubtype}, r); err != nil {
				return err
			}
		}
		return s.take(r)
	case s.is(keyRequests):
		return s.footer()
	case s.is(keyHold):
		return s.hold()
	}
	return nil
}

func (s *scanner) failAt(r *Row, format string, args ...any) error {
	return &Error{s.file.name, int(r.Line), fmt.Errorf(format, args...)}
}

// intern numbers a subtype. Names that differ only in case are one subtype.
func (s *scanner) intern(t Subtype, r *Row) (uint16, error) {
	spelled := t.Name
	t.Name = tidy(t.Name)
	i, known := s.subtypes[t.Name]
	if len(s.step.Subtypes) >= MaxSubtypes && !known {
		return 0, s.failAt(r, "more subtypes than the limit of %d; check that the header fits the rows", MaxSubtypes)
	}
	if !known {
		i = uint16(len(s.step.Subtypes))
		s.step.Subtypes = append(s.step.Subtypes, t)
	}
	if s.subtypes[t.Name] = i; len(s.subtypes) < 4*MaxSubtypes {
		s.subtypes[spelled] = i
	}
	return i, nil
}

// tidy puts a name in lower case, and escapes what would split a column or
// drive a terminal.
func tidy(name string) string {
	var b strings.Builder
	for _, r := range norm.NFC.String(strings.ToLower(name)) {
		if r == ' ' || !unicode.IsPrint(r) {
			fmt.Fprintf(&b, `\x%02x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// foreign passes over a row of another step.
func (s *scanner) foreign(r *Row) error {
	if s.file.sampled {
		return s.failAt(r, "a row of step %d in a file that is named for one step and starts with step %d; give the file another name", r.Step, s.step.Number)
	}
	s.count(r)
	return nil
}

func (s *scanner) take(r *Row) error {
	r.File = int32(len(s.step.Files) - 1)
	s.count(r)
	if fresh, err := s.claim(r); !fresh {
		return err
	}
	s.ranks = max(s.ranks, r.Rank+1, r.Peer+1)
	if s.bytes += r.Size; s.bytes > maxStepBytes {
		return s.failAt(r, "the step's sizes add up to more than the limit of 4 EiB; check the size column")
	}
	return s.each(r)
}

func (s *scanner) hold() error {
	var v [4]int64
	words := bytes.Fields(s.value)
	ok := len(words) == len(v)
	for i := 0; ok && i < len(v); i++ {
		v[i], ok = integer(words[i])
	}
	h := Hold{int32(v[1]), Ticks(v[2]), Ticks(v[3])}
	if !ok || v[1] < 0 || v[1] >= MaxRanks || h.From < -MaxTicks || h.To < h.From || h.To > MaxTicks {
		return s.fail(errors.New("expected a hold's step, rank, start and end"))
	}
	if v[0] == int64(s.step.Number) && !s.held[h] {
		if s.held == nil {
			s.held = map[Hold]bool{}
		}
		s.held[h] = true
		s.step.Holds = append(s.step.Holds, h)
		s.ranks = max(s.ranks, h.Rank+1)
	}
	return nil
}
