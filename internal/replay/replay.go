//go:build linux && cgo

package replay

import (
	"crypto/rand"
	"runtime"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/replay/payload"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

// A process belongs to the thread that initialised MPI. The watchdog shares
// only what it has been handed.
type process struct {
	Options
	world *mpi.World
	net   *control.Net
	dog   *watchdog

	here     host.Info
	clocks   []string // by process
	manifest result.Manifest
	share
	comms     []mpi.Comm // by subtype
	arena     *payload.Arena
	trace     *tracefile.Writer
	stopGuard func()
	// apart lists the processes whose folder process 0 cannot see.
	apart []int
	// lead is how long before a pass its start is announced.
	lead   int64
	synced time.Time
}

// Run takes part in a replay, once in the life of a process. An error that the
// processes agree on is returned by the leader only. If the job has to be
// ended, Run does not return.
func Run(o Options) (Outcome, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p := &process{Options: o, net: &control.Net{}, stopGuard: func() {}}
	defer func() { p.stopGuard() }()
	p.net.Rescue = p.rescue
	p.dog = watch(o, p.net)
	defer p.dog.stop()
	if err := p.join(); err != nil {
		return Outcome{Leader: true}, err
	}

	out, err := p.replay()
	p.dog.enterBlocking("MPI_Finalize")
	p.net.Close()
	if err := p.world.Finalize(); err != nil {
		p.rescue(err)
	}
	if out.Leader = p.net.Rank == 0; !out.Leader {
		return out, nil
	}
	return out, err
}

func (p *process) replay() (Outcome, error) {
	// Each stage ends with an error that all processes share, or with none.
	for _, stage := range []struct {
		name string
		run  func() error
	}{
		{"the introductions", p.introduce},
		{"the reading of the log", p.makePlan},
		{"the checks of the plan", p.checkMemory},
		{"the making of communicators", p.makeCommunicators},
		{"the making of the result folder", p.makeFolder},
		{"the calibration", p.calibrate},
	} {
		p.dog.enter(stage.name)
		if err := stage.run(); err != nil {
			return Outcome{}, err
		}
	}
	corrupt := p.runPasses()
	p.arena.Release() // The summary needs the room.
	p.dog.enter("the collection of the records")
	p.finish()
	return Outcome{Dir: p.Dir, Corrupt: corrupt, Messages: p.manifest.Setup.Messages, Requests: int64(len(p.plan.Requests))}, nil
}

// introduce tells every process where all of them run, and settles the threads.
func (p *process) introduce() error {
	type introductions struct {
		Setup  traffic.Setup
		Clocks []string
		Dir    string
	}
	p.here = host.Inspect()
	all := control.Gather(p.net, p.here)
	var told introductions
	var err error
	if p.net.Rank == 0 {
		told = introductions{Setup: p.describe(all), Dir: p.Dir}
		for _, info := range all {
			told.Clocks = append(told.Clocks, info.Clock)
		}
		p.noteBinding(all)
		err = result.CheckFree(p.Dir)
	}
	told = control.Broadcast(p.net, told)
	p.manifest.Setup, p.clocks, p.Dir = told.Setup, told.Clocks, told.Dir

	own := told.Setup.Processes[p.net.Rank]
	p.Engine.Process, p.Engine.OwnThreads = p.net.Rank, own.Threads > 1
	p.Engine.Crowded = own.Crowded()
	p.net.Crowded = own.Cores < 1
	runtime.GOMAXPROCS(own.Threads + 2) // The watchdog must never take a poller's place.
	return p.net.Agree(err)
}

// newLaunch returns a name that no other launch has.
func newLaunch() string { return rand.Text()[:len(tracefile.Header{}.Launch)] }
