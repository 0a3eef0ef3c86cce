package traffic

import (
	"strconv"
	"strings"
	"time"
)

// A Pace is the rule by which a replay times its posts.
type Pace string

// The paces.
const (
	PaceLog    Pace = "log"    // at the logged times
	PaceASAP   Pace = "asap"   // all at once
	PaceCausal Pace = "causal" // after the completions that came first
)

// Settings are the replay's options that change what its figures mean.
type Settings struct {
	Pace   Pace
	Speed  float64 // divides every logged gap
	Filter Filter
	// Computes says that threads left off polling to compute, as a program's do.
	Computes bool
	// Verified says that each payload was compared with what was sent.
	Verified bool
}

// A Filter is the part of a step that was replayed. The zero value is all of it.
type Filter struct {
	Subtypes []string `json:"subtypes,omitempty"`
	From     Time     `json:"from,omitempty"`
	To       Time     `json:"to,omitempty"`
}

// Whole reports whether the filter left nothing out.
func (f Filter) Whole() bool { return len(f.Subtypes) == 0 && f.From == 0 && f.To == 0 }

// Settings decodes Flags, which a result stores as text. A flag that is absent
// has its default.
func (s *Setup) Settings() Settings {
	duration := func(name string) Time {
		d, _ := time.ParseDuration(s.Flags[name])
		return Time(d)
	}
	o := Settings{Pace: Pace(s.Flags["pace"]), Speed: 1, Filter: Filter{From: duration("from"), To: duration("to")},
		Computes: duration("compute") > 0, Verified: s.Flags["reuse-buffers"] != "true"}
	if speed, err := strconv.ParseFloat(s.Flags["speed"], 64); err == nil {
		o.Speed = speed
	}
	if names := strings.Trim(s.Flags["subtype"], "[]"); names != "" {
		o.Filter.Subtypes = strings.Split(names, ",")
	}
	return o
}

// Setup returns how a replay or a recording was run, or nil for a log.
func (s *Step) Setup() *Setup {
	switch {
	case s.Replay != nil:
		return &s.Replay.Setup
	case s.Program != nil:
		return &s.Program.Setup
	}
	return nil
}

// Endings says how each process ended, or is nil if the input cannot tell.
func (s *Step) Endings() (endings []Ending) {
	switch {
	case s.Replay != nil:
		return s.Replay.Processes
	case s.Program != nil:
		for _, r := range s.Program.Ranks {
			endings = append(endings, r.Ending)
		}
	}
	return endings
}
