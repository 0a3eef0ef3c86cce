package waits

import (
	"github.com/mpistalls/mpistalls/traffic"
)

// A rank is the state of one process at the walk's present time.
type rank struct {
	id      int32
	threads []thread
	budget  Budget
	closing traffic.Call // MPI_Finalize or MPI_Abort, once entered
	// saved is how much earlier a perfect MPI would have brought the rank here.
	saved    traffic.Time
	inFlight int64 // bytes sent to or by it, and not yet delivered

	// With several threads: how many are in MPI, and up to clock, how long that held
	// with no other thread computing, in all and for each of them.
	inside                 int
	clock, exposed, shared traffic.Time

	// present counts the threads in calls that move messages.
	present   int
	awaySince traffic.Time
	absences  ring[absence]

	// debt is the time that it lost since all ranks last met, which they have done epoch times.
	debt     traffic.Time
	epoch    int64
	setbacks ring[setback]
	slow     setback // the slow call that ends last
	accounts [kinds]*account
}

// A ring keeps the latest few values.
type ring[T any] struct {
	values []T
	added  int
}

const ringSize = 64

func (r *ring[T]) add(v T) {
	if r.added++; len(r.values) < ringSize {
		r.values = append(r.values, v)
	} else {
		r.values[(r.added-1)%ringSize] = v
	}
}

// back returns the latest value for 0, the one before for 1, and nil past the oldest.
func (r *ring[T]) back(i int) *T {
	if i >= len(r.values) {
		return nil
	}
	return &r.values[(r.added-1-i)%ringSize]
}

// An absence is a stretch in which no thread of a rank could move a message.
type absence struct{ from, to traffic.Time }

// leastAbsence keeps the gaps between the calls of one exchange out of the ring.
const leastAbsence = 10 * microsecond

func (r *rank) arrive(now traffic.Time) {
	if r.present++; r.present == 1 && now-r.awaySince >= leastAbsence {
		r.absences.add(absence{r.awaySince, now})
	}
}

func (r *rank) depart(now traffic.Time) {
	if r.present--; r.present == 0 {
		r.awaySince = now
	}
}

// absent returns how long the rank stayed out of MPI since a time, and when it last
// came back. An absence that still lasts does not count: nothing has waited for its end.
func (r *rank) absent(since traffic.Time) (total, returned traffic.Time) {
	for i := 0; ; i++ {
		gap := r.absences.back(i)
		if gap == nil || gap.to <= since {
			return total, returned
		}
		total, returned = total+gap.to-max(gap.from, since), max(returned, gap.to)
	}
}

// advance moves the clock of a rank with several threads. The records say how long
// a thread slept between two calls, but not when. It is taken to have slept while
// the others were in MPI, as far as its sleep goes.
func (a *analyzer) advance(r *rank, now traffic.Time, entering *traffic.Thread) {
	idle := now - r.clock
	if r.clock = max(r.clock, now); r.inside == 0 || idle <= 0 {
		return
	}
	threads := a.walk.Threads[r.id]
	// A thread is unknown before its first call and after its last.
	between := func(i int) bool {
		t := threads[i]
		return !r.threads[i].inside && !t.Finished && (!t.Inside || t == entering) && (i == 0 || r.threads[i].Thread != nil)
	}
	for i, t := range threads {
		if between(i) {
			idle = min(idle, t.Call.SleptBefore-r.threads[i].sleptUsed)
		}
	}
	for i := range threads {
		if between(i) {
			r.threads[i].sleptUsed += idle
		}
	}
	r.exposed += idle
	r.shared += idle / traffic.Time(r.inside)
}
