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
		if a.Function == iprobe {
			t.await(func() bool { return t.call(&a.Call, a.Site) })
		}
		for _, slot := range a.Give.Items(t.script.Lists) {
			t.await(func() bool { return t.test(slot, a.Site) })
		}
	case Defer:
		t.tidy(a.Site)
		for _, slot := range a.Give.Items(t.script.Lists) {
			if !t.test(slot, a.Site) {
				t.deferred = append(t.deferred, slot)
			}
		}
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
		if succeeded && a.Function == iprobe { // Each further probe would be a record of its own.
			t.compute(began, int64(a.For))
		}
		t.giveWay()
	}
}

func (t *thread) await(succeeds func() bool) {
	for began := int64(0); !succeeds() && !t.tired(&began); {
		t.giveWay()
	}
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
		t.await(func() bool { return t.test(slot, traffic.None) })
	}
	if t.deferred = t.deferred[:0]; t.err != nil {
		failed(t.err)
	}
}
