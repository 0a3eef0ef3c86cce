// Package poll tests pending requests and records their completions.
//
// A poller tests a bounded slice of a [Queue] and then looks up. A sweep over
// every pending request would hold up an injector that shares its core, and
// would hide when each request completed.
package poll

import (
	"sync/atomic"

	"github.com/mpistalls/mpistalls/transport"
)

// Mode is the MPI call that a poller makes. The two are different experiments:
// Open MPI drives progress in each Test that fails, but once in a Testsome.
type Mode string

// The modes.
const (
	Test     Mode = "test"     // one call per request, as in SWIFT
	Testsome Mode = "testsome" // one call per slice
)

// testSlice is the most requests that one sweep tests one by one.
const testSlice = 32

// A Poller belongs to one goroutine.
type Poller struct {
	Port    transport.Port
	Records []transport.Record // indexed by ID
	Mode    Mode
	// FirstOnly ends a sweep of Tests at its first success, as a SWIFT worker does.
	FirstOnly bool

	ids     [transport.MaxBatch]transport.ID
	lengths [transport.MaxBatch]int64
}

// Sweep tests a slice from the front of q, puts the unfinished requests at the
// back, and returns the number that completed. Once the clock has passed until,
// it stops at the first test that fails. It does not allocate.
func (p *Poller) Sweep(q *Queue, until int64) (completed int, err error) {
	if p.Mode == Testsome {
		return p.testTogether(q)
	}
	return p.testEach(q, until)
}

func (p *Poller) testEach(q *Queue, until int64) (completed int, err error) {
	untested := p.ids[:q.take(p.ids[:testSlice])]
	failed := untested[:0]
	for len(untested) > 0 {
		id := untested[0]
		call, length, err := p.Port.Test(id)
		if err != nil {
			return completed, err
		}
		untested = untested[1:]
		if p.record(id, call, length) {
			if completed++; p.FirstOnly {
				break
			}
		} else if failed = append(failed, id); call.Return >= until {
			break
		}
	}
	q.restore(untested, failed)
	return completed, nil
}

func (p *Poller) testTogether(q *Queue) (completed int, err error) {
	ids := p.ids[:q.take(p.ids[:])]
	if len(ids) == 0 {
		return 0, nil
	}
	call, err := p.Port.Testsome(ids, p.lengths[:len(ids)])
	if err != nil {
		return 0, err
	}
	failed := ids[:0]
	for i, id := range ids {
		if !p.record(id, call, p.lengths[i]) {
			failed = append(failed, id)
		}
	}
	q.restore(nil, failed)
	return len(ids) - len(failed), nil
}

// record notes the outcome of a test, and reports whether the request completed.
func (p *Poller) record(id transport.ID, call transport.Call, length int64) bool {
	r := &p.Records[id]
	r.Tests++
	if length == transport.Pending {
		r.Missed = call.Return
		return false
	}
	r.Tested, r.Length = call.Enter, length
	atomic.StoreInt64(&r.Done, call.Return)
	return true
}
