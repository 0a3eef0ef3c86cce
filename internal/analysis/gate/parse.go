// Package gate holds a report against limits such as "stalls.max>5ms".
package gate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// maxLength bounds an expression, and so the depth of its brackets.
const maxLength = 4096

// An Expr is limits joined by && and ||, of which && binds tighter.
type Expr struct {
	text   string
	root   node
	limits []*limit
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.text }

// Causes returns the causes that the expression names.
func (e *Expr) Causes() (causes []finding.Cause) {
	for _, l := range e.limits {
		if l.cause != "" {
			causes = append(causes, l.cause)
		}
	}
	return causes
}

// Limits reports whether the expression has a limit on the named figure.
func (e *Expr) Limits(name string) bool {
	return slices.ContainsFunc(e.limits, func(l *limit) bool { return l.name == name })
}

// LeastTime returns the shortest time that the expression asks a figure to exceed,
// or 0, and whether that figure is the span.
func (e *Expr) LeastTime() (least time.Duration, span bool) {
	for _, l := range e.limits {
		if t := time.Duration(l.value); l.unit == traffic.Nanoseconds && l.operator[0] == '>' && (least == 0 || t < least) {
			least, span = t, l.name == "span"
		}
	}
	return least, span
}

// Parse reads an expression. Each limit is a figure or a cause compared with a
// value, as in "transit.p99>=200us" and "slow-call>5ms", or a bare cause.
func Parse(expr string) (*Expr, error) { return Vocabulary{}.Parse(expr) }

// Parse reads an expression that may name the vocabulary's figures.
func (v Vocabulary) Parse(expr string) (*Expr, error) {
	if len(expr) > maxLength {
		return nil, fmt.Errorf("the expression is longer than %d bytes; split it into several", maxLength)
	}
	p := &parser{Vocabulary: v, tokens: token.FindAllString(expr, -1)}
	root, err := p.either()
	if err == nil && len(p.tokens) > 0 {
		err = fmt.Errorf("unexpected %q; join limits with && or ||", p.tokens[0])
	}
	if err != nil {
		return nil, err
	}
	return &Expr{text: strings.TrimSpace(expr), root: root, limits: p.limits}, nil
}

var token = regexp.MustCompile(`[()]|[&|]+|[<>=!]+|[^()&|<>=!\s][^()&|<>=!]*`)

type parser struct {
	Vocabulary
	tokens []string
	limits []*limit
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return strings.TrimSpace(p.tokens[0])
}

func (p *parser) next() string {
	t := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

func (p *parser) either() (node, error) { return p.list("||", p.both) }
func (p *parser) both() (node, error)   { return p.list("&&", p.term) }

func (p *parser) list(operator string, item func() (node, error)) (node, error) {
	j := node{all: operator == "&&"}
	for {
		n, err := item()
		if j.parts = append(j.parts, n); err != nil || p.peek() != operator {
			return j, err
		}
		p.next()
	}
}

func (p *parser) term() (node, error) {
	name := strings.ToLower(p.next())
	switch name {
	case "":
		return node{}, errors.New("a limit is missing; write one such as stalls.max>5ms or hang")
	case "(":
		n, err := p.either()
		if err == nil && p.next() != ")" {
			err = errors.New("a closing bracket is missing")
		}
		return n, err
	}
	l, err := p.limitOn(name)
	switch {
	case err != nil:
	case comparisons[p.peek()] != nil:
		l.operator, l.bare = p.next(), false
		err = l.setValue(p.next())
	case l.cause == "" && l.kind != Presence:
		err = fmt.Errorf("%s needs one of > >= < <= == != and a value, in quotes so that the shell leaves the > alone", name)
	}
	p.limits = append(p.limits, l)
	return node{limit: l}, err
}

// limitOn returns the limit that a name alone stands for.
func (v Vocabulary) limitOn(name string) (*limit, error) {
	l := &limit{name: name, figure: figures[name], operator: ">", bare: true}
	if cause := finding.Cause(name); slices.Contains(finding.Causes, cause) {
		l.cause, l.figure = cause, causeFigure(cause)
	}
	if v.Kind != nil && (v.Only || l.of == nil) {
		if kind, ok := v.Kind(name); ok {
			l.cause, l.figure = "", figure{kind: kind}
			return l, nil
		} else if v.Only {
			return nil, fmt.Errorf("%q is not %s", name, v.Help)
		}
	}
	if l.of == nil {
		return nil, fmt.Errorf("%q is neither a figure (%s) nor a cause %v",
			name, strings.Join(slices.Sorted(maps.Keys(figures)), ", "), finding.Causes)
	}
	return l, nil
}

func (l *limit) setValue(text string) error {
	l.text = text
	text = strings.ReplaceAll(text, " ", "")
	switch l.kind {
	case Count, Presence:
		n, err := strconv.ParseUint(text, 10, 63)
		if l.value = int64(n); err != nil {
			return fmt.Errorf("%s needs a whole number, not %q", l.name, l.text)
		}
	case Percentage:
		return l.setPercentage(text)
	case Size:
		n, err := humanize.ParseBytes(strings.TrimSuffix(text, "/s"))
		if l.value = int64(n); err != nil || n > math.MaxInt64 {
			return fmt.Errorf("%s needs a size such as 20MB, not %q", l.name, l.text)
		}
	case Duration:
		if percent, ok := strings.CutSuffix(text, "%"); ok {
			n, err := strconv.ParseFloat(percent, 64)
			if l.share = n / 100; err != nil || !(n >= 0 && n <= 100) || l.name == "span" {
				return fmt.Errorf("%s cannot be %s of the span; give a share such as 5%%, or a time", l.name, l.text)
			}
		} else if l.value, l.unit = parseTime(text); l.value < 0 {
			return fmt.Errorf("%s needs a time with its unit, such as 5ms, 200us or 3000000ticks, not %q", l.name, l.text)
		}
	}
	return nil
}

// parseTime returns a negative value if the text is not a time.
func parseTime(text string) (int64, traffic.Unit) {
	if digits, ok := strings.CutSuffix(text, string(traffic.Ticks)); ok {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return n, traffic.Ticks
		}
	}
	if d, err := time.ParseDuration(text); err == nil {
		return int64(d), traffic.Nanoseconds
	}
	return -1, ""
}
