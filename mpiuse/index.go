package mpiuse

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
)

// A part is what one file holds of one step.
type part struct {
	file  *file
	step  int
	spans []span
	// rows is roughly how many rows each rank has, to size memory by.
	rows map[int32]int
}

// A survey is what Open learns from one file.
type survey struct {
	lexer
	parts     []*part
	tickRate  float64
	ranks     int
	synthetic bool

	byStep  map[int]*part
	current *part // that of the latest row
	rank    int32
	// after starts just past the latest row. A step's span reaches from the row
	// before it to the row after it, and so takes in its header and footer.
	after span
}

// mergeGap is how much of other steps a span may take in. It bounds the number
// of spans where steps are interleaved.
const mergeGap = 4 << 10

// sampleSize is how much is read of each end of a file.
const sampleSize = 2 << 10

// survey finds the steps of f. If trust is set, a file with SWIFT's own name whose
// ends agree is taken to hold one step; reading it will tell if it does not.
func (f *file) survey(trust bool) (*survey, error) {
	head, err := f.sample(0)
	if err == nil && isEncoded(head) {
		f.encoded = true
		head, err = f.sample(0)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.name, err)
	}
	var sampled *survey
	if trust && f.named >= 0 {
		sampled = f.surveyHead(head)
	}
	if sampled == nil || !f.encoded && !sampled.endsAlike() {
		// A job that was killed leaves its last file cut, which must not bar the other steps.
		if s, err := f.surveyAll(); err == nil || sampled == nil {
			return s, err
		}
	}
	f.sampled = true
	return sampled, nil
}

func (f *file) surveyAll() (*survey, error) {
	s := newSurvey(f)
	err := eachBlock([]span{s.after}, (*block).skim, func(b *block) error { return s.walk(b, s) })
	if err != nil || s.current == nil {
		return s, err
	}
	s.current.spans[len(s.current.spans)-1].to = math.MaxInt64
	if f.encoded && len(s.parts) > 1 {
		// Else each step would decode all those before it.
		err = f.unpack()
	}
	return s, err
}

func newSurvey(f *file) *survey {
	s := &survey{lexer: lexer{skimming: true}, after: whole(f), byStep: map[int]*part{}}
	s.start(&s.after)
	return s
}

func (f *file) sample(from int64) (text []byte, err error) {
	err = span{file: f, from: from, to: from + sampleSize}.read(func(r io.Reader) error {
		buffer := bytes.NewBuffer(make([]byte, 0, sampleSize+bytes.MinRead))
		_, err := buffer.ReadFrom(r)
		text = buffer.Bytes()
		return err
	})
	return text, err
}

// surveyHead takes the whole file to be like its first row. It returns nil if head has none.
func (f *file) surveyHead(head []byte) *survey {
	s := newSurvey(f)
	for line := range bytes.Lines(head[:bytes.LastIndexByte(head, '\n')+1]) {
		t, err := s.next(line)
		if err != nil || s.token(t, 0, 0) != nil {
			return nil
		}
		if t == rowLine {
			break
		}
	}
	if s.current == nil {
		return nil
	}
	s.current.spans[0] = whole(f)
	if !f.encoded {
		const shortRow = 48
		s.current.rows[s.rank] = int(min(f.size/shortRow, 1<<25))
	}
	return s
}

// endsAlike reports whether the last row is of the same step and rank as the first.
func (s *survey) endsAlike() bool {
	tail, err := s.file.sample(max(0, s.file.size-sampleSize))
	for err == nil && len(tail) > 0 {
		start := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
		if line := bytes.TrimSpace(tail[start:]); len(line) > 0 && line[0] != '#' {
			return s.readRow(line) == nil && int(s.row.Step) == s.current.step && s.row.Rank == s.rank
		}
		tail = tail[:start]
	}
	return false
}

func (s *survey) token(t token, from, to int64) error {
	switch t {
	case rowLine:
		s.enter(int(s.row.Step), from)
		s.rank = s.row.Rank
		s.current.rows[s.rank]++
		s.after.from, s.after.line, s.after.layout = to, s.line, s.layout
	case commentLine:
		if err := s.comment(); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

func (s *survey) plain(_ *block, from, to int, end place) error {
	// These lines come straight after a row of the same step that the lexer has read.
	s.current.rows[s.rank] += to - from
	s.after.from, s.after.line = end.offset, end.line
	return nil
}

// enter notes a row of step at an offset.
func (s *survey) enter(step int, offset int64) {
	if s.current != nil {
		if s.current.step == step {
			return
		}
		s.current.spans[len(s.current.spans)-1].to = offset
	}
	p := s.byStep[step]
	if p == nil {
		p = &part{file: s.file, step: step, rows: map[int32]int{}}
		s.byStep[step], s.parts = p, append(s.parts, p)
	}
	if len(p.spans) == 0 || s.after.from-p.spans[len(p.spans)-1].to > mergeGap {
		p.spans = append(p.spans, s.after)
	}
	s.current = p
}

func (s *survey) comment() error {
	switch {
	case s.is(keyTickRate):
		rate, err := ParseTickRate(string(s.value))
		if err != nil {
			return err
		}
		if s.tickRate != 0 && !sameRate(rate, s.tickRate) {
			return fmt.Errorf("the tick rate changes from %.0f to %.0f Hz; keep each run in a file of its own", s.tickRate, rate)
		}
		s.tickRate = rate
	case s.is(keySynthetic):
		s.synthetic = true
	case s.is(keyRanks):
		ranks, err := strconv.Atoi(string(s.value))
		if err != nil || ranks < 0 || ranks > MaxRanks {
			return fmt.Errorf("the number of ranks is %.40q; expected a whole number up to the limit of %d", s.value, MaxRanks)
		}
		s.ranks = max(s.ranks, ranks)
	}
	return nil
}
