package traffic

import (
	"fmt"
	"path"
)

// String writes "sum, cases.c:27". Without debug information it writes a symbol
// and offset, as "sum+0x1d, cases", and without symbols "cases+0x12ad".
func (s Site) String() string {
	switch {
	case s.File != "" && s.Function != "":
		return fmt.Sprintf("%s, %s:%d", s.Function, path.Base(s.File), s.Line)
	case s.File != "":
		return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line)
	case s.Function != "" && s.Object == "":
		return s.Function
	case s.Function != "":
		return fmt.Sprintf("%s+%#x, %s", s.Function, s.Offset, path.Base(s.Object))
	case s.Object != "":
		return fmt.Sprintf("%s+%#x", path.Base(s.Object), s.Offset)
	}
	return "an unknown place"
}
