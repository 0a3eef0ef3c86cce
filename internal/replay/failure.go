//go:build linux && cgo

package replay

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// The pauses of a process that is ending the job.
const (
	othersMark     = 50 * time.Millisecond   // MPICH kills the others as soon as one is gone, and they had the same signal.
	othersShowLife = 300 * time.Millisecond  // more than the longest tick of their watchdogs
	turn           = 1500 * time.Millisecond // for process 0 to claim the report, or for MPI_Abort to work
	longReport     = time.Minute             // for the one that reports to analyse a large result
)

// must ends the job if one process alone has met an error.
func (p *process) must(err error) {
	if err != nil {
		p.rescue(err)
	}
}

// rescue is the main thread's part once the job has to end: it passes on an
// error, if it has one, and tries to bring the trace files together. The watchdog
// ends the process whether or not that works.
func (p *process) rescue(err error) {
	if err != nil {
		p.dog.errors <- err
	}
	<-p.dog.marked
	p.net.Rescue = func(err error) {
		if err != nil {
			select {}
		}
	}
	if p.trace != nil && p.trace.State == tracefile.Hung && p.collect() == nil {
		p.dog.shipped.Store(slices.Contains(p.apart, p.net.Rank))
	}
	select {}
}

// mark stops the engine, and puts into the trace file how the process ended.
func (d *watchdog) mark(state tracefile.State, reason string) (dir string, err error) {
	d.with(func() {
		if d.engine != nil {
			d.engine.Stop()
		}
		if d.header.State != tracefile.Finished || state != tracefile.Interrupted { // Whole records stay whole.
			d.header.Seen, d.header.State = mpi.Now(), state
			tracefile.SetText(d.header.Error[:], reason)
		}
		if dir = d.dir; d.trace != nil {
			err = d.trace.Sync()
		}
	})
	return dir, err
}

// interrupted does little, because SIGKILL may follow within 250 ms.
func (d *watchdog) interrupted(s os.Signal) {
	name := unix.SignalName(s.(unix.Signal))
	dir, err := d.mark(tracefile.Interrupted, name)
	if d.place.Rank == 0 || err != nil {
		reason := fmt.Errorf("ended by %s", name)
		if dir != "" {
			reason = fmt.Errorf("ended by %s; 'mpistalls analyze %s' shows what was recorded", name, dir)
		}
		d.Report("", errors.Join(reason, err))
	}
	time.Sleep(othersMark)
	d.Exit()
}

// giveUp waits for the other processes to save their records too. Then one of
// them reports, and ends the job.
func (d *watchdog) giveUp(state tracefile.State, reason error, signals <-chan os.Signal) {
	var failure result.Failure
	if d.with(func() { failure.Silent = d.deadNeighbours() }); state == tracefile.Hung && failure.Silent != nil {
		state, reason = tracefile.Interrupted, fmt.Errorf("process %d has died", failure.Silent[0])
	}
	dir, err := d.mark(state, reason.Error())
	close(d.marked)
	d.net.Abandon()
	go func() { // The launcher is ending the job, and the trace file already says why.
		for s := range signals {
			if s != unix.SIGUSR1 {
				d.Exit()
			}
		}
	}()

	if dir != "" && state == tracefile.Hung {
		failure.Silent = d.awaitOthers(dir)
	}
	if dir != "" && state == tracefile.Failed { // A peer that shows no life after the error is taken for its cause.
		time.Sleep(othersShowLife)
	}
	if d.place.Rank != 0 && state == tracefile.Hung { // Process 0 reports if it can.
		time.Sleep(turn)
	}
	if d.shipped.Load() || dir != "" && !failure.Claim(dir) {
		time.Sleep(longReport)
	}
	d.Report(dir, errors.Join(reason, err))
	if d.world != nil {
		launch.Drain()
		go d.world.Abort(FailedExit)
		time.Sleep(turn)
	}
	d.Exit()
}
