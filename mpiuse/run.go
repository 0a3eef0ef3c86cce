package mpiuse

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// Run is what is known of the run that wrote the logs.
type Run struct {
	TickRate     float64 // Hz, or 0 if unknown
	Ranks        int     // or 0 if unknown
	MessageLimit int64   // bytes up to which SWIFT used Issend at first, or -1 if unknown
	// Synthetic says that the traffic was made up, and no run of SWIFT's.
	Synthetic bool
	// Timesteps is indexed by step number.
	Timesteps map[int]Timestep

	placements []change[[]string] // of ranks on hosts, in the order of the file
	limits     []change[int64]
}

// A Timestep is SWIFT's own account of a step.
type Timestep = traffic.Timestep

// A change is a value that holds after a restart. A restart from step n runs n+1 first.
type change[T any] struct {
	from  int
	value T
}

func valueAt[T any](step int, first T, changes []change[T]) T {
	for _, c := range changes {
		if c.from < step {
			first = c.value
		}
	}
	return first
}

// Hosts returns the host of each rank in a step, or nil if they are unknown.
func (r *Run) Hosts(step int) []string {
	if len(r.placements) == 0 {
		return nil
	}
	if hosts := valueAt(step, r.placements[0].value, r.placements); len(hosts) >= r.Ranks {
		return hosts
	}
	return nil
}

// MessageLimitAt is the MessageLimit of a step, which a restart may have changed.
func (r *Run) MessageLimitAt(step int) int64 { return valueAt(step, r.MessageLimit, r.limits) }

// ParseTickRate reads a rate such as "2.6GHz", "2600 MHz" or "2.6e9", and returns it in Hz.
func ParseTickRate(s string) (float64, error) {
	text := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(s)), "hz")
	for prefix, exponent := range map[string]string{"k": "e3", "m": "e6", "g": "e9"} {
		if digits, found := strings.CutSuffix(text, prefix); found {
			text = strings.TrimSpace(digits) + exponent
		}
	}
	rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !plausibleRate(rate) {
		return 0, fmt.Errorf("the tick rate is %.40q; expected one from 1kHz to 1000GHz, such as 2.6GHz", s)
	}
	return rate, nil
}

func plausibleRate(hz float64) bool { return hz >= 1e3 && hz <= 1e12 }

// sameRate allows for SWIFT measuring the rate afresh at each start.
func sameRate(a, b float64) bool { return math.Abs(a-b) <= 1e-3*a }

// learnRun fills l.Run. The user's word comes first, then the logs' own, and
// then that of the files beside them.
func (l *Logs) learnRun(paths []string, surveys []*survey, o Options) error {
	if o.TickRate != 0 && !plausibleRate(o.TickRate) {
		return fmt.Errorf("the tick rate is %g Hz; expected one from 1kHz to 1000GHz", o.TickRate)
	}
	r := &l.Run
	r.MessageLimit = -1
	highest := 0
	for _, s := range surveys {
		if r.TickRate != 0 && s.tickRate != 0 && !sameRate(r.TickRate, s.tickRate) {
			return fmt.Errorf("%s states a tick rate of %.0f Hz and another log %.0f Hz; pass the logs of one run", s.file.name, s.tickRate, r.TickRate)
		}
		r.TickRate, r.Ranks = max(r.TickRate, s.tickRate), max(r.Ranks, s.ranks)
		r.Synthetic = r.Synthetic || s.synthetic
		for _, p := range s.parts {
			for rank := range p.rows {
				highest = max(highest, int(rank))
			}
		}
	}
	// A log that states its own rank count is not SWIFT's, and the files beside it are about another run.
	foreign := r.Ranks > 0
	if o.TickRate != 0 {
		r.TickRate = o.TickRate
	}
	if o.Output != "" {
		if err := r.readOutput(o.Output); err != nil {
			return err
		}
	}
	if !foreign {
		l.lookBeside(paths)
	}
	if r.Ranks > 0 && highest >= r.Ranks {
		l.note("The run is said to have %d ranks, but the logs include rank %d.", r.Ranks, highest)
		r.Ranks, r.placements = 0, nil
	}
	return nil
}
