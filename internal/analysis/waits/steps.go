package waits

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Marker is the call at which a run is cut into steps.
type Marker struct {
	Function string `json:"function"`
	Site     string `json:"site"`
	Rank     int    `json:"rank"`
	// Rounds is the number of rounds of the main loop in one step. It is 0 for MPI_Pcontrol.
	Rounds int `json:"rounds"`
}

const (
	// mostSteps bounds the memory of a program that marks steps without end. The last step takes the rest.
	mostSteps = 1 << 18
	// tallied is the number of causes that a step remembers.
	tallied = 6
)

// steps cuts the run at one rank's marks. Every rank is cut at the same instant.
type steps struct {
	list []step
	loop
	marked bool // by MPI_Pcontrol
}

type step struct {
	Step
	tallies  [tallied]tally
	transits thinning
	doubtful traffic.Time // what the accounts that are allowed would add to Lost
}

// A step keeps this many transits, or fewer once there are many steps.
const transitsKept, transitsOfMany, manySteps = 256, 32, 8192

func (s *step) addTransit(transit traffic.Time, steps int) {
	kept := transitsKept
	if steps > manySteps {
		kept = transitsOfMany
	}
	s.Transits, s.MaxTransit = thin(&s.transits, s.Transits, transit, kept), max(s.MaxTransit, transit)
}

type tally struct {
	account *account
	time    traffic.Time
}

func newSteps(p *traffic.Program, from traffic.Time) (steps, error) {
	l, err := findLoop(p)
	return steps{list: []step{{Step: Step{From: from}}}, loop: l}, err
}

func (s *steps) current() *step { return &s.list[len(s.list)-1] }

func (s *steps) at(t traffic.Time) *step {
	if last := s.current(); t >= last.From {
		return last
	}
	return &s.list[max(0, sort.Search(len(s.list), func(i int) bool { return s.list[i].From > t })-1)]
}

func (s *steps) cut(at traffic.Time) {
	if last := s.current(); at > last.From && len(s.list) < mostSteps {
		last.To = at
		s.list = append(s.list, step{Step: Step{From: at}})
	}
}

// mark cuts at MPI_Pcontrol, on the first rank that calls it or else on rank 0.
// The first mark undoes the cuts at the main loop.
func (s *steps) mark(t *traffic.Thread) {
	if !s.marked {
		first := &s.list[0]
		for _, later := range s.list[1:] {
			first.absorb(&later.Step)
			first.doubtful += later.doubtful
			for _, tally := range later.tallies {
				first.add(tally)
			}
		}
		s.list, s.marked = s.list[:1], true
		s.loop = loop{rank: t.Rank, site: t.Call.Site, function: t.Call.Function}
	}
	if t.Rank == s.rank {
		s.cut(t.Call.Enter)
	}
}

// recur follows a call at the main loop's site.
func (s *steps) recur(t *traffic.Thread) {
	if !s.marked && t.Index == 0 && t.Call.Function == s.function && s.ends(t.Call) {
		s.cut(t.Call.Exit)
	}
}

// spread divides an amount among the steps, as they divide a stretch.
func (s *steps) spread(from, to, amount traffic.Time) iter.Seq2[*step, traffic.Time] {
	return func(yield func(*step, traffic.Time) bool) {
		for i := len(s.list) - 1; i >= 0 && amount > 0; i-- {
			if start := max(from, s.list[i].From); start < to {
				part := scale(amount, float64(to-start)/float64(to-from))
				if !yield(&s.list[i], part) {
					return
				}
				amount, to = amount-part, start
			}
		}
	}
}

// book adds a stretch that was waiting until ready, and then MPI's.
func (s *steps) book(from, ready, to, waiting, mpi traffic.Time) {
	if last := s.current(); from >= last.From {
		last.Budget.Waiting += waiting
		last.Budget.MPI += mpi
		return
	}
	for step, part := range s.spread(from, ready, waiting) {
		step.Budget.Waiting += part
	}
	for step, part := range s.spread(ready, to, mpi) {
		step.Budget.MPI += part
	}
}

func (s *steps) tally(c *account, from, to, time traffic.Time) {
	if last := s.current(); from >= last.From {
		last.add(tally{c, time})
		return
	}
	for step, part := range s.spread(from, to, time) {
		step.add(tally{c, part})
	}
}

func (s *step) add(t tally) {
	least := &s.tallies[0]
	for i := range s.tallies {
		if kept := &s.tallies[i]; kept.account == t.account {
			kept.time += t.time
			return
		} else if kept.time < least.time {
			least = kept
		}
	}
	if t.time > least.time {
		*least = t
	}
}

func (s *Step) absorb(other *Step) {
	s.Lost += other.Lost
	s.Budget.Waiting += other.Budget.Waiting
	s.Budget.MPI += other.Budget.MPI
	s.Transits = append(s.Transits, other.Transits...)
	s.count(other)
}

func (s *Step) count(other *Step) {
	s.Messages, s.Bytes, s.Collectives = s.Messages+other.Messages, s.Bytes+other.Bytes, s.Collectives+other.Collectives
	s.MaxTransit = max(s.MaxTransit, other.MaxTransit)
	s.Stalls = Stalls{s.Stalls.Count + other.Stalls.Count, max(s.Stalls.Max, other.Stalls.Max), s.Stalls.Time + other.Stalls.Time}
}

// sumSteps completes the steps. It is given the index of the run's finding to which each account went.
func (a *analyzer) sumSteps(listed map[*account]int) {
	result, run := a.result, &a.result.Run
	a.steps.current().To = max(run.To, a.steps.current().From)
	result.Steps = make([]Step, len(a.steps.list))
	for i := range a.steps.list {
		s, ranks := &a.steps.list[i], traffic.Time(max(1, a.recorded))
		run.count(&s.Step)
		s.Budget = Budget{Waiting: s.Budget.Waiting / ranks, MPI: s.Budget.MPI / ranks}.within(s.To - s.From)
		for _, t := range s.tallies {
			if at, isListed := listed[t.account]; isListed {
				s.addFinding(run.Findings[at], t.time)
			}
		}
		s.Findings = slices.DeleteFunc(s.Findings, func(f finding.Finding) bool { return f.Time < a.Threshold })
		finding.Sort(s.Findings)
		for i := range s.Findings {
			f := &s.Findings[i]
			f.StandsOut = !f.Facts.(*finding.Recorded).Shared && !slices.ContainsFunc(s.Findings, func(rival finding.Finding) bool {
				return rival.Rank != f.Rank && family(rival.Cause) == family(f.Cause) && standsOut*rival.Time > f.Time
			})
		}
		if a.lost.total > 0 {
			s.Lost = min(s.To-s.From, scale(s.Lost, float64(run.Lost)/float64(a.lost.total)))
		}
		if len(s.Findings) > 0 {
			s.Lost = max(s.Lost, s.Findings[0].Time)
		}
		result.Steps[i] = s.Step
	}
	if l := a.steps.loop; len(result.Steps) > 1 {
		result.Marker = &Marker{l.function.String(), a.site(l.site), int(l.rank), l.rounds}
	}
	result.Standouts = standouts(result.Steps, max(a.Threshold, run.Lost/leastStepShare))
}

func (s *Step) addFinding(f finding.Finding, time traffic.Time) {
	if i := slices.IndexFunc(s.Findings, func(g finding.Finding) bool { return g.Cause == f.Cause && g.Rank == f.Rank }); i >= 0 {
		s.Findings[i].Time += time
		return
	}
	f.Time, f.When = time, nil
	s.Findings = append(s.Findings, f)
}

const (
	// A step stands out if it lost standsOut times as much as the median step, and a part in leastStepShare of all.
	leastStepShare = 50
	standoutsKept  = 5
)

func standouts(steps []Step, least traffic.Time) []int {
	order := make([]int, len(steps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(steps[j].Lost, steps[i].Lost) })
	bar := max(least, standsOut*steps[order[len(order)/2]].Lost)
	return slices.Clone(order[:min(standoutsKept, sort.Search(len(order), func(i int) bool { return steps[order[i]].Lost <= bar }))])
}
