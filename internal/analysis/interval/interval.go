// Package interval does set arithmetic on stretches of time. Thousands of waits
// overlap, so time lost is always the length of a union, never a sum.
package interval

import (
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Span runs from Start up to End.
type Span struct{ Start, End traffic.Time }

// Length is the span's duration.
func (s Span) Length() traffic.Time { return s.End - s.Start }

// A Set holds spans that are in order and do not touch.
type Set []Span

// A Builder collects spans in any order. Spans that arrive roughly in order
// merge at once, so they cost neither memory nor a long sort.
type Builder struct{ spans []Point } // each start, with its end

// Add includes a span. An empty one is ignored.
func (b *Builder) Add(start, end traffic.Time) {
	if end <= start {
		return
	}
	if n := len(b.spans); n > 0 {
		if last := &b.spans[n-1]; start <= last.Value && end >= last.At {
			last.At, last.Value = min(last.At, start), max(last.Value, end)
			return
		}
	}
	b.spans = append(b.spans, Point{start, end})
}

// Grow makes room for n more spans.
func (b *Builder) Grow(n int) { b.spans = slices.Grow(b.spans, n) }

// AddSet includes every span of s.
func (b *Builder) AddSet(s Set) {
	for _, span := range s {
		b.Add(span.Start, span.End)
	}
}

// Set returns the union of what was added, and empties the builder.
func (b *Builder) Set() Set {
	SortPoints(b.spans)
	merged := Builder{spans: b.spans[:0]}
	for _, p := range b.spans {
		merged.Add(p.At, p.Value)
	}
	set := slices.Grow(Set(nil), len(merged.spans))
	for _, p := range merged.spans {
		set = append(set, Span{p.At, p.Value})
	}
	b.spans = b.spans[:0]
	return set
}

// Length is the time that the set covers.
func (s Set) Length() (total traffic.Time) {
	for _, span := range s {
		total += span.Length()
	}
	return total
}

// Overlap is the time that the set covers between start and end.
func (s Set) Overlap(start, end traffic.Time) (total traffic.Time) {
	for _, span := range s.touching(Span{start, end}) {
		total += min(span.End, end) - max(span.Start, start)
	}
	return total
}

// Split returns the parts of s that lie inside and outside other.
func (s Set) Split(other Set) (inside, outside Set) {
	if len(other) == 0 {
		return nil, s
	}
	for _, span := range s {
		at := span.Start
		for _, o := range other.touching(span) {
			if o.Start > at {
				outside = append(outside, Span{at, o.Start})
			}
			inside = append(inside, Span{max(at, o.Start), min(o.End, span.End)})
			at = o.End
		}
		if at < span.End {
			outside = append(outside, Span{at, span.End})
		}
	}
	return inside, outside
}

func (s Set) touching(span Span) Set {
	if span.End <= span.Start {
		return nil
	}
	s = s[sort.Search(len(s), func(i int) bool { return s[i].End > span.Start }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].Start >= span.End })]
}
