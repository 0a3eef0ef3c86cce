//go:build linux && cgo

package inorder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

// A process replays one rank. It runs under the probe, which makes the result and watches for a hang.
type process struct {
	Options
	failed    func(error)
	world     *mpi.World
	net       *control.Net
	recording *traffic.Step
	cores     float64 // this process's share
	plan      Plan
	script    *Compiled
	prologue  []Step
	executor  *Executor
}

// Run takes part in a replay, once in the life of a process. An error that the processes
// agree on is returned by the first only. Any other goes to failed, which must end the process.
func Run(o Options, failed func(error)) error {
	runtime.LockOSThread()
	p := &process{Options: o, failed: failed, net: &control.Net{Life: &tracefile.Thread{}, Rescue: failed}}
	var unread error
	if p.recording, unread = record.Open(o.Recording...); unread != nil {
		unread = fmt.Errorf("every rank reads the recording: %w", unread)
	}
	if err := p.join(); err != nil {
		return err
	}
	err := p.net.Agree(unread)
	for _, stage := range []func() error{p.makePlan, p.compile, p.fitTags, p.prepare} {
		if err == nil {
			err = p.net.Agree(stage())
		}
	}
	if err == nil {
		p.replay()
	}
	if unclosed := p.world.Finalize(); unclosed != nil {
		failed(unclosed)
	}
	if p.executor != nil && p.executor.GaveUp.Load() > 0 {
		err = cmp.Or(err, save(p.Dir, fmt.Sprintf(gaveUpName, p.net.Rank), p.executor.GaveUp.Load()))
	} else if p.net.Rank != 0 {
		return nil
	}
	return err
}

// join starts MPI with the thread level that the program had, since libraries lock by it.
func (p *process) join() error {
	lib, err := control.Load(p.Libraries)
	if err != nil {
		return err
	}
	level := mpi.Single
	if p.recording != nil {
		for _, r := range p.recording.Program.Ranks {
			level = max(level, mpi.ThreadLevel(r.Level))
		}
	}
	if p.world, err = control.Init(lib, level); err != nil {
		return err
	}
	p.net.Connect(p.world)
	p.net.GuardFinalize()
	return nil
}

func (p *process) makePlan() (err error) {
	p.cores = control.Broadcast(p.net, host.Cores(control.Gather(p.net, host.Inspect())))[p.net.Rank]
	if p.net.Rank == 0 {
		if p.plan, err = NewPlan(p.recording, p.Options); err == nil {
			p.plan.Early, err = findEarly(p.recording.Program)
		}
	}
	p.plan = control.Broadcast(p.net, p.plan)
	return cmp.Or(CheckSize(p.recording.Ranks, p.net.Size), err)
}

func (p *process) compile() error {
	rank := int32(p.net.Rank)
	recorded := p.recording.Program.Setup.Processes[rank].Cores
	p.plan.Cores, p.plan.SharedCores = p.cores, p.cores < 1 || recorded > 0 && recorded < 1
	window, err := p.plan.Survey(p.recording.Program, rank)
	if err == nil {
		p.script, err = Compile(p.recording.Program, rank, window, p.plan.Changes)
	}
	return err
}

// fromAll gives every process the items of all, in order and once each.
func fromAll(n *control.Net, own []int32) []int32 {
	return control.Broadcast(n, slices.Compact(slices.Sorted(slices.Values(slices.Concat(control.Gather(n, own)...)))))
}

// fitTags replaces each tag by its place among all of them, if one is too large for this library.
func (p *process) fitTags() error {
	tags := map[int32]bool{}
	p.script.eachTag(func(tag *int32) { tags[*tag] = true })
	own := slices.Sorted(maps.Keys(tags))
	if largest := fromAll(p.net, own[max(0, len(own)-1):]); len(largest) == 0 || slices.Max(largest) <= p.world.MaxTag {
		return nil
	}
	all := fromAll(p.net, own)
	if len(all)-1 > int(p.world.MaxTag) {
		return fmt.Errorf("the recording has %d tags, but this MPI's end at %d; replay one --step", len(all), p.world.MaxTag)
	}
	p.script.eachTag(func(tag *int32) {
		place, _ := slices.BinarySearch(all, *tag)
		*tag = int32(place)
	})
	return nil
}

func (s *Script) eachTag(visit func(*int32)) {
	for i := range s.Actions {
		if a := &s.Actions[i]; a.Function.Class() != traffic.Marking && a.Function.Class() != traffic.Managing {
			if visit(&a.Tag); a.SourceTag != traffic.AnyTag {
				visit(&a.SourceTag)
			}
		}
	}
}

func (p *process) prepare() (err error) {
	program := p.recording.Program
	p.prologue = p.script.Prologue(program, int32(p.net.Rank), fromAll(p.net, p.script.Inherited))
	claims := control.Gather(p.net, host.Claim{Where: host.Inspect(), Need: p.script.Bytes()})
	facts := control.Gather(p.net, p.script.Facts)
	if err = p.net.Agree(host.CheckMemory(claims, "use more hosts, or replay one --step")); err != nil {
		return err
	}
	if p.executor, err = NewExecutor(p.world, &p.script.Script); err != nil {
		return err
	}
	e := p.executor
	e.Crowded, e.Patience, p.net.Crowded = p.cores < float64(len(p.script.Threads)), p.Timeout/2, p.cores < 1
	e.SharedCore = p.cores < 1
	for _, site := range program.Sites {
		if site.File == "" {
			site.Function = site.String()
		}
		e.Sites = append(e.Sites, mpi.NewSite(site.Function, site.File, site.Line))
	}
	if p.net.Rank == 0 {
		return save(p.Dir, originName, p.plan.origin(p.recording, p.Options, facts))
	}
	return nil
}

func (p *process) replay() {
	if p.plan.Polled {
		idle, err := p.world.Dup()
		p.must(err)
		p.executor.Progress = idle.Progress
	}
	start := max(0, p.recording.Program.Ranks[p.net.Rank].Start-p.plan.From)
	p.recording, p.script.Used = nil, nil
	debug.FreeOSMemory()
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(len(p.script.Threads) + 1)
	host.QuietRuntime()
	for pass := 0; pass <= p.Warmup; pass++ {
		_, err := p.executor.Steps(p.prologue, nil)
		p.must(err)
		p.net.Barrier()
		p.net.Barrier() // The first leaves some asleep.
		p.executor.threads[0].compute(now(), &Step{Gap: start})
		if pass == p.Warmup {
			mpi.BeginRecording()
		}
		p.executor.Run(p.must)
	}
}

func (p *process) must(err error) {
	if failed, ok := errors.AsType[*mpi.Error](err); ok {
		p.failed(fmt.Errorf("%s of rank %d failed: %s", failed.Call, p.net.Rank, failed.Text))
	}
}
