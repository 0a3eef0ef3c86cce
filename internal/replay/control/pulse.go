//go:build linux && cgo

package control

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
)

// A process that waits cannot tell a hang from a long wait for others that are
// getting on. So in a long phase, a process that makes progress sends a beat to
// process 0, which passes it on to all.

// Listen asks for the next Pulse to take in beats and, if beat is set, to send
// one. Any goroutine may call it.
func (n *Net) Listen(beat bool) {
	if beat {
		n.beat.Store(true)
	}
	n.listen.Store(true)
}

// Heard counts the beats that have arrived. Any goroutine may call it.
func (n *Net) Heard() int64 { return n.heard.Load() }

// Pulse does what Listen and Abandon asked for. Otherwise it makes no MPI call.
func (n *Net) Pulse() {
	if n.abandoned.Load() && n.abandoned.Swap(false) {
		n.Rescue(nil)
	}
	if !n.listen.Load() || !n.listen.Swap(false) {
		return
	}
	n.drain()
	if !n.beat.Swap(false) {
		return
	}
	if n.Rank != 0 {
		n.must(n.comm.Send(nil, 0, tagBeat))
		return
	}
	for peer := 1; peer < n.Size; peer++ {
		n.must(n.comm.Send(nil, peer, tagBeat))
	}
}

func (n *Net) drain() {
	for {
		source, length, err := n.comm.Probe(mpi.AnySource, tagBeat)
		if n.must(err); length < 0 {
			return
		}
		n.must(n.comm.Recv(nil, source, tagBeat))
		n.heard.Add(1)
	}
}

// Close leaves no beat unreceived. Nothing may call Listen from here on.
func (n *Net) Close() {
	n.listen.Store(false)
	n.GuardFinalize()
	n.drain()
}

// GuardFinalize must come before MPI_Finalize, on every process. MPICH 4.0 over UCX's TCP hangs there if
// one process arrives while another is still in an earlier call: the first has its goodbye
// answered, and then answers none. So all will leave MPI alone until the last is out.
func (n *Net) GuardFinalize() {
	own, _ := os.Hostname()
	remote := slices.ContainsFunc(Gather(n, own), func(name string) bool { return name != own })
	if Broadcast(n, remote || strings.Contains(os.Getenv("UCX_TLS"), "tcp")) && n.family != mpi.OpenMPI {
		n.must(n.linger())
	}
}

// While runs work that needs no MPI on another goroutine, and counts the time as
// progress. Until it returns, it runs each function that work passes to call.
func (n *Net) While(work func(call func(func()))) {
	calls := make(chan func())
	go func() {
		defer close(calls)
		done := make(chan struct{})
		work(func(f func()) {
			calls <- func() { f(); done <- struct{}{} }
			<-done
		})
	}()
	const showLife = 20 * time.Millisecond // well within the shortest timeout
	ticker := time.NewTicker(showLife)
	defer ticker.Stop()
	for {
		select {
		case f, more := <-calls:
			if !more {
				return
			}
			f()
		case <-ticker.C:
			n.Life.Progress++
			n.Pulse()
		}
	}
}

// Busy is While for work that makes no calls.
func (n *Net) Busy(work func()) { n.While(func(func(func())) { work() }) }
