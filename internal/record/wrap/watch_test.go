package wrap

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestWhatCountsAsStuck(t *testing.T) {
	type T = traffic.Time
	inCall := func(T) probe.Status { return probe.Status{Inside: true, Last: 5, Moved: 4} }
	for name, c := range map[string]struct {
		thread      func(now T) probe.Status
		otherThread T // percent of a core
		queued      T // percent of the time
		held        bool
		gap         time.Duration
		stuck       bool
	}{
		"inside one call":           {thread: inCall, stuck: true},
		"beside a helper thread":    {thread: inCall, otherThread: 1, stuck: true},
		"spinning on tests":         {thread: func(now T) probe.Status { return probe.Status{Last: now, Moved: 4, Worked: now / 50} }, stuck: true},
		"spinning on a shared core": {thread: func(now T) probe.Status { return probe.Status{Last: now, Moved: 4, Worked: now / 3, Spins: 5000} }, queued: 50, stuck: true},
		"working on a shared core":  {thread: func(now T) probe.Status { return probe.Status{Last: now, Moved: 4, Worked: now / 3, Spins: 1} }, queued: 50},
		"working between sweeps":    {thread: func(now T) probe.Status { return probe.Status{Last: now, Moved: 4, Worked: now / 3, Spins: 5000} }},
		"in one call after another": {thread: func(now T) probe.Status { return probe.Status{Inside: true, Last: now, Moved: now} }},
		"outside MPI":               {thread: func(T) probe.Status { return probe.Status{Last: 5, Moved: 5} }},
		"working between tests":     {thread: func(now T) probe.Status { return probe.Status{Last: now, Moved: 4, Worked: now * 9 / 10} }},
		"beside a computing thread": {thread: inCall, otherThread: 50},
		"in a debugger":             {thread: inCall, held: true},
		"suspended with its keeper": {thread: inCall, gap: time.Minute},
	} {
		var w watch
		var stuck T
		gap := T(max(c.gap, time.Second))
		for now := gap; now <= 10*gap; now += gap {
			stuck = w.stuck(now, map[int]probe.Status{0: c.thread(now)}, c.held, func() map[string]usage {
				return map[string]usage{"main": {ran: now, queued: now * c.queued / 100}, "other": {ran: now * c.otherThread / 100}}
			})
		}
		if want := map[bool]T{true: 8 * gap}[c.stuck]; stuck != want {
			t.Errorf("%s: stuck for %v, want %v", name, time.Duration(stuck), time.Duration(want))
		}
	}
}

func TestARankThatSleepsBetweenTests(t *testing.T) {
	const look, end = traffic.Time(200 * time.Millisecond), traffic.Time(10 * time.Second)
	for name, c := range map[string]struct {
		period, until traffic.Time // of its tests
		ran           traffic.Time // percent of a core
		onTimer       bool
		stuck         bool
	}{
		"briefly":                  {look / 200, end, 1, true, true},
		"for longer than a look":   {5 * look, end, 0, true, true},
		"and computes":             {look / 200, end, 30, true, false},
		"on a file or device":      {look / 200, end, 1, false, false},
		"and then makes no others": {look / 200, end / 2, 0, true, false},
	} {
		var w watch
		var stuck traffic.Time
		for now := 5 * look; now <= end; now += look {
			last := min(now, c.until) / c.period * c.period
			stuck = w.stuck(now, map[int]probe.Status{0: {Last: last, Moved: 4, Worked: last, Spins: 1}}, false, func() map[string]usage {
				return map[string]usage{"main": {ran: now * c.ran / 100, napping: c.onTimer}}
			})
		}
		if c.stuck && stuck < end*8/10 || !c.stuck && stuck != 0 {
			t.Errorf("%s: stuck for %v", name, time.Duration(stuck))
		}
	}
}

func TestALookOutOfTurnKeepsASpinStuck(t *testing.T) {
	const second = traffic.Time(time.Second)
	var w watch
	var stuck traffic.Time
	for _, now := range []traffic.Time{second, 2 * second, 3 * second, 3*second + 1000} {
		stuck = w.stuck(now, map[int]probe.Status{0: {Last: now / second * second, Moved: 4}}, false, func() map[string]usage { return map[string]usage{} })
	}
	if stuck != second {
		t.Errorf("stuck for %v", time.Duration(stuck))
	}
}

func TestTheTransportInUse(t *testing.T) {
	for want, mapped := range map[string]string{
		"ob1, shared memory, TCP between hosts": "libucp.so.0 mca_pml_ob1.so mca_btl_tcp.so vader_segment.1",
		"ob1, TCP, TCP between hosts":           "libfabric.so.1 mca_pml_ob1.so mca_btl_tcp.so mca_btl_self.so",
		"ucx, shared memory":                    "libfabric.so.1 libucp.so.0 ucx_shm_posix_1",
		"ofi, Slingshot between hosts":          "libfabric.so.1 ../../dev/cxi0",
		"":                                      "libc.so.6",
	} {
		maps := "7f00-7f01 rw-p 0 00:00 0 [heap]\n"
		for name := range strings.FieldsSeq("libmpi_mpifh.so.40 libmpi.so.40 " + mapped) {
			maps += "7f00-7f01 r-xp 0 fe:00 1 " + path.Join("/my mpi/lib", name) + "\n"
		}
		var s traffic.Setup
		if s.MPI.Path, s.MPI.Transport, s.Wire = loaded(maps); s.Carrier() != want || s.MPI.Path != "/my mpi/lib/libmpi.so.40" {
			t.Errorf("got %q of %s, want %q", s.Carrier(), s.MPI.Path, want)
		}
	}
}
