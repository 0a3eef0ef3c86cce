package synth

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A role is one rank of the source. Rank r of the copy plays role r modulo their number.
type role struct {
	sends []traffic.Message // in posting order
	to    map[int][]int32   // indexes of sends, by the role that receives them
	// The role repeats its sends, a period apart. In the last, partial repeat it
	// makes only the extra ones, which are a random sample.
	repeats int
	period  traffic.Time
	extra   []bool
}

// A route carries all that a rank sends to one role.
type route struct{ src, role int32 }

type likeness struct {
	Options
	roles  []role
	origin traffic.Time
	into   [][]route // by receiving rank
}

// Like returns a log with the sizes, subtypes, timing and peer counts of a real
// step. Ranks and Messages are the step's own if 0; Size and Gap play no part.
func Like(s *traffic.Step, o Options) (*Log, error) {
	pass, err := s.Pass(0)
	if err != nil {
		return nil, err
	}
	o.Ranks = cmp.Or(o.Ranks, s.Ranks)
	if err := o.check(); err != nil {
		return nil, err
	}
	l := &likeness{Options: o}
	span := l.cast(s.Ranks, pass.Messages)
	if len(l.roles) == 0 {
		return nil, errors.New("the step has no matched messages to copy; choose another with --step")
	}
	longest := l.stretch(span)
	busiest := l.connect()
	if busiest == 0 {
		return nil, errors.New("the step's first ranks only receive, so there is nothing to send; raise --ranks")
	}
	if err := checkLoad(busiest, longest); err != nil {
		return nil, err
	}
	log := &Log{ranks: o.Ranks, first: s.Number}
	log.begin = func(int) func([]mpiuse.Request, int) []mpiuse.Request { return l.requests }
	for i, name := range s.Subtypes {
		log.subtypes = append(log.subtypes, mpiuse.Subtype{Name: name, Number: i})
	}
	if s.Unit == traffic.Nanoseconds {
		log.TickRate = 1e9
	}
	return log, nil
}

// cast fills l.roles, and returns the length of the step. Idle ranks are roles
// only at the step's own scale.
func (l *likeness) cast(ranks int, messages []traffic.Message) traffic.Time {
	roles := make([]role, ranks)
	var end traffic.Time
	for _, m := range messages {
		if m.Ready() == traffic.Never {
			continue
		}
		for _, e := range []*traffic.End{&m.Send, &m.Recv} {
			if e.Done == traffic.Never {
				e.Done = m.Ready() + traffic.Time(transit(m.Size))
			}
			l.origin, end = min(l.origin, e.Posted), max(end, e.Done)
		}
		roles[m.Src].sends = append(roles[m.Src].sends, m)
	}
	if !slices.ContainsFunc(roles, func(r role) bool { return r.sends != nil }) {
		return 0
	}
	receives := make([]bool, ranks)
	for _, m := range messages {
		receives[m.Dst] = true
	}
	number := make([]int, ranks)
	for rank, r := range roles {
		if number[rank] = len(l.roles); r.sends != nil || receives[rank] || l.Ranks == ranks && l.Messages == 0 {
			l.roles = append(l.roles, r)
		}
	}
	for i := range l.roles {
		r := &l.roles[i]
		slices.SortStableFunc(r.sends, func(a, b traffic.Message) int { return cmp.Compare(a.Send.Posted, b.Send.Posted) })
		r.to = map[int][]int32{}
		for j, m := range r.sends {
			r.to[number[m.Dst]] = append(r.to[number[m.Dst]], int32(j))
		}
	}
	return end - l.origin
}

// stretch makes each sender send l.Messages, and returns how long that takes. A
// role with few sends repeats them sooner, so that all end at about one time.
func (l *likeness) stretch(span traffic.Time) (longest float64) {
	most := 0
	for _, r := range l.roles {
		most = max(most, len(r.sends))
	}
	for i := range l.roles {
		r := &l.roles[i]
		n := len(r.sends)
		if r.repeats, r.extra = 1, make([]bool, n); l.Messages == 0 || n == 0 {
			continue
		}
		r.repeats, r.period = l.Messages/n, traffic.Time(float64(span)*float64(n)/float64(most))
		for _, j := range rand.New(rand.NewPCG(l.Seed, uint64(i))).Perm(n)[:l.Messages%n] {
			r.extra[j] = true
		}
	}
	return float64(span) * float64(2+l.Messages/most)
}

// connect fills l.into, and returns a bound on the requests of the busiest rank.
func (l *likeness) connect() int {
	l.into = make([][]route, l.Ranks)
	load := make([]int, l.Ranks)
	for src := range l.Ranks {
		r := &l.roles[src%len(l.roles)]
		for to, sends := range r.to {
			dst, n := l.peer(src, to), len(sends)*(r.repeats+min(1, l.Messages))
			l.into[dst] = append(l.into[dst], route{int32(src), int32(to)})
			load[src] += n
			load[dst] += n
		}
	}
	return slices.Max(load)
}

// peer returns the rank that takes what src sends to a role. Each two roles are
// joined across copies of the step by a shift of their own, so that a rank keeps
// its number of peers while the job becomes one connected whole.
func (l *likeness) peer(src, to int) int {
	roles := len(l.roles)
	from := src % roles
	if to >= l.Ranks { // nobody plays it
		return (src + 1 + to%(l.Ranks-1)) % l.Ranks
	}
	copies := (l.Ranks - to + roles - 1) / roles
	shift := int(hash(l.Seed, min(from, to), max(from, to)) >> 32)
	shift = cmp.Compare(to, from) * (shift % copies)
	return (src/roles+copies+shift)%copies*roles + to
}

func (l *likeness) requests(requests []mpiuse.Request, rank int) []mpiuse.Request {
	for to := range l.roles[rank%len(l.roles)].to {
		requests = l.along(requests, route{int32(rank), int32(to)}, true)
	}
	for _, r := range l.into[rank] {
		requests = l.along(requests, r, false)
	}
	return requests
}

// along appends the sends or the receives of a route. A tag counts the sender's
// messages, so each finds its partner whatever the order.
func (l *likeness) along(requests []mpiuse.Request, path route, send bool) []mpiuse.Request {
	r, peer := &l.roles[int(path.src)%len(l.roles)], path.src
	if send {
		peer = int32(l.peer(int(path.src), int(path.role)))
	}
	for repeat := range r.repeats + 1 {
		shift := traffic.Time(repeat)*r.period - l.origin
		for _, j := range r.to[int(path.role)] {
			if repeat == r.repeats && !r.extra[j] {
				continue
			}
			m := &r.sends[j]
			end := m.Recv
			if send {
				end = m.Send
			}
			requests = append(requests, mpiuse.Request{
				Posted: mpiuse.Ticks(end.Posted + shift), Done: mpiuse.Ticks(end.Done + shift), Size: m.Size,
				Peer: peer, Tag: int32(repeat*len(r.sends)) + j, Subtype: m.Subtype, Send: send,
			})
		}
	}
	return requests
}
