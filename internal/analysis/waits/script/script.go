// Package script writes programs call by call, for tests that know the answer.
package script

import (
	"iter"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// Units of time.
const (
	Us traffic.Time = 1000
	Ms              = 1000 * Us
)

// A Script is a program in the making.
type Script struct {
	traffic.Program
	threads [][]*Thread
	ids     traffic.RequestID
}

// A Thread adds calls in order. Each call's site is named after its function.
type Thread struct {
	Calls []*traffic.Call
	Comm  int32 // of the calls that follow
	s     *Script
	open  map[traffic.RequestID]traffic.Request
}

// New returns a program whose ranks have made no call yet.
func New(ranks int) *Script {
	s := &Script{threads: make([][]*Thread, ranks)}
	s.Ranks, s.Comms = make([]traffic.Rank, ranks), []traffic.Comm{{Name: "MPI_COMM_WORLD"}}
	for rank := range ranks {
		s.Comms[0].Members = append(s.Comms[0].Members, int32(rank))
		s.Thread(rank, 0)
	}
	s.Calls = func(rank, thread int) iter.Seq2[*traffic.Call, error] {
		return func(yield func(*traffic.Call, error) bool) {
			for _, c := range s.threads[rank][thread].Calls {
				if !yield(c, nil) {
					return
				}
			}
		}
	}
	return s
}

// Rank returns a rank's first thread.
func (s *Script) Rank(rank int) *Thread { return s.Thread(rank, 0) }

// Thread returns any thread, and adds it if it is new.
func (s *Script) Thread(rank, index int) *Thread {
	for len(s.threads[rank]) <= index {
		t := &Thread{s: s, open: map[traffic.RequestID]traffic.Request{}}
		if len(s.threads[rank]) > 0 {
			t.open = s.threads[rank][0].open
		}
		s.threads[rank] = append(s.threads[rank], t)
		s.Ranks[rank].Threads++
	}
	return s.threads[rank][index]
}

// End ends every rank at the same time.
func (s *Script) End(at traffic.Time) *traffic.Program {
	for rank := range s.Ranks {
		s.Ranks[rank].End = at
	}
	return &s.Program
}

// Call adds a call that posts nothing, such as a collective.
func (t *Thread) Call(name string, enter, exit traffic.Time) *traffic.Call {
	f, ok := traffic.Lookup("MPI_" + name)
	if !ok {
		panic("no function MPI_" + name)
	}
	site := slices.Index(t.s.Sites, traffic.Site{File: name + ".c", Line: 1})
	if site < 0 {
		site, t.s.Sites = len(t.s.Sites), append(t.s.Sites, traffic.Site{File: name + ".c", Line: 1})
	}
	c := &traffic.Call{Enter: enter, Exit: exit, Function: f, Site: int32(site), Comm: traffic.None, Made: traffic.None, Root: traffic.None, Count: 1, Inside: exit - enter}
	if f.Class().Collective() || f.Class() == traffic.Managing || f.Class() == traffic.Joint {
		c.Comm = t.Comm
	}
	t.Calls = append(t.Calls, c)
	return c
}

// Last returns the latest call.
func (t *Thread) Last() *traffic.Call { return t.Calls[len(t.Calls)-1] }

var kinds = map[string]traffic.RequestKind{"Send": traffic.StandardSend, "Isend": traffic.StandardSend,
	"Ssend": traffic.SynchronousSend, "Issend": traffic.SynchronousSend, "Probe": traffic.Probe, "Iallreduce": traffic.Collective}

// Post adds a send, receive, probe or Iallreduce. A blocking one completes as it was posted, unless exit is Never.
func (t *Thread) Post(name string, enter, exit traffic.Time, peer, tag int32, size int64) traffic.RequestID {
	c := t.Call(name, enter, exit)
	t.s.ids++
	r := traffic.Request{ID: t.s.ids, Kind: kinds[name], Function: c.Function.Blocking(), Comm: t.Comm, Peer: peer, Tag: tag, Size: size}
	c.Posted, t.open[r.ID] = []traffic.Request{r}, r
	if c.Function.Class() == traffic.Blocking && exit != traffic.Never {
		t.complete(c, r.ID)
	}
	return r.ID
}

// Wait adds a wait or test that completes requests as they were posted.
func (t *Thread) Wait(name string, enter, exit traffic.Time, ids ...traffic.RequestID) *traffic.Call {
	c := t.Call(name, enter, exit)
	if exit == traffic.Never {
		c.Awaited = ids
	} else {
		t.complete(c, ids...)
	}
	return c
}

// Spin adds a run of failed tests, ten in a microsecond.
func (t *Thread) Spin(enter, exit traffic.Time, ids ...traffic.RequestID) *traffic.Call {
	c := t.Call("Test", enter, exit)
	c.Awaited, c.Count, c.Inside = ids, int64(exit-enter)/100, (exit-enter)/2
	return c
}

func (t *Thread) complete(c *traffic.Call, ids ...traffic.RequestID) {
	for _, id := range ids {
		r := t.open[id]
		c.Done = append(c.Done, traffic.Completion{ID: id, Peer: r.Peer, Tag: r.Tag, Size: r.Size})
	}
}
