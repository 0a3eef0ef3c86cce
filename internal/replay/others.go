//go:build linux && cgo

package replay

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// lock takes a trace file's lock as flock would, or returns nil. Each process holds that of its
// own for life, so the kernel tells a process that died from one that was stopped.
func lock(dir string, process, how int) *os.File {
	file, err := os.OpenFile(filepath.Join(dir, tracefile.Name(process)), os.O_RDWR, 0)
	if err == nil && unix.Flock(int(file.Fd()), how) == nil {
		return file
	}
	_ = file.Close()
	return nil
}

// watchNext waits for the next process to end, and notes if it was the first to
// die. On one host MPICH kills the survivors within a time slice, so the times
// in their records cannot tell. Every process must hold its own lock by now.
func (d *watchdog) watchNext() {
	if len(d.deadNeighbours()) > 0 { // All have just spoken, so this file system does not show their locks.
		d.neighbours = nil
	}
	if len(d.neighbours) == 0 || len(d.neighbours) != d.place.Size-1 {
		return
	}
	dir, next := d.dir, (d.place.Rank+1)%d.place.Size
	go func() {
		if file := lock(dir, next, unix.LOCK_SH); file != nil {
			result.NoteDeath(dir, next)
			_ = file.Close()
		}
	}()
}

// deadNeighbours lists the processes of this host that died without a word.
// Some cluster file systems keep a lock within one host, so other hosts are not asked about.
func (d *watchdog) deadNeighbours() (dead []int) {
	for _, process := range d.neighbours {
		if file := lock(d.dir, process, unix.LOCK_SH|unix.LOCK_NB); file != nil {
			_ = file.Close()
			if h, err := tracefile.ReadHeader(file.Name()); err == nil && h.State == tracefile.Running {
				dead = append(dead, process)
			}
		}
	}
	return dead
}

// awaitOthers returns once every process has given up, or the slowest should
// have. It lists those that showed no life meanwhile.
func (d *watchdog) awaitOthers(dir string) (silent []int) {
	const stale = 2 // The first sign is old, and the next may be an old one that the guard saved late.
	running, seen, signs := make([]int, d.place.Size), make([]int64, d.place.Size), make([]int, d.place.Size)
	for process := range running {
		running[process] = process
	}
	pause := 20*time.Millisecond + time.Duration(d.place.Size)*time.Millisecond // Every process reads every header.
	for deadline := time.Now().Add(d.Timeout/2 + time.Second); ; time.Sleep(pause) {
		running = slices.DeleteFunc(running, func(process int) bool {
			h, err := tracefile.ReadHeader(filepath.Join(dir, tracefile.Name(process)))
			if err != nil {
				return false
			}
			if h.Seen != seen[process] {
				seen[process], signs[process] = h.Seen, signs[process]+1
			}
			return h.State != tracefile.Running && h.State != tracefile.Finished
		})
		if len(running) == 0 || time.Now().After(deadline) {
			return slices.DeleteFunc(running, func(process int) bool { return signs[process] > stale })
		}
	}
}
