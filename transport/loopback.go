package transport

import (
	"fmt"
	"sync"
	"time"
)

// A Loopback matches the requests of several processes in memory, by MPI's
// rules, and moves no data. It lets the race detector see what cgo would hide,
// and it refuses a request that is posted or completed twice.
type Loopback struct {
	mu        sync.Mutex
	epoch     time.Time
	processes [][]loopRequest
}

type loopRequest struct {
	Request
	envelope                  *envelope
	posted, matched, complete bool
	length                    int64
}

// An envelope holds the requests that may match each other, in posting order.
type envelope struct {
	sends, recvs []*loopRequest
	matched      int
}

// NewLoopback connects processes, each given by its requests, for one pass.
func NewLoopback(processes ...[]Request) *Loopback {
	l := &Loopback{epoch: time.Now().Add(-time.Second)}
	envelopes := map[[4]int32]*envelope{}
	for process, requests := range processes {
		own := make([]loopRequest, len(requests))
		for i, r := range requests {
			key := [4]int32{int32(process), r.Peer, int32(r.Comm), r.Tag}
			if r.Op == Irecv {
				key[0], key[1] = key[1], key[0]
			}
			if envelopes[key] == nil {
				envelopes[key] = &envelope{}
			}
			own[i] = loopRequest{Request: r, envelope: envelopes[key]}
			own[i].enqueue()
		}
		l.processes = append(l.processes, own)
	}
	for _, e := range envelopes { // The queues keep their room, so a post does not allocate.
		e.sends, e.recvs = e.sends[:0], e.recvs[:0]
	}
	return l
}

func (r *loopRequest) enqueue() {
	if r.Op == Irecv {
		r.envelope.recvs = append(r.envelope.recvs, r)
	} else {
		r.envelope.sends = append(r.envelope.sends, r)
	}
}

// Port returns a port of one process.
func (l *Loopback) Port(process int) Port { return &loopPort{l, l.processes[process]} }

type loopPort struct {
	*Loopback
	requests []loopRequest
}

func (p *loopPort) Now() int64 { return int64(time.Since(p.epoch)) }

func (p *loopPort) Post(id ID) (Call, error) {
	enter := p.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &p.requests[id]
	if r.posted {
		return Call{}, fmt.Errorf("request %d was posted twice", id)
	}
	r.posted = true
	r.enqueue()
	if e := r.envelope; e.matched < min(len(e.sends), len(e.recvs)) {
		send, recv := e.sends[e.matched], e.recvs[e.matched]
		send.matched, recv.matched, recv.length = true, true, send.Size
		e.matched++
	}
	return Call{enter, p.Now()}, nil
}

func (p *loopPort) Test(id ID) (Call, int64, error) {
	var length [1]int64
	call, err := p.Testsome([]ID{id}, length[:])
	return call, length[0], err
}

func (p *loopPort) Testsome(ids []ID, lengths []int64) (Call, error) {
	enter := p.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, id := range ids {
		r := &p.requests[id]
		if !r.posted || r.complete {
			return Call{}, fmt.Errorf("request %d was tested while not active", id)
		}
		lengths[i] = Pending
		if r.matched { // No send is eager, which is the worst case for deadlock.
			r.complete, lengths[i] = true, r.length
		}
	}
	return Call{enter, p.Now()}, nil
}
