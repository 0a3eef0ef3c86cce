package record

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Clock relates a process's monotonic clock to others. All times are nanoseconds.
type Clock struct {
	// Boot names the machine's clock, and Shift is how far a time namespace puts the process ahead of it.
	Boot  string `json:"boot"`
	Shift int64  `json:"shift,omitempty"`
	// Measured holds how far the machine's clock was ahead of rank 0's machine's, whose name is Against.
	// One rank of each host measures.
	Against  string        `json:"against,omitempty"`
	Measured clock.History `json:"measured,omitempty"`
	// Wall is how far the time of day was ahead of the machine's clock. WallError is the
	// kernel's own bound on the time of day, or -1 if nothing keeps it right.
	Wall      int64 `json:"wall"`
	WallError int64 `json:"wall_error"`
}

func (c *Clock) valid() bool {
	return !clock.Impossible(c.Shift, c.Wall/4, c.WallError) && c.Measured.Valid(1)
}

// A timeline puts one process's times on the common clock.
type timeline struct {
	shift   int64
	history clock.History // of one clock
	bound   traffic.Time  // on the error
	machine string
	guessed bool // from the time of day
}

func (l *timeline) common(t traffic.Time) traffic.Time {
	return traffic.Time(l.history.Common(0, int64(t)-l.shift))
}

func (l *timeline) drifts() bool { return len(l.history) > 1 }

func fixed(ahead int64) clock.History {
	return clock.History{{Offsets: []clock.Offset{{Ahead: ahead}}}}
}

// timelines puts all members on the clock of the first one's machine, or of the one that it measured against.
func timelines(members []*member) map[*member]*timeline {
	measured := map[string]*Clock{}
	for _, m := range members {
		if len(m.Clock.Measured) > 0 {
			measured[m.Host+m.Clock.Boot] = &m.Clock
		}
	}
	first, lines := members[0], map[*member]*timeline{}
	for _, m := range members {
		l := &timeline{shift: m.Clock.Shift, machine: m.Clock.Boot, history: fixed(0)}
		switch c := measured[m.Host+m.Clock.Boot]; {
		case c != nil && (c.Boot != c.Against || !agreesWithZero(c.Measured)): // Clones of a virtual machine share a name.
			l.history, l.bound, l.machine = c.Measured, traffic.Time(c.Measured.Error()), m.Host+m.Clock.Boot
		case c != nil || m == first:
		case m.Clock.Boot == first.Clock.Boot:
			*l = *lines[first]
			l.shift = m.Clock.Shift
		default:
			ahead := first.Clock.Wall - m.Clock.Wall + lines[first].history[0].Offsets[0].Ahead
			l.history, l.bound, l.guessed = fixed(ahead), traffic.Never, true
			if m.Clock.WallError >= 0 && first.Clock.WallError >= 0 {
				l.bound = traffic.Time(m.Clock.WallError+first.Clock.WallError) + lines[first].bound
			}
			for _, earlier := range members { // One guess serves a machine.
				if e := lines[earlier]; e != nil && e.machine == l.machine {
					l.history = e.history
					break
				}
			}
		}
		lines[m] = l
	}
	return lines
}

func agreesWithZero(h clock.History) bool {
	return !slices.ContainsFunc(h, func(s clock.Sync) bool { return max(s.Offsets[0].Ahead, -s.Offsets[0].Ahead) > s.Offsets[0].Error })
}

// clockError bounds the error between any two machines.
func clockError(lines map[*member]*timeline) traffic.Time {
	bounds := map[string]traffic.Time{}
	for _, l := range lines {
		bounds[l.machine] = max(bounds[l.machine], l.bound)
	}
	var worst, next traffic.Time
	for _, bound := range bounds {
		worst, next = max(worst, bound), max(next, min(worst, bound))
	}
	switch {
	case len(bounds) == 1:
		return 0
	case worst == traffic.Never:
		return worst
	}
	return worst + next
}
