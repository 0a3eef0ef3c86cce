package traffic

import (
	"fmt"
	"slices"
	"strings"
)

// Keeps returns the filter's test of a request, for a step with the given subtypes.
// Names match in any letter case, and a To of 0 is no bound.
func (f Filter) Keeps(step int, subtypes []string) (func(subtype uint16, posted Time) bool, error) {
	keep := slices.Repeat([]bool{len(f.Subtypes) == 0}, len(subtypes))
	for _, want := range f.Subtypes {
		found := false
		for i, name := range subtypes {
			if strings.EqualFold(name, want) {
				keep[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("step %d has no subtype %q; choose from %q", step, want, subtypes)
		}
	}
	return func(subtype uint16, posted Time) bool {
		return keep[subtype] && (f.From == 0 || posted >= f.From) && (f.To == 0 || posted < f.To)
	}, nil
}
