// Package interval does set arithmetic on stretches of time. Thousands of waits
// overlap, so time lost is always the length of a union, never a sum.
package interval

import (
	"cmp"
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
type Builder struct{ spans []Span }

// Add includes a span. An empty one is ignored.
func (b *Builder) Add(start, end traffic.Time) {
	if end <= start {
		return
	}
	if n := len(b.spans); n > 0 {
		if last := &b.spans[n-1]; start <= last.End && end >= last.Start {
			last.Start, last.End = min(last.Start, start), max(last.End, end)
			return
		}
	}
	b.spans = append(b.spans, Span{start, end})
}

// AddSet includes every span of s.
func (b *Builder) AddSet(s Set) {
	for _, span := range s {
		b.Add(span.Start, span.End)
	}
}

// Set returns the union of what was added, and empties the builder.
func (b *Builder) Set() Set {
	spans := b.spans
	slices.SortFunc(spans, func(x, y Span) int { return cmp.Compare(x.Start, y.Start) })
	merged := Builder{spans: spans[:0]}
	merged.AddSet(spans)
	b.spans = nil
	return merged.spans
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
