package inject

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// A Filter picks messages. It keeps or drops both ends together.
type Filter struct {
	// Subtypes are the names to keep, in any letter case. Empty keeps all.
	Subtypes []string
	// From and To bound the logged time of the send's post. A To of 0 is no bound.
	From, To mpiuse.Ticks
}

// Apply returns the pairs that pass, in the memory of pairs.
func (f Filter) Apply(step *mpiuse.Step, pairs []mpiuse.Pair) ([]mpiuse.Pair, error) {
	keep, err := f.subtypes(step)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pairs, func(p mpiuse.Pair) bool { return !f.passes(step.At(p.Send), keep) }), nil
}

// Lone returns the requests without a partner that pass, in the memory of lone.
func (f Filter) Lone(step *mpiuse.Step, lone []mpiuse.Ref) ([]mpiuse.Ref, error) {
	keep, err := f.subtypes(step)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lone, func(r mpiuse.Ref) bool { return !f.passes(step.At(r), keep) }), nil
}

func (f Filter) passes(r *mpiuse.Request, keep []bool) bool {
	return keep[r.Subtype] && (f.From == 0 || r.Posted >= f.From) && (f.To == 0 || r.Posted < f.To)
}

func (f Filter) subtypes(step *mpiuse.Step) ([]bool, error) {
	keep := make([]bool, len(step.Subtypes))
	names := make([]string, len(step.Subtypes))
	for i, s := range step.Subtypes {
		keep[i], names[i] = len(f.Subtypes) == 0, s.Name
	}
	for _, want := range f.Subtypes {
		found := false
		for i, name := range names {
			if strings.EqualFold(name, want) {
				keep[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("step %d has no subtype %q; choose from %q", step.Number, want, names)
		}
	}
	return keep, nil
}
