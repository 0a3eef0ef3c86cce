package traffic

import (
	"regexp"
	"strings"
)

// A Limit is a load at which an MPI library is known to break. 0 means that none is known.
type Limit struct {
	// Requests is how many a process can have pending, MPI's own included, before it aborts.
	Requests int
	// Unreceived is how many messages to one peer on one communicator can be on
	// their way before some may never arrive.
	Unreceived int
}

var limits = []struct {
	version *regexp.Regexp
	Limit
}{
	{regexp.MustCompile(`^MPICH (3\.|4\.[0-2])`), Limit{Requests: 262_144}}, // pmodels/mpich 6389
	// Its ob1 layer numbers a peer's messages in 16 bits.
	{regexp.MustCompile(`^Open MPI`), Limit{Unreceived: 65_536}},
}

// Limit returns what is known of the library.
func (l Library) Limit() Limit {
	for _, known := range limits {
		if known.version.MatchString(l.Version) {
			return known.Limit
		}
	}
	return Limit{}
}

// ShortVersion keeps the name and number from the text of MPI_Get_library_version. The rest tells of the build and its host.
func ShortVersion(full string) string {
	line, _, _ := strings.Cut(full, "\n")
	line, _, _ = strings.Cut(line, ",")
	return strings.Join(strings.Fields(strings.Replace(line, "Version:", "", 1)), " ")
}

var vaderVersions = regexp.MustCompile(`MPI v?[1-4]\.`)

// HasVader reports whether an Open MPI's settings call its shared memory vader, and not sm.
func (l Library) HasVader() bool { return vaderVersions.MatchString(l.Version) }
