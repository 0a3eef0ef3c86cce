package waits

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A row sums one function's calls at one site, over all ranks.
type row struct {
	function     traffic.Function
	site         int32
	calls, bytes int64
	waiting, mpi traffic.Time
	// unsplit is time of which the records do not show how much was waiting, by rank.
	unsplit map[int32]traffic.Time
	_       [16]byte // fills a cache line, which it would otherwise share with what the readers use
}

func (a *analyzer) row(f traffic.Function, site int32) *row {
	for _, r := range a.rows[site+1] {
		if r.function == f {
			return r
		}
	}
	r := &row{function: f, site: site, unsplit: map[int32]traffic.Time{}}
	a.rows[site+1] = append(a.rows[site+1], r)
	return r
}

func (a *analyzer) count(t *traffic.Thread) *row {
	c := t.Call
	r := a.row(c.Function, c.Site)
	r.calls += c.Count
	r.bytes += c.Bytes
	for i := range c.Posted {
		if p := &c.Posted[i]; p.Sends() {
			r.bytes += p.Size
		}
	}
	return r
}

// book adds a stretch to the budget. Its last call belongs to the given row.
func (a *analyzer) book(th *thread, last *row, waited traffic.Time) {
	s := &th.stretch
	time := scale(s.to-s.from, s.share)
	if waited < 0 {
		last.unsplit[s.Rank] += time
		a.steps.book(s.from, s.from, s.to, 0, time)
	} else {
		waiting := scale(waited, s.share)
		s.rank.budget.Waiting += waiting
		s.rank.budget.MPI += time - waiting
		a.steps.book(s.from, s.from+waited, s.to, waiting, time-waiting)
		for _, p := range th.pieces {
			part := min(scale(p.time, s.share), time)
			partWaiting := min(part, waiting)
			p.row.waiting += partWaiting
			p.row.mpi += part - partWaiting
			time, waiting = time-part, waiting-partWaiting
		}
		last.waiting += waiting
		last.mpi += time - waiting
	}
	th.pieces, th.awaited, th.sought = th.pieces[:0], th.awaited[:0], th.sought[:0]
}

var finalize, _ = traffic.Lookup("MPI_Finalize")

// closeRanks books what lies outside the ranks' finished calls.
func (a *analyzer) closeRanks() {
	end := a.result.Run.To
	last := &a.ranks[max(0, slices.IndexFunc(a.program.Ranks, func(r traffic.Rank) bool { return r.End == end }))]
	for i, described := range a.program.Ranks {
		r := &a.ranks[i]
		for j := range r.threads {
			if th := &r.threads[j]; th.inside { // the records end in it
				a.close(th, end)
				r.saved += scale(th.to-th.from, th.share)
				a.book(th, a.count(th.Thread), th.to-th.from)
				a.showWait(&th.stretch, traffic.None)
			}
		}
		if len(r.threads) > 0 && described.Start > 0 {
			r.budget.MPI += described.Start
			a.starting += described.Start
			a.steps.book(0, 0, described.Start, 0, described.Start)
		}
		a.addDropped(r, described.Dropped)
	}
	// Ranks wait in MPI_Finalize for the last one.
	for i, described := range a.program.Ranks {
		r := &a.ranks[i]
		if r.closing.Count == 0 || r.closing.Function != finalize {
			continue
		}
		th := &thread{stretch: stretch{Thread: &traffic.Thread{Rank: r.id, Call: &r.closing}, rank: r, from: min(described.End, end), to: end, exposure: 1, share: 1}}
		if th.to-th.from >= leastWait && last.closing.Count > 0 && last.closing.Function == finalize {
			a.late(&th.stretch, &need{kind: lateCollective, peer: last.id, ready: end, site: last.closing.Site, function: finalize}, end)
			a.showWait(&th.stretch, last.id)
		}
		a.book(th, a.count(th.Thread), th.to-th.from)
	}
}

func (a *analyzer) showWait(s *stretch, peer int32) {
	if a.States != nil {
		a.States(State{s.Rank, s.Index, s.from, s.to, s.to, s.Call.Function, s.Call.Site, peer, ""})
	}
}

// addDropped takes in the totals of the calls that a size limit dropped.
func (a *analyzer) addDropped(r *rank, d *traffic.Dropped) {
	if d == nil {
		return
	}
	for _, t := range d.Totals {
		row := a.row(t.Function, t.Site)
		row.calls += t.Calls
		row.bytes += t.Bytes
		row.unsplit[r.id] += t.Time
		r.saved += t.Time
	}
	run := &a.result.Run
	for _, f := range d.Messages {
		run.Messages += f.Received
		run.Bytes += f.Bytes
	}
	// A communicator's first member counts its collectives.
	for comm, n := range d.Collectives {
		if uint32(comm) < uint32(len(a.program.Comms)) && slices.Index(a.program.Comms[comm].Members, r.id) == 0 {
			run.Collectives += n - d.Managing[comm]
		}
	}
}

// sumBudget fills the tables.
func (a *analyzer) sumBudget() {
	result, span := a.result, a.result.Run.To
	for i := range a.ranks {
		if a.isRank(int32(i)) {
			a.recorded++
		}
	}
	mean := func(t traffic.Time) traffic.Time { return t / traffic.Time(max(1, a.recorded)) }
	byFunction := map[string]int{}
	add := func(r Row) {
		result.Sites = append(result.Sites, r)
		i, known := byFunction[r.Function]
		if !known {
			i, byFunction[r.Function] = len(result.Functions), len(result.Functions)
			result.Functions = append(result.Functions, Row{Function: r.Function})
		}
		f := &result.Functions[i]
		f.Calls, f.Bytes, f.Waiting, f.MPI = f.Calls+r.Calls, f.Bytes+r.Bytes, f.Waiting+r.Waiting, f.MPI+r.MPI
	}
	for _, r := range slices.Concat(a.rows...) {
		a.split(r)
		add(Row{r.function.String(), a.site(r.site), r.calls, r.bytes, mean(r.waiting), mean(r.mpi)})
	}
	add(Row{Function: "MPI_Init", Calls: int64(a.recorded), MPI: mean(a.starting)})
	longestFirst := func(x, y Row) int { return cmp.Compare(y.Waiting+y.MPI, x.Waiting+x.MPI) }
	slices.SortStableFunc(result.Sites, longestFirst)
	slices.SortStableFunc(result.Functions, longestFirst)

	var sum Budget
	var ideal traffic.Time
	for i := range a.ranks {
		if r := &a.ranks[i]; len(r.threads) > 0 {
			b := r.budget.within(span)
			result.Ranks = append(result.Ranks, RankBudget{i, b})
			sum.Waiting, sum.MPI = sum.Waiting+b.Waiting, sum.MPI+b.MPI
			ideal = max(ideal, min(span, a.program.Ranks[i].End)-r.saved)
		}
	}
	result.Run.Budget = Budget{Waiting: mean(sum.Waiting), MPI: mean(sum.MPI)}.within(span)
	result.Gain = max(0, span-ideal)
}

// within makes a budget add up to a span. Only the totals of several threads'
// dropped calls, which overlap, can exceed it.
func (b Budget) within(span traffic.Time) Budget {
	b.MPI = min(b.MPI, span)
	b.Waiting = min(b.Waiting, span-b.MPI)
	b.Compute = span - b.Waiting - b.MPI
	return b
}

// split divides a row's unsplit time as the rest of the row is divided.
func (a *analyzer) split(r *row) {
	waiting := 0.0
	if known := r.waiting + r.mpi; known > 0 {
		waiting = float64(r.waiting) / float64(known)
	} else if class := r.function.Class(); class != traffic.Posting && class != traffic.Timed {
		waiting = 1 // it blames MPI for nothing that was not seen
	}
	for rank, time := range r.unsplit {
		part, b := scale(time, waiting), &a.ranks[rank].budget
		r.waiting, r.mpi = r.waiting+part, r.mpi+time-part
		b.Waiting, b.MPI = b.Waiting+part, b.MPI+time-part
	}
}
