package gate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Kind says how the value of a figure is written.
type Kind int

// The kinds.
const (
	Count Kind = iota
	Size       // or a rate, which has the same prefixes
	Duration
	Percentage // held in parts per million
	Presence   // a count that may stand alone, for "more than 0"
)

// A Vocabulary knows the figures of a benchmark, which is not analysed into a report.
type Vocabulary struct {
	Kind func(name string) (Kind, bool)
	Help string // that lists them
	Only bool   // no report can be meant
}

// A Lookup gives such a figure and a phrase that states it, or why it is unknown.
type Lookup func(name string) (value int64, detail string, err error)

// EvalNamed is Eval for a benchmark.
func (e *Expr) EvalNamed(look Lookup) (crossed bool, detail string, err error) {
	return e.root.eval(func(l *limit) (bool, string, error) {
		value, detail, err := look(l.name)
		if err == nil && (l.share > 0 || l.unit == traffic.Ticks || l.cause != "" && !l.bare) {
			err = errors.New("a benchmark has no such unit")
		}
		return err == nil && comparisons[l.operator](value, l.value), detail, cannotCheck(l.written(), err)
	})
}

var errOfBench = errors.New("only a result of bench has it")

func (l *limit) written() string {
	if l.bare {
		return l.name
	}
	return l.name + l.operator + l.text
}

func (l *limit) setPercentage(text string) error {
	digits, marked := strings.CutSuffix(text, "%")
	n, err := strconv.ParseFloat(digits, 64)
	if l.value = int64(n * 1e4); !marked || err != nil || !(n >= 0 && n <= 100) {
		return fmt.Errorf("%s needs a share such as 2%%, not %q", l.name, l.text)
	}
	return nil
}
