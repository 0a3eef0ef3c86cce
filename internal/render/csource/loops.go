package csource

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// leastRounds makes a loop. Any two calls of one kind would fit a line.
	leastRounds = 3
	// longestBody bounds the search, which is linear in it. Longer bodies are mostly loops themselves.
	longestBody = 64
	// counters name the loops, from the outside in.
	counters = "ijk"
	// Gaps that differ by no more than both of these are jitter, and a loop takes their mean.
	jitter      = traffic.Time(100_000)
	jitterShare = 0.2
)

// A statement is a call with the gap before it, or a loop.
type statement struct {
	format string // with a %s for each term
	terms  []term
	gap    traffic.Time

	rounds int
	body   []statement
}

// A term is a number that may step with each enclosing loop, from the outside in.
type term struct {
	first int64
	steps []int64
}

func call(format string, numbers ...int64) statement {
	s := statement{format: format}
	for _, n := range numbers {
		s.terms = append(s.terms, term{first: n})
	}
	return s
}

// fold turns repeats into loops, the inner ones first.
func fold(list []statement) []statement {
	for range counters {
		var folded []statement
		for rest := list; len(rest) > 0; {
			length, rounds := 1, 1
			for n := 1; n <= min(longestBody, len(rest)/leastRounds); n++ {
				if r := repeats(rest, n); r >= leastRounds && n*r > length*rounds {
					length, rounds = n, r
				}
			}
			if rounds > 1 {
				folded = append(folded, statement{rounds: rounds, body: merge(slices.Collect(slices.Chunk(rest[:length*rounds], length)))})
			} else {
				folded = append(folded, rest[0])
			}
			rest = rest[length*rounds:]
		}
		list = folded
	}
	return list
}

// repeats counts the rounds of the list's first n statements.
func repeats(list []statement, n int) int {
	rounds := 1
	for (rounds+1)*n <= len(list) && follows(list[:n], list[n:2*n], list[rounds*n:][:n], int64(rounds)) {
		rounds++
	}
	return rounds
}

// follows reports whether later is that round of the loop that first and second begin.
func follows(first, second, later []statement, round int64) bool {
	if len(later) != len(first) {
		return false
	}
	for i := range first {
		a, b, c := &first[i], &second[i], &later[i]
		if c.format != a.format || c.rounds != a.rounds || !follows(a.body, b.body, c.body, round) ||
			max(a.gap-c.gap, c.gap-a.gap) > max(jitter, traffic.Time(jitterShare*float64(a.gap))) {
			return false
		}
		for j, t := range a.terms {
			if c.terms[j].first != t.first+round*(b.terms[j].first-t.first) || !slices.Equal(c.terms[j].steps, t.steps) {
				return false
			}
		}
	}
	return true
}

// merge makes one body of all its rounds.
func merge(rounds [][]statement) []statement {
	body := slices.Clone(rounds[0])
	for i := range body {
		s := &body[i]
		inner, gaps := make([][]statement, len(rounds)), traffic.Time(0)
		for r, round := range rounds {
			inner[r], gaps = round[i].body, gaps+round[i].gap
		}
		s.body, s.gap, s.terms = merge(inner), gaps/traffic.Time(len(rounds)), slices.Clone(s.terms)
		for j, t := range s.terms {
			s.terms[j].steps = slices.Insert(slices.Clone(t.steps), 0, rounds[1][i].terms[j].first-t.first)
		}
	}
	return body
}

// String writes "4999 - i".
func (t term) String() string {
	text := fmt.Sprint(t.first)
	for depth, step := range t.steps {
		if step != 0 {
			sign := map[bool]string{true: "+", false: "-"}[step > 0]
			text += strings.Replace(fmt.Sprintf(" %s %d * %c", sign, max(step, -step), counters[depth]), " 1 * ", " ", 1)
		}
	}
	return strings.TrimPrefix(text, "0 + ")
}

// A printer writes statements as C.
type printer struct {
	io.Writer
	pause    string       // the function that passes a gap
	leastGap traffic.Time // that is worth a call
}

func (p printer) print(list []statement, depth int) {
	indent := strings.Repeat("  ", depth+1)
	for _, s := range list {
		if s.rounds > 0 {
			fmt.Fprintf(p, "%sfor (int %c = 0; %[2]c < %d; %[2]c++) {\n", indent, counters[depth], s.rounds)
			p.print(s.body, depth+1)
			fmt.Fprintf(p, "%s}\n", indent)
			continue
		}
		if s.gap >= p.leastGap {
			fmt.Fprintf(p, "%s%s(%d);\n", indent, p.pause, s.gap)
		}
		terms := make([]any, len(s.terms))
		for i, t := range s.terms {
			terms[i] = t
		}
		if s.format != "" {
			fmt.Fprintf(p, indent+s.format+"\n", terms...)
		}
	}
}
