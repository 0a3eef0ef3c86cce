package wrap

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/peers"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A keeper records the MPI processes below one wrapper. As a rule there is one.
type keeper struct {
	plan
	place    launch.Place
	launched bool
	stderr   io.Writer
	spool    *record.Spool
	company  *company
	began    time.Time
	// usualPause is the time between looks. Each may take the core from a rank for a moment.
	usualPause time.Duration

	processes []*process
	spools    map[string]bool // of those processes
	runs      map[int]int     // how many processes each number has had
	said      map[string]bool
}

// An exit is the end of the wrapper's program.
type exit struct {
	status *syscall.WaitStatus // nil if the wrapper was killed
	at     traffic.Time        // on the machine's clock
}

// Keep is the keeper's process. The pipes lead to its wrapper. It calls reportHang on one rank of a job that hangs.
func Keep(in io.Reader, out, stderr io.Writer, reportHang func(dir string)) error {
	// Slurm signals every process of a step, and then kills them all.
	warned := make(chan os.Signal, 1)
	signal.Notify(warned, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGPIPE)
	k := &keeper{stderr: stderr, spools: map[string]bool{}, runs: map[int]int{}, said: map[string]bool{}}
	k.place, k.launched = launch.Current()
	from, to := json.NewDecoder(in), json.NewEncoder(out)
	if err := from.Decode(&k.plan); err != nil {
		return fmt.Errorf("this command is a part of record, and takes its orders from it: %w", err)
	}
	record.Recover("")
	env, err := k.prepare()
	if k.spool != nil {
		defer k.spool.Remove()
	}
	if err != nil {
		k.giveUp("the program runs unrecorded", err.Error())
		return to.Encode(word{})
	}
	defer k.company.leave()
	_ = to.Encode(word{Env: env}) // If the wrapper has gone, the next read says so.
	record.WarmUp()

	ended := make(chan exit, 1)
	go func() {
		var e exit
		_ = from.Decode(&e.status)
		e.at = machineTime()
		k.spool.Closing()
		ended <- e
	}()
	for {
		select {
		case e := <-ended:
			_ = to.Encode(word{Early: k.finish(e)})
			return nil
		case <-warned:
			k.look(true)
		case <-time.After(k.pause()):
			if k.look(false) {
				k.endHang(reportHang)
				_ = to.Encode(word{Hung: true})
				<-ended
				return nil
			}
		}
	}
}

// prepare returns the variables that preload the probe.
func (k *keeper) prepare() (env []string, err error) {
	if k.spool, err = record.NewSpool(k.Manifest.Job); err != nil {
		return nil, err
	}
	path, err := library(k.spool.Dir)
	if err != nil {
		return nil, err
	}
	// If this process falls behind or dies, the probe stops before a host's ranks fill the spool's file system.
	const segment, fewest, most, sharers = 1 << 20, 4, 256, 256
	backlog := min(max(k.spool.Room/sharers/segment, fewest), most)
	// The backlog lasts for a pause, even if a thread does nothing but call MPI.
	const perSegment, looksInTimeout = 5 * time.Millisecond, 5
	k.usualPause = min(time.Duration(backlog)*perSegment, cmp.Or(k.Timeout/looksInTimeout, time.Second), time.Second)
	k.began, k.company = time.Now(), k.newCompany()
	return append(k.company.env(),
		preload+"="+path,
		// A sanitised program would refuse to start behind any preloaded library.
		sanitiser+"=verify_asan_link_order=0",
		probe.SpoolVariable+"="+k.spool.Dir, fmt.Sprint(probe.BacklogVariable, "=", backlog)), nil
}

// pause is short while the program starts, so that its transport and clock are seen, and while it fills segments.
func (k *keeper) pause() time.Duration {
	const brief, starting = 20 * time.Millisecond, 10 * time.Second
	for _, p := range k.processes {
		if p.Busy {
			return brief
		}
	}
	if (len(k.processes) == 0 || k.company.awaited()) && time.Since(k.began) < starting {
		return brief
	}
	return k.usualPause
}

// look does the work that is due, and reports whether the job hangs.
func (k *keeper) look(saveNow bool) (hung bool) {
	k.discover()
	status, finalizing := peers.Status{}, false
	for i, p := range k.processes {
		p.observe()
		k.complain(p.Collect(false))
		if saveNow || p.saveDue() {
			k.complain(p.save(k.savePeriod(p)))
		}
		if stuck := time.Duration(p.End.Stuck); !p.gone && (i == 0 || k.processes[i-1].gone || stuck < status.Stuck) {
			status.Stuck = stuck
		}
		finalizing = finalizing || p.facts.Finalize != traffic.Never
		k.complainOf(p)
	}
	if k.company.keepUp(len(k.processes) > 0, finalizing) {
		for _, p := range k.processes {
			k.company.stamp(&p.Clock)
		}
	}
	return k.company.report(status)
}

// savePeriod keeps a running job readable. It grows with the job's age and size, to spare a shared file system.
func (k *keeper) savePeriod(p *process) time.Duration {
	const shortest, longest, perRank, ageShare = time.Second, 10 * time.Second, 10 * time.Millisecond, 10
	return max(min(max(shortest, time.Since(k.began)/ageShare), longest), time.Duration(p.facts.Size)*perRank)
}

// discover adopts the processes that have returned from MPI_Init.
func (k *keeper) discover() {
	entries, _ := os.ReadDir(k.spool.Dir)
	for _, entry := range entries {
		if !entry.IsDir() || k.spools[entry.Name()] {
			continue
		}
		w := record.Writer{Dir: k.Dir, Number: k.place.Rank, Spool: filepath.Join(k.spool.Dir, entry.Name()), MaxSize: k.MaxSize}
		facts, _, err := w.ReadProcess()
		if err != nil || facts.Start == traffic.Never {
			continue
		}
		k.spools[entry.Name()] = true
		if !k.launched { // The program is a launcher, or a script that has one.
			w.Number = facts.Rank
		}
		if k.runs[w.Number]++; k.runs[w.Number] > 1 {
			run := fmt.Sprint("run-", k.runs[w.Number])
			w.Dir = filepath.Join(k.Dir, run)
			k.say(run, "the program has started MPI again; that run goes to %s", w.Dir)
			k.complain(k.Manifest.Claim(w.Dir, w.Number))
		}
		p := k.newProcess(w, facts)
		k.company.stamp(&p.Clock)
		k.processes = append(k.processes, p)
	}
}
