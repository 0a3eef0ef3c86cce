//go:build linux && cgo

package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

const (
	progressEvery = 2 * time.Second
	// Between passes the clocks are compared again after this long, so drift cannot skew a start.
	resyncEvery = 5 * time.Second
)

// runPasses reports whether a payload was wrong.
func (p *process) runPasses() (corrupt bool) {
	p.dog.enter("the filling of the buffers")
	ports, err := p.world.NewTraffic(p.plan.Requests, p.comms, p.arena.Buffer)
	p.must(err)
	if limit := p.manifest.Setup.MPI.Limit(); p.Engine.Window > 0 && limit.Requests > 0 {
		// A window on sends does not bound the receives.
		const usableTenths = 9 // The rest is room for MPI's own requests.
		p.Engine.MaxPending = limit.Requests / 10 * usableTenths
	}
	var e *engine.Engine
	p.net.Busy(func() {
		e = engine.New(p.Engine, p.plan)
		p.fill()
	})
	p.dog.drive(e)
	queues := p.watchQueues()
	collector := pauseCollector()
	defer collector.resume()

	told := time.Now()
	for n := 0; n < p.Warmup+p.Repeat && !corrupt; n++ {
		name := fmt.Sprintf("timed pass %d of %d", n-p.Warmup+1, p.Repeat)
		if n < p.Warmup {
			name = fmt.Sprintf("warm-up pass %d of %d", n+1, p.Warmup)
		}
		if p.net.Rank == 0 && p.Progress != nil && time.Since(told) > progressEvery {
			fmt.Fprintf(p.Progress, "mpistalls: starting %s\n", name)
			told = time.Now()
		}
		p.dog.enter(name)
		p.dog.setPass(nil)
		pass, err := p.trace.NextPass(n < p.Warmup)
		p.must(err)
		p.dog.setPass(pass)
		collector.tidy()

		p.must(p.explain(e.Run(ports, pass, p.trace.Threads[:], p.hooks(pass, queues))))
		if pass.Finished == 0 {
			p.rescue(nil)
		}
		p.net.Barrier() // Checking must not take cycles from a process that is still timed.
		p.net.Busy(func() {
			err = p.trace.Save() // Checking may take seconds.
			p.check(pass)
		})
		p.must(err)
		news := p.confer(pass)
		if corrupt = news.Corrupt; news.Resync {
			p.must(p.syncClocks())
		}
	}
	return corrupt
}

// passNews is what all processes must know after a pass.
type passNews struct{ Corrupt, Resync bool }

func (p *process) confer(pass *tracefile.Pass) passNews {
	corrupt := slices.Contains(control.Gather(p.net, pass.Corrupted > 0), true)
	return control.Broadcast(p.net, passNews{Corrupt: corrupt, Resync: time.Since(p.synced) > resyncEvery})
}

func (p *process) watchQueues() *mpi.Queues {
	if !p.WatchQueues {
		return nil
	}
	p.dog.enterBlocking("MPI_T_init_thread")
	var used []mpi.Comm
	for subtype, comm := range p.comms {
		if p.totals.Used[subtype] {
			used = append(used, comm)
		}
	}
	queues := p.world.WatchQueues(used)
	if queues == nil {
		p.note("This MPI does not tell the lengths of its match queues through MPI_T.")
	}
	return queues
}

func (p *process) hooks(pass *tracefile.Pass, queues *mpi.Queues) engine.Hooks {
	hooks := engine.Hooks{Start: p.start, Chore: p.net.Pulse}
	if queues != nil {
		hooks.Sample = func() {
			posted, unexpected := queues.Longest()
			pass.Raise(tracefile.PeakPostedQueue, posted)
			pass.Raise(tracefile.PeakUnexpectedQueue, unexpected)
		}
	}
	return hooks
}

// start agrees on an instant a little ahead, and returns it on this process's clock.
func (p *process) start() (int64, error) {
	start := p.net.Announce(func() []byte { return binary.LittleEndian.AppendUint64(nil, uint64(mpi.Now()+p.lead)) })
	clocks := p.manifest.Clocks[len(p.manifest.Clocks)-1]
	return int64(binary.LittleEndian.Uint64(start)) + clocks.Offsets[p.net.Rank].Ahead, nil
}

// fill touches every buffer, so that no page fault falls into a pass.
func (p *process) fill() {
	for id, r := range p.plan.Requests {
		switch buffer := p.arena.Buffer(transport.ID(id)); {
		case p.ReuseBuffers:
			return
		case r.Op == transport.Irecv:
			p.seeds[id].Poison(buffer)
		default:
			p.seeds[id].Fill(buffer)
		}
	}
	p.arena.Settle()
}

// check compares the length and every byte of each received message, and readies its buffer for the next pass.
func (p *process) check(pass *tracefile.Pass) {
	for id, r := range p.plan.Requests {
		if r.Op != transport.Irecv {
			continue
		}
		length, offset := pass.Records[id].Length, int64(-1)
		if buffer := p.arena.Buffer(transport.ID(id)); !p.ReuseBuffers {
			offset = p.seeds[id].Check(buffer)
			p.seeds[id].Poison(buffer)
		}
		if length != r.Size && offset < 0 {
			offset = min(length, r.Size)
		}
		if offset < 0 {
			continue
		}
		if pass.Corrupted < int64(len(pass.Corruptions)) {
			pass.Corruptions[pass.Corrupted] = tracefile.Corruption{Request: int64(id), Offset: offset, Length: length}
		}
		pass.Corrupted++
	}
}

// explain adds to an MPI error the request that it was about.
func (p *process) explain(err error) error {
	failed, ok := errors.AsType[*mpi.Error](err)
	if !ok || failed.Request < 0 {
		return err
	}
	e := p.entries[failed.Request]
	return fmt.Errorf("%s of rank %d with peer %d (subtype %q, tag %d, %d bytes) failed: %s",
		failed.Call, e.Rank, e.Peer, p.manifest.Subtypes[e.Subtype], e.Tag, e.Size, failed.Text)
}

// A collector keeps Go's garbage collector out of the passes, and runs it between them.
type collector struct {
	percent int
	limit   int64
	heap    uint64 // after the last collection
}

func pauseCollector() *collector {
	return &collector{percent: debug.SetGCPercent(-1), limit: debug.SetMemoryLimit(math.MaxInt64)}
}

func (c *collector) tidy() {
	const slack = 4 << 20 // Less garbage is left, since a collection takes longer than a short pass.
	var m runtime.MemStats
	if runtime.ReadMemStats(&m); m.HeapAlloc > c.heap+slack {
		runtime.GC()
		runtime.ReadMemStats(&m)
		c.heap = m.HeapAlloc
	}
}

func (c *collector) resume() {
	debug.SetGCPercent(c.percent)
	debug.SetMemoryLimit(c.limit)
}
