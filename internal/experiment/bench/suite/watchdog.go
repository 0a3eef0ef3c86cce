//go:build linux && cgo

package suite

import (
	"sync"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/traffic"
)

// A watchdog ends a job that hangs or fails, and saves the tests that were finished.
// Only that of rank 0 has a timer: it takes part in every test, and the launcher ends the others.
type watchdog struct {
	*Options
	timer *time.Timer

	mu     sync.Mutex
	during string
	result *bench.Result // nil until it has a folder, and once it is saved
}

func watch(o *Options) *watchdog {
	d := &watchdog{Options: o}
	if place, _ := launch.Current(); place.Rank == 0 {
		d.timer = time.AfterFunc(o.Timeout, func() { d.end(bench.Failure{Hung: traffic.Time(o.Timeout)}) })
	}
	return d
}

// expect allows for work of that length, on top of the timeout.
func (d *watchdog) expect(work time.Duration) {
	if d.timer != nil {
		d.timer.Reset(d.Timeout + work)
	}
}

func (d *watchdog) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}

func (d *watchdog) locked(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

func (d *watchdog) enter(during string) {
	d.expect(0)
	d.locked(func() { d.during = during })
}

func (d *watchdog) keep(r *bench.Result) { d.locked(func() { d.result = r }) }

func (d *watchdog) add(t bench.Test) {
	d.locked(func() {
		if d.result != nil {
			d.result.Add(t)
		}
	})
}

func (d *watchdog) save() (err error) {
	d.locked(func() {
		if d.result != nil {
			err, d.result = d.result.Save(d.Dir), nil
		}
	})
	return err
}

func (d *watchdog) fail(err error) { d.end(bench.Failure{Error: err.Error()}) }

func (d *watchdog) end(f bench.Failure) {
	d.mu.Lock() // for good
	if f.During = d.during; d.result != nil {
		if d.result.Failure = &f; d.result.Save(d.Dir) != nil {
			d.result = nil
		}
	}
	d.Failed(d.result, f)
}
