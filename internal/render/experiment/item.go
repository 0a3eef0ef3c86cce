package experiment

import (
	"bytes"
	"fmt"
)

// Item adds a point of a list, and under it what to do, if anything.
func (s Style) Item(b *bytes.Buffer, point, action string) {
	if fmt.Fprintf(b, "- %s\n", s.escape(point)); action != "" {
		fmt.Fprintf(b, "  %s\n", s.escape(action))
	}
}
