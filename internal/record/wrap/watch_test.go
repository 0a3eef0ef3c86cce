package wrap

import (
	"slices"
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
				return map[string]usage{"main": {now, now * c.queued / 100}, "other": {ran: now * c.otherThread / 100}}
			})
		}
		if want := map[bool]T{true: 8 * gap}[c.stuck]; stuck != want {
			t.Errorf("%s: stuck for %v, want %v", name, time.Duration(stuck), time.Duration(want))
		}
	}
}

func TestOnlyTransportsInUseAreListed(t *testing.T) {
	library, transport := loaded(`7f00-7f01 r-xp 0 fe:00 1 /opt/my mpi/lib/libmpi_mpifh.so.40
7f00-7f01 r-xp 0 fe:00 1 /opt/my mpi/lib/libmpi.so.40.30.4
7f00-7f01 r-xp 0 fe:00 1 /usr/lib/libucp.so.0
7f00-7f01 r-xp 0 fe:00 1 /opt/lib/mca_pml_ob1.so
7f01-7f02 r--p 0 fe:00 1 /opt/lib/mca_pml_ob1.so
7f00-7f01 r-xp 0 fe:00 1 /opt/lib/mca_btl_tcp.so
7f00-7f01 r-xp 0 fe:00 1 /opt/lib/mca_btl_self.so
7f00-7f01 rw-p 0 00:00 0 [heap]
`)
	if library != "/opt/my mpi/lib/libmpi.so.40.30.4" || !slices.Equal(transport, []string{"btl/tcp", "pml/ob1"}) {
		t.Errorf("got %q and %q", library, transport)
	}
}
