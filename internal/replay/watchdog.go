//go:build linux && cgo

package replay

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

const (
	// Each tick takes a core from a poller for a moment, so they are as rare as a timeout allows.
	longestTick, ticksPerTimeout = 250 * time.Millisecond, 16
	// A beat has to reach process 0 and come back before the others' timeout, with room for a busy machine.
	beatsPerTimeout = 8
	// Starting a large job takes long even when all is well.
	startingJob, startingProcess = 5 * time.Second, 50 * time.Millisecond
)

// A watchdog is a goroutine that makes no MPI call before the end, so it keeps
// working when every other thread is stuck inside MPI.
type watchdog struct {
	Options
	net   *control.Net
	place launch.Place

	errors chan error    // from the main thread
	marked chan struct{} // closed once a failure is in the trace file
	quit   chan struct{}
	// shipped says that this process's trace file reached process 0 after a failure.
	shipped atomic.Bool

	mu      sync.Mutex // guards the rest, which the main thread hands over
	header  *tracefile.Header
	trace   *tracefile.Writer // nil until the folder exists
	dir     string
	entries []tracefile.Entry
	// neighbours are the other processes of this host, and alive the lock that they look at.
	neighbours []int
	alive      *os.File
	pass       *tracefile.Pass
	engine     *engine.Engine
	world      *mpi.World
	phase      phase
}

// A phase is timed in the watchdog's own ticks, so the time for which a whole
// job was suspended does not count.
type phase struct {
	// blocking phases are single MPI calls, which show no progress however well they go.
	blocking             bool
	age, idle, sinceBeat time.Duration
	owesBeat             bool
	progress, heard      int64
	calls                [tracefile.MaxThreads]struct {
		seen  int64
		stuck time.Duration
	}
}

func watch(o Options, net *control.Net) *watchdog {
	d := &watchdog{Options: o, net: net, header: &tracefile.Header{}, errors: make(chan error, 1),
		marked: make(chan struct{}), quit: make(chan struct{})}
	d.place, _ = launch.Current()
	net.Life = &d.header.Control
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(EndSignals(), unix.SIGUSR1)...)
	go d.run(signals)
	return d
}

func (d *watchdog) stop() { close(d.quit) }

func (d *watchdog) with(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *watchdog) enter(name string)         { d.begin(name, false) }
func (d *watchdog) enterBlocking(name string) { d.begin(name, true) }

func (d *watchdog) begin(name string, blocking bool) {
	d.with(func() {
		if d.header.State == tracefile.Running || d.header.State == tracefile.Finished {
			tracefile.SetText(d.header.Phase[:], name)
		}
		d.phase = phase{blocking: blocking}
	})
}

func (d *watchdog) joined(w *mpi.World) {
	d.with(func() { d.world, d.place = w, launch.Place{Rank: w.Rank, Size: w.Size} })
}
func (d *watchdog) drive(e *engine.Engine)    { d.with(func() { d.engine = e }) }
func (d *watchdog) setPass(p *tracefile.Pass) { d.with(func() { d.pass = p }) }

// keep moves the watchdog's notes into the trace file, and returns the control thread's place there.
func (d *watchdog) keep(dir string, w *tracefile.Writer, entries []tracefile.Entry, hosts []string) *tracefile.Thread {
	d.with(func() {
		d.alive = lock(dir, d.place.Rank, unix.LOCK_EX|unix.LOCK_NB)
		for process, name := range hosts {
			if d.alive != nil && process != d.place.Rank && name == hosts[d.place.Rank] {
				d.neighbours = append(d.neighbours, process)
			}
		}
		w.Phase = d.header.Phase
		d.dir, d.trace, d.header, d.entries = dir, w, w.Header, entries
	})
	return &w.Control
}

func (d *watchdog) run(signals chan os.Signal) {
	defer signal.Stop(signals)
	tick := min(longestTick, d.Timeout/ticksPerTimeout)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-d.quit:
			return
		case err := <-d.errors:
			d.giveUp(tracefile.Failed, err, signals)
		case s := <-signals:
			if s == unix.SIGUSR1 {
				d.with(d.listPending)
			} else {
				d.interrupted(s)
			}
		case <-ticker.C:
			var hang error
			if d.with(func() { hang = d.look(tick) }); hang != nil {
				d.giveUp(tracefile.Hung, hang, signals)
			}
		}
	}
}

// look runs at each tick, and returns an error if the process has hung.
func (d *watchdog) look(tick time.Duration) error {
	ph, now := &d.phase, mpi.Now()
	d.header.Seen = now
	ph.age, ph.idle, ph.sinceBeat = ph.age+tick, ph.idle+tick, ph.sinceBeat+tick

	progress, waiting, stuck := d.survey(now, tick)
	heard := d.net.Heard()
	if progress != ph.progress || waiting || heard != ph.heard && d.place.Rank == 0 {
		ph.owesBeat = true
	}
	if progress != ph.progress || waiting || heard != ph.heard {
		ph.idle = 0
	}
	ph.progress, ph.heard = progress, heard
	d.beat()
	d.showProgress(tick)

	limit := d.Timeout
	if ph.blocking {
		limit += startingJob + time.Duration(d.place.Size)*startingProcess
	}
	if ph.idle < limit && stuck < limit {
		return nil
	}
	if stuck >= d.Timeout/2 {
		d.header.Stuck = int64(stuck)
	}
	return fmt.Errorf("process %d made no progress for %v in %s", d.place.Rank, limit, tracefile.Text(d.header.Phase[:]))
}

// survey sums the threads' progress, and finds whether one is waiting for the
// log's own schedule, and the longest that one has been inside a single call.
func (d *watchdog) survey(now int64, tick time.Duration) (progress int64, waiting bool, stuck time.Duration) {
	for i := range d.header.Threads {
		t, call := &d.header.Threads[i], &d.phase.calls[i]
		if due := atomic.LoadInt64(&t.NextDue); due > now && due != transport.Never {
			waiting = true
		}
		if seen := atomic.LoadInt64(&t.Seen); seen != call.seen || atomic.LoadInt64(&t.Inside) == 0 {
			call.seen, call.stuck = seen, 0
		} else {
			call.stuck += tick
		}
		stuck = max(stuck, call.stuck)
	}
	return d.header.Progress(), waiting, stuck
}

// beat has the main thread trade signs of life, once a phase is long enough to need them.
func (d *watchdog) beat() {
	ph, period := &d.phase, d.Timeout/beatsPerTimeout
	if ph.age < period || ph.blocking {
		return
	}
	send := ph.owesBeat && ph.sinceBeat >= period
	if send {
		ph.owesBeat, ph.sinceBeat = false, 0
	}
	if d.net.Listen(send); d.engine != nil {
		d.engine.Nudge()
	}
}
