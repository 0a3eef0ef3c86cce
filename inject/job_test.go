package inject_test

import (
	"cmp"
	"slices"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/poll"
	"github.com/mpistalls/mpistalls/transport"
)

// A message is two requests of a log that ticks once a nanosecond.
type message struct {
	src, dst, tag          int32
	subtype                uint16
	size                   int64
	sent, posted, received mpiuse.Ticks
}

func logOf(ranks int, messages ...message) *mpiuse.Step {
	s := &mpiuse.Step{Requests: make([][]mpiuse.Request, ranks), Subtypes: []mpiuse.Subtype{{Name: "xv"}, {Name: "rho"}}}
	for _, m := range messages {
		s.Requests[m.src] = append(s.Requests[m.src],
			mpiuse.Request{Posted: m.sent, Done: m.received, Size: m.size, Peer: m.dst, Tag: m.tag, Subtype: m.subtype, Send: true})
		s.Requests[m.dst] = append(s.Requests[m.dst],
			mpiuse.Request{Posted: m.posted, Done: m.received, Size: m.size, Peer: m.src, Tag: m.tag, Subtype: m.subtype})
	}
	for _, own := range s.Requests {
		slices.SortStableFunc(own, func(a, b mpiuse.Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
	return s
}

// tangledLog draws every time on its own, so receives end before they or their
// sends are posted, and waits form cycles. Each message has a size of its own.
func tangledLog(t *rapid.T, ranks int) *mpiuse.Step {
	rank, when := rapid.Int32Range(0, int32(ranks-1)), rapid.Map(rapid.IntRange(0, 12), func(n int) mpiuse.Ticks { return mpiuse.Ticks(n * 1000) })
	step := logOf(ranks, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) message {
		return message{src: rank.Draw(t, "src"), dst: rank.Draw(t, "dst"),
			tag: rapid.SampledFrom([]int32{0, 1, 2, 1 << 20, 1<<20 + 1}).Draw(t, "tag"), subtype: rapid.Uint16Max(1).Draw(t, "subtype"),
			sent: when.Draw(t, "sent"), posted: when.Draw(t, "posted"),
			received: rapid.OneOf(when, when, rapid.Just(mpiuse.Never)).Draw(t, "received")}
	}), 8, 60).Draw(t, "messages")...)
	for i, pair := range match(t, step) {
		step.At(pair.Send).Size, step.At(pair.Recv).Size = int64(i+1), int64(i+1)
	}
	return step
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func match(t rapid.TB, step *mpiuse.Step) []mpiuse.Pair {
	pairs, _, err := mpiuse.Match(step)
	must(t, err)
	return pairs
}

// A job replays a step on a clock of its own, on which calls take no time unless
// callCost says so. It is one goroutine, so it knows for sure when it is stuck.
type job struct {
	inject.Options
	injectors, window int
	callCost          int64
	// transit is what a message takes once both ends are posted; nil for no time.
	// It needs two ranks, whose pairs have the same numbers.
	transit func(size int64) int64

	now, next int64
	first     map[int32]arrival // by pair, the end that was posted first
	processes []*process
}

const start = 1_000_000

// An arrival is the time from which a request may complete.
type arrival struct {
	at    int64
	owner *process
	id    transport.ID
}

type process struct {
	transport.Port
	*inject.Plan
	job       *job
	view      *mpiuse.Step
	busy      int64 // until its last post returns
	injectors []*inject.Injector
	window    *inject.Window
	records   []transport.Record
	queues    [2]*poll.Queue // of receives and of sends
	poller    poll.Poller
	coming    []arrival // in order; polling these too would make a large step quadratic
	order     []transport.ID
	poster    []int // the injector of each request
	peak      int   // of the sends in flight
}

func (p *process) Post(id transport.ID) (transport.Call, error) {
	_, err := p.Port.Post(id)
	call := transport.Call{Enter: p.now(), Return: p.now() + p.job.callCost}
	p.order, p.busy = append(p.order, id), call.Return
	return call, err
}

func (p *process) now() int64 { return max(p.job.now, p.busy) }

func (p *process) Testsome(ids []transport.ID, lengths []int64) (transport.Call, error) {
	_, err := p.Port.Testsome(ids, lengths)
	return transport.Call{Enter: p.now(), Return: p.now()}, err
}

// expect hands a posted request to the poller, once its message has arrived.
func (p *process) expect(id transport.ID) {
	ends, at := []arrival{{owner: p, id: id}}, int64(0)
	if j, pair := p.job, p.Posts[id].Pair; j.transit != nil {
		other, posted := j.first[pair]
		if !posted {
			j.first[pair] = ends[0]
			return
		}
		ends, at = append(ends, other), p.records[id].Enter+j.transit(p.Requests[id].Size)
		j.next = min(j.next, at)
	}
	for _, a := range ends {
		a.at = at
		i, _ := slices.BinarySearchFunc(a.owner.coming, at+1, func(a arrival, at int64) int { return cmp.Compare(a.at, at) })
		a.owner.coming = slices.Insert(a.owner.coming, i, a)
	}
}

// plan gives each process only the rows of its own messages, as a replay does.
func (j *job) plan(t rapid.TB, step *mpiuse.Step) {
	j.TickRate = cmp.Or(j.TickRate, 1e9)
	owner := func(rank int32) int32 {
		if j.Placement == nil {
			return rank
		}
		return j.Placement[rank]
	}
	for j.Process = 0; int(j.Process) < len(step.Requests); j.Process++ {
		view := *step
		view.Requests = nil
		for rank, own := range step.Requests {
			view.Requests = append(view.Requests, slices.DeleteFunc(slices.Clone(own), func(r mpiuse.Request) bool {
				return owner(int32(rank)) != j.Process && owner(r.Peer) != j.Process
			}))
		}
		pairs := match(t, &view)
		plan, err := inject.NewPlan(&view, pairs, j.Options)
		must(t, err)
		j.processes = append(j.processes, &process{Plan: plan, job: j, view: &view})
	}
}

func (j *job) run(t rapid.TB, step *mpiuse.Step) []*process {
	j.plan(t, step)
	var requests [][]transport.Request
	open := 0
	for _, p := range j.processes {
		requests, open = append(requests, p.Requests), open+len(p.Requests)
	}
	network := transport.NewLoopback(requests...)
	for i, p := range j.processes {
		p.prepare(network.Port(i))
	}
	for j.now, j.first = start, map[int32]arrival{}; open > 0; {
		moved := 0
		j.next = transport.Never
		for _, p := range j.processes {
			if p.busy > j.now {
				j.next = min(j.next, p.busy)
				continue
			}
			posted, completed := p.turn(t)
			moved, open = moved+posted+completed, open-completed
			for _, in := range p.injectors {
				j.next = min(j.next, in.Due())
			}
		}
		if moved == 0 && (j.next == transport.Never || j.next <= j.now) {
			t.Fatalf("deadlock with %d requests open", open)
		} else if moved == 0 {
			j.now = j.next
		}
	}
	return j.processes
}

func (p *process) prepare(port transport.Port) {
	n := len(p.Requests)
	p.Port, p.records, p.poster = port, make([]transport.Record, n), make([]int, n)
	p.queues = [2]*poll.Queue{poll.NewQueue(n), poll.NewQueue(n)}
	p.poller = poll.Poller{Port: p, Records: p.records, Mode: poll.Testsome}
	if p.job.window > 0 {
		p.window = inject.NewWindow(p.job.window)
	}
	p.injectors = p.Injectors(max(1, p.job.injectors), p.window)
	for _, in := range p.injectors {
		in.Prepare(p, p.records)
		in.Start(start)
	}
}

func (p *process) turn(t rapid.TB) (posted, completed int) {
	for i, in := range p.injectors {
		ids, err := in.Post(p.job.now, inject.Burst)
		must(t, err)
		for _, id := range ids {
			p.expect(id)
			p.poster[id] = i
		}
		posted += len(ids)
	}
	for ; len(p.coming) > 0 && p.coming[0].at <= p.now(); p.coming = p.coming[1:] {
		id := p.coming[0].id
		p.queues[min(p.Requests[id].Op, 1)].Put(id)
	}
	if len(p.coming) > 0 {
		p.job.next = min(p.job.next, p.coming[0].at)
	}
	p.peak = max(p.peak, p.queues[1].Len())
	for side, q := range p.queues {
		for range q.Len()/transport.MaxBatch + 1 {
			n, err := p.poller.Sweep(q, transport.Never)
			must(t, err)
			p.window.Release(side * n)
			completed += n
		}
	}
	return posted, completed
}

// postTimes lists when the process made its posts, in their order, since the start.
func (p *process) postTimes() (times []int64) {
	for _, id := range p.order {
		times = append(times, p.records[id].Enter-start)
	}
	return times
}
