//go:build linux && cgo

package inorder

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/traffic"
)

func (t *thread) act(a *Action) {
	switch a.Kind {
	case Make:
		if t.busy != nil {
			defer t.own(a)()
		}
		t.call(&a.Call, a.Site)
	case Stamp:
		t.stamps = append(t.stamps, now())
	case Sweep:
		t.sweep(a)
	case Await:
		t.testEach(a, t.tired)
	case Defer:
		t.tidy(a.Site)
		end := now() + int64(a.For)
		t.testEach(a, func() bool { return a.For == 0 || now() > end })
	case Nothing:
	}
}

// own keeps other threads' tests off the requests of a call, until its result is called.
func (t *thread) own(a *Action) (release func()) {
	var slots []int32
	if a.Function == waitall {
		slots = a.Give.Items(t.script.Lists)
	} else if a.Function == wait || a.Function.Blocking() != a.Function {
		slots = []int32{a.Request}
	}
	for _, slot := range slots {
		for !t.busy[slot].CompareAndSwap(false, true) {
			host.Yield()
		}
	}
	return func() {
		for _, slot := range slots {
			t.busy[slot].Store(false)
		}
	}
}

// test reports whether a request is complete.
func (t *thread) test(slot, site int32) bool {
	if t.busy != nil {
		if !t.busy[slot].CompareAndSwap(false, true) {
			return false
		}
		defer t.busy[slot].Store(false)
	}
	return !t.Open(slot) || t.call(&mpi.Call{Function: test, Request: slot}, site)
}

func (t *thread) sweep(a *Action) {
	var began int64
	if a.For > 0 {
		began = now()
	}
	for {
		succeeded := a.Function == iprobe && t.call(&a.Call, a.Site)
		for _, slot := range a.Give.Items(t.script.Lists) {
			succeeded = t.test(slot, a.Site) || succeeded
		}
		if a.For == 0 || t.err != nil || now()-began >= int64(a.For) || succeeded && a.For == traffic.Never {
			return
		}
		// Each further probe that succeeds would be a record of its own.
		for t.giveWay(); succeeded && a.Function == iprobe && now()-began < int64(a.For); {
			t.giveWay()
		}
	}
}

// testEach goes through an Await or a Defer.
func (t *thread) testEach(a *Action, enough func() bool) {
	for t.began = 0; a.Function == iprobe && !t.call(&a.Call, a.Site) && !enough(); {
		t.giveWay()
	}
	for _, slot := range a.Give.Items(t.script.Lists) {
		if !t.await(slot, a.Site, enough) && a.Kind == Defer {
			t.deferred = append(t.deferred, slot)
		}
	}
}

func (t *thread) await(slot, site int32, enough func() bool) bool {
	for t.began = 0; !t.test(slot, site); t.giveWay() {
		if enough() {
			return false
		}
	}
	return true
}

func (t *thread) giveWay() {
	if t.Crowded {
		host.Yield()
	}
}

// tidy completes the oldest deferred requests, as far as they have finished.
func (t *thread) tidy(site int32) {
	if n := slices.IndexFunc(t.deferred, func(slot int32) bool { return !t.test(slot, site) }); n >= 0 {
		t.deferred = t.deferred[n:]
	} else {
		t.deferred = t.deferred[len(t.deferred):]
	}
}

// drain completes the rest of them.
func (t *thread) drain(failed func(error)) {
	for _, slot := range t.deferred {
		t.await(slot, traffic.None, t.tired)
	}
	if t.deferred = t.deferred[:0]; t.err != nil {
		failed(t.err)
	}
}
