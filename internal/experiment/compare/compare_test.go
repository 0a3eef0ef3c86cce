package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/traffic"
)

// A machine makes up launches. Its noise is the standard deviation of log times.
type machine struct {
	*rand.Rand
	between, within float64
}

func newMachine(between, within float64) machine {
	return machine{rand.New(rand.NewPCG(1, 2)), between, within}
}

// side gives each metric noise of its own, the hardest case for testing them together.
func (m machine) side(name string, launches, passes int, slowdown float64) Side {
	s := Side{Name: name}
	for i := range launches {
		l := Launch{Setup: traffic.Setup{Launch: fmt.Sprint(m.Uint64()), Traffic: "t", Messages: 1000, Started: time.Unix(int64(i), 0)}}
		var shifts [6]float64
		for i := range shifts {
			shifts[i] = m.between * m.NormFloat64()
		}
		value := func(i int, typical float64) traffic.Time {
			return traffic.Time(typical * slowdown * math.Exp(shifts[i]+m.within*m.NormFloat64()))
		}
		for range passes {
			l.Passes = append(l.Passes, analysis.PassSummary{Span: value(0, 1e7),
				Transit: analysis.Percentiles{P50: value(1, 1e5), P90: value(2, 1e6), P99: value(3, 3e6)},
				Stalls:  analysis.Stalls{Max: value(4, 5e6), Count: int64(value(5, 100))}})
		}
		s.Launches = append(s.Launches, l)
	}
	return s
}

func one(base, next Side) Comparison {
	return Compare(base, []Side{next}, Options{Tolerance: DefaultTolerance}).Comparisons[0]
}

func TestErrorRates(t *testing.T) {
	trials := 100
	if os.Getenv("MPISTALLS_LONG") != "" {
		trials = 5000
	}
	for _, c := range []struct {
		launchesA, launchesB, passes int
		between, within              float64
		catches                      bool
	}{
		{1, 1, 10, 0.05, 0.05, true},
		{1, 1, 50, 0.10, 0.01, false}, // passes agree closely, and launches do not
		{1, 1, 10, 0.05, 0.50, false},
		{1, 5, 10, 0.05, 0.05, true},
		{1, 5, 10, 0.30, 0.05, false},
		{2, 2, 10, 0.05, 0.05, true},
		{3, 3, 1, 0.05, 0.05, true},
		{3, 3, 10, 0.30, 0.05, false}, // far noisier than the allowance
		{5, 5, 10, 0.50, 0.05, false},
		{10, 10, 3, 0.20, 0.05, true},
	} {
		m := newMachine(c.between, c.within)
		var alarms, caught int
		for range trials {
			base := m.side("a", c.launchesA, c.passes, 1)
			if o := one(base, m.side("b", c.launchesB, c.passes, 1)).Outcome; o != Same && o != TooFew {
				alarms++
			}
			if one(base, m.side("b", c.launchesB, c.passes, 2)).Regression {
				caught++
			}
		}
		t.Logf("%+v: %d false alarms and %d caught of %d", c, alarms, caught, trials)
		// 5%, and about two standard errors of a count of that size.
		if alarms > trials/20+int(math.Sqrt(float64(trials)))/2 || c.catches && caught < trials*99/100 {
			t.Fail()
		}
	}
}

func TestVerdicts(t *testing.T) {
	m := newMachine(0.005, 0.005)
	good := m.side("a", 1, 10, 1)
	hung := func(s Side) Side {
		s.Launches[0].Failure = "hang (rank 1)"
		return s
	}
	mixed := m.side("b", 1, 10, 0.1)
	for i := range mixed.Launches[0].Passes {
		mixed.Launches[0].Passes[i].Span *= 30
	}
	for name, c := range map[string]struct {
		base, next Side
		want       Outcome
		regression bool
	}{
		"same":             {good, m.side("b", 1, 10, 1), Same, false},
		"slower":           {good, m.side("b", 1, 10, 2), Worse, true},
		"faster":           {good, m.side("b", 1, 10, 0.5), Better, false},
		"mixed":            {good, mixed, Mixed, true},
		"single passes":    {m.side("a", 1, 1, 1), m.side("b", 1, 1, 9), TooFew, false},
		"wild passes":      {good, newMachine(0, 3).side("b", 1, 4, 1), TooFew, false},
		"within tolerance": {m.side("a", 60, 3, 1), m.side("b", 60, 3, 1.03), Same, false},
		"new side hung":    {good, hung(m.side("b", 1, 1, 0.1)), Failed, true},
		"one launch hung":  {good, hung(m.side("b", 5, 10, 1)), Failed, true},
		"both hung":        {hung(m.side("a", 1, 3, 1)), hung(m.side("b", 1, 3, 1)), Failed, true},
		"base hung":        {hung(m.side("a", 1, 3, 1)), good, Better, false},
	} {
		r := Compare(c.base, []Side{c.next}, Options{Tolerance: DefaultTolerance})
		if got := r.Comparisons[0]; got.Outcome != c.want || got.Regression != c.regression {
			t.Errorf("%s: %s, regression %v", name, got.Outcome, got.Regression)
		}
		if _, err := json.Marshal(r); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDisturbance(t *testing.T) {
	m := newMachine(0.01, 0.01)
	// side starts a launch every two minutes, and loses a share of each pass.
	side := func(firstMinute, launches int, slowdown, lost float64) Side {
		s := m.side("s", launches, 10, slowdown/(1-lost))
		for i := range s.Launches {
			l := &s.Launches[i]
			l.Setup.Started = time.Unix(int64(60*(firstMinute+2*i)), 0)
			for _, p := range l.Passes {
				l.Starved = append(l.Starved, traffic.Time(lost*float64(p.Span)))
			}
		}
		return s
	}
	for name, c := range map[string]struct {
		base, next Side
		want       Outcome
	}{
		"the new side was disturbed":  {side(0, 1, 1, 0), side(1, 1, 1, 0.8), TooFew},
		"the base was disturbed":      {side(0, 1, 1, 0.8), side(1, 1, 2, 0), TooFew},
		"slower and disturbed":        {side(0, 1, 1, 0), side(1, 1, 2, 0.8), Worse},
		"a later batch was disturbed": {side(0, 4, 1, 0), side(60, 4, 1, 0.8), TooFew},
		"a later batch drifted":       {side(0, 9, 1, 0), side(60, 9, 1.15, 0), Same},
		"the same change, in turn":    {side(0, 9, 1, 0), side(1, 9, 1.15, 0), Worse},
		"the set-up starves itself":   {side(0, 4, 1, 0), side(1, 4, 1, 0.8), Worse},
	} {
		if got := one(c.base, c.next); got.Outcome != c.want {
			t.Errorf("%s: %s", name, got.Outcome)
		}
	}
}

func TestMoreSidesWidenTheIntervals(t *testing.T) {
	m := newMachine(0.05, 0.05)
	a, b := m.side("a", 3, 5, 1), m.side("b", 3, 5, 1)
	many := Compare(a, []Side{b, b, b}, Options{}).Comparisons[0]
	if alone := one(a, b); many.Changes[0].Interval.High <= alone.Changes[0].Interval.High {
		t.Errorf("%v among three, and %v alone", many.Changes[0], alone.Changes[0])
	}
}

func TestSetups(t *testing.T) {
	m := newMachine(0.01, 0.01)
	a, b := m.side("a", 1, 5, 1), m.side("b", 2, 5, 1)
	a.Launches[0].Setup.Flags = map[string]string{"poll": "test", "pace": "asap"}
	for i := range b.Launches {
		b.Launches[i].Setup.Flags = map[string]string{"poll": "testsome", "pace": "asap"}
	}
	if c := one(a, b); len(c.Flaws) > 0 || !slices.Equal(c.Differences, []Difference{{"--poll", "test", "testsome"}}) {
		t.Errorf("flaws %q, differences %q", c.Flaws, c.Differences)
	}
	b.Launches[0].Setup.Environment = map[string]string{"UCX_TLS": "tcp"}
	b.Launches[1].Setup.Launch = a.Launches[0].Setup.Launch
	a.Launches[0].Setup.Traffic = "other"
	if c := one(a, b); !slices.Equal(c.Flaws, []Flaw{OtherTraffic, SameLaunch}) || !slices.Equal(c.New.Varied, []string{"$UCX_TLS"}) {
		t.Errorf("flaws %q, varied %q", c.Flaws, c.New.Varied)
	}
}

func TestTheSetupsShowWhatMadeTheTrafficDiffer(t *testing.T) {
	m := newMachine(0.01, 0.01)
	a, b := m.side("a", 1, 5, 1), m.side("b", 1, 5, 1)
	a.Launches[0].Real, a.Launches[0].Collectives = true, 143
	b.Launches[0].Real, b.Launches[0].Collectives = true, 179
	if c := one(a, b); !slices.Equal(c.Flaws, []Flaw{OtherTraffic}) || len(c.Differences) != 1 || !strings.HasSuffix(c.Differences[0].New, ", 179 collectives") {
		t.Errorf("flaws %q, differences %q", c.Flaws, c.Differences)
	}
}

// stall plants one in a pass of each of the side's first launches.
func stall(s Side, launches int) Side {
	for _, l := range s.Launches[:launches] {
		l.Passes[3].Stalls.Max = 500e6
	}
	return s
}

func TestTheGatePassesOnlyOnEvidence(t *testing.T) {
	m := newMachine(0.02, 0.05)
	base := m.side("a", 5, 10, 1)
	changed := func(slowdown float64, change func(*Launch)) Side {
		s := m.side("b", 5, 10, slowdown)
		change(&s.Launches[2])
		return s
	}
	scheduled := changed(1, func(l *Launch) { l.Scheduled = true })
	for name, c := range map[string]struct {
		next   Side
		metric string
		want   string // in the error
	}{
		"equal":                           {m.side("b", 5, 10, 1), "", "<nil>"},
		"a stall in one pass of each":     {stall(m.side("b", 5, 10, 1), 5), "stalls.max", "is a regression"},
		"the same, with every metric":     {stall(m.side("b", 5, 10, 1), 5), "", "is a regression"},
		"a stall in one pass of all":      {stall(m.side("b", 5, 10, 1), 1), "", "too few passes"},
		"faster, but for one stall":       {stall(m.side("b", 5, 10, 0.5), 1), "", "too few passes"},
		"itself":                          {base, "", string(SameLaunch)},
		"slower, with other traffic":      {changed(3, func(l *Launch) { l.Setup.Traffic = "other" }), "", string(OtherTraffic)},
		"a span at the log's pace":        {scheduled, "span", string(ScheduledSpan)},
		"transits at the log's pace":      {scheduled, "transit.p50", "<nil>"},
		"fewer chances to stall":          {m.side("b", 5, 3, 1), "", string(UnequalPasses)},
		"fewer passes do not bias a span": {m.side("b", 5, 3, 1), "span", "<nil>"},
	} {
		o := Options{Tolerance: DefaultTolerance}
		if metric, err := FindMetric(c.metric); err == nil {
			o.Metrics = []Metric{metric}
		}
		if got := fmt.Sprint(Compare(base, []Side{c.next}, o).Gate()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
