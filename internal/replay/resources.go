//go:build linux && cgo

package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/replay/payload"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

// perRequest allows for the engine's and MPI's own memory for a pending request.
const perRequest = 1024

// checkMemory refuses a plan whose processes together need more than a machine or a cgroup has.
func (p *process) checkMemory() error {
	_, records := tracefile.Size(int64(len(p.entries)), 1)
	need := payload.Need(p.plan.Requests, p.ReuseBuffers) + records + perRequest*int64(len(p.entries))
	claims := control.Gather(p.net, host.Claim{Where: host.Inspect(), Need: need})
	advice := "use more hosts, replay a part with --subtype, --from and --to, or add --reuse-buffers"
	if p.ReuseBuffers {
		advice = "use more hosts, or replay a part with --subtype, --from and --to"
	}
	err := p.net.Agree(host.CheckMemory(claims, advice))
	if err != nil {
		return err
	}
	p.arena, err = payload.NewArena(p.plan.Requests, p.ReuseBuffers)
	return p.net.Agree(err)
}

// makeCommunicators makes one for each subtype in use.
func (p *process) makeCommunicators() error {
	p.dog.enterBlocking("MPI_Comm_dup")
	p.comms = make([]mpi.Comm, len(p.totals.Used))
	var err error
	for subtype, made := 0, 0; subtype < len(p.comms) && err == nil; subtype++ {
		if !p.totals.Used[subtype] {
			continue
		}
		if p.comms[subtype], err = p.world.Dup(); err != nil {
			used := len(slices.DeleteFunc(slices.Clone(p.totals.Used), func(used bool) bool { return !used }))
			err = fmt.Errorf("the step needs %d communicators, one for each subtype, but %s gave only %d; choose fewer with --subtype",
				used, p.world.Version, made)
		}
		made++
		p.net.Life.Progress++
	}
	return p.net.Agree(err)
}

func (p *process) tracePath(process int) string { return filepath.Join(p.Dir, tracefile.Name(process)) }

// makeFolder creates the trace files and the manifest. If it cannot, it leaves no file behind.
func (p *process) makeFolder() error {
	launch := p.manifest.Setup.Launch
	err := result.Claim(p.Dir, launch)
	claimed := err == nil
	p.net.Busy(func() { // A slow file system is no hang.
		if claimed {
			p.trace, err = tracefile.Create(p.tracePath(p.net.Rank), launch, p.net.Rank, p.entries)
		}
		if err == nil {
			p.stopGuard, err = p.trace.Guard()
		}
	})
	if err = p.net.Agree(err); err == nil {
		err = p.checkDisk()
	}
	if claimed {
		result.Settle(p.Dir, launch)
	}
	if err != nil {
		if p.trace != nil {
			_ = os.Remove(p.tracePath(p.net.Rank))
		}
		return err
	}
	if err = p.syncClocks(); err != nil {
		return err
	}
	p.net.Life = p.dog.keep(p.Dir, p.trace, p.entries, p.hosts())
	p.net.Barrier()
	p.dog.with(p.dog.watchNext)
	return nil
}

// checkDisk also finds out which processes have a folder apart from process 0's.
func (p *process) checkDisk() error {
	own, _ := tracefile.Size(int64(len(p.entries)), int64(p.Warmup+p.Repeat))
	need := own
	if sizes := control.Gather(p.net, own); sizes != nil {
		need = 0
		for process, size := range sizes {
			need += size
			if h, err := tracefile.ReadHeader(p.tracePath(process)); err != nil || tracefile.Text(h.Launch[:]) != p.manifest.Setup.Launch {
				p.apart = append(p.apart, process)
			}
		}
	}
	p.apart = control.Broadcast(p.net, p.apart)
	var err error
	if free := host.FreeDisk(p.Dir); free >= 0 && free < need {
		err = fmt.Errorf("the result needs %s of disk, but %s on %s has %s; free some, lower --repeat, or choose another folder with -o",
			humanize.IBytes(uint64(need)), p.Dir, p.here.Name, humanize.IBytes(uint64(free)))
	}
	return p.net.Agree(err)
}

// syncClocks measures the clocks and saves the manifest.
func (p *process) syncClocks() error {
	sync, trip := p.net.SyncClocks(p.clocks)
	p.manifest.Clocks, p.synced = append(p.manifest.Clocks, sync), time.Now()
	// Word of a start has to reach each process in turn, and a crowded one must first get its core.
	const margin, perProcess, perCrowded = 200 * time.Microsecond, 10 * time.Microsecond, 500 * time.Microsecond
	each := perProcess
	if slices.ContainsFunc(p.manifest.Setup.Processes, traffic.Process.Crowded) {
		each = perCrowded
	}
	p.lead = 2*trip + int64(margin+time.Duration(p.net.Size)*each)
	return p.save()
}

// save has process 0, and each process with a folder apart, write the manifest.
// All hold the same one, so a folder that only looked apart comes to no harm.
func (p *process) save() (err error) {
	if p.net.Rank == 0 || slices.Contains(p.apart, p.net.Rank) {
		err = p.manifest.Save(p.Dir, p.net.Rank)
	}
	return p.net.Agree(err)
}

func (p *process) calibrate() error {
	p.manifest.Idle, p.manifest.Setup.Wire = p.net.Calibrate(p.hosts(), p.totals.Largest)
	return p.save()
}

// finish makes the records safe and brings them together. MPI_Finalize comes
// after it, since that may hang too.
func (p *process) finish() {
	p.manifest.Idle.Links = p.net.MeasureLinks(p.hosts())
	p.must(p.syncClocks())
	p.dog.setPass(nil)
	err := p.trace.Trim()
	p.trace.State = tracefile.Finished
	p.net.Busy(func() { err = errors.Join(err, p.trace.Sync()) })
	p.must(err)
	p.net.Barrier()
	p.must(p.collect())
	p.net.Barrier()
}

// collect copies to process 0 the trace files that it cannot see.
func (p *process) collect() (err error) {
	if slices.Contains(p.apart, p.net.Rank) {
		return p.net.SendFile(p.tracePath(p.net.Rank))
	}
	for i := 0; p.net.Rank == 0 && i < len(p.apart); i++ {
		err = errors.Join(err, p.net.ReceiveFile(p.tracePath))
	}
	return err
}
