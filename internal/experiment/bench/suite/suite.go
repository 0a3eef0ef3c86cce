//go:build linux && cgo

package suite

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

// A process is one rank of the suite. It belongs to the thread that initialised MPI.
type process struct {
	Options
	*caller
	world  *mpi.World
	net    *control.Net
	dog    *watchdog
	places []host.Info // by rank, in process 0 only
	// result has the same set-up in every process, and the tests in process 0.
	result   *bench.Result
	hosts    []string       // by rank
	leaderOf map[string]int // the first rank of each host
	// slow holds the hosts and links that the tests of one pair keep away from.
	slow []bench.Finding
}

// Run takes part in the suite, once in the life of a process. Process 0 saves
// the result and returns it, or an error that all agree on. The others return neither.
func Run(o Options) (*bench.Result, error) {
	runtime.LockOSThread()
	runtime.GOMAXPROCS(2) // The watchdog must never take the place of the thread that measures.
	debug.SetGCPercent(-1)
	p := &process{Options: o, dog: watch(&o)}
	defer p.dog.stop()
	p.net = &control.Net{Life: &tracefile.Thread{}, Rescue: p.dog.fail}
	if err := p.join(); err != nil {
		return nil, err
	}
	host.QuietRuntime()
	first := p.firstMessages() // before anything else has made a connection
	p.net.Connect(p.world)
	err := p.introduce()
	if err == nil {
		p.runTests(first)
		err = p.dog.save()
	}
	p.dog.enter("MPI_Finalize")
	p.net.Close()
	p.must(p.world.Finalize())
	if p.net.Rank != 0 {
		return nil, nil
	}
	return p.result, err
}

func (p *process) join() error {
	lib, err := control.Load(p.Libraries)
	if err != nil {
		return err
	}
	level := mpi.Single
	if p.Multiple {
		level = mpi.Multiple
	}
	p.dog.enter("MPI_Init")
	if p.world, err = control.Init(lib, level); err != nil {
		return err
	}
	if p.world.Size < 2 {
		p.must(p.world.Finalize())
		return fmt.Errorf("bench needs 2 ranks or more, and %s sees 1; give the launcher -n 2", lib.Version)
	}
	p.caller, err = newCaller(p.world, p.room(), p.dog.fail)
	return err
}

// room is the size of each of the two buffers.
func (p *process) room() int64 {
	largest := max(largestMessage, slices.Max(p.sizes(1, 1, 2)))
	if p.chosen("allgather") || p.chosen("alltoall") {
		largest = max(largest, min(slices.Max(p.sizes(1, largestCollective, 2))*int64(p.world.Size), max(mostGathered, 2*largest)))
	}
	return largest
}

func (p *process) chosen(test string) bool { return slices.Contains(p.Tests, test) }

// introduce tells every process where all of them run, and claims the folder and the memory.
func (p *process) introduce() (err error) {
	p.dog.enter("the introductions")
	claims := control.Gather(p.net, host.Claim{Where: host.Inspect(), Need: 2 * p.in})
	var setup traffic.Setup
	if p.net.Rank == 0 {
		for _, c := range claims {
			p.places = append(p.places, c.Where)
		}
		setup = p.describe()
		err = cmp.Or(host.CheckMemory(claims, "choose smaller --sizes"), result.Claim(p.Dir, setup.Launch))
		result.Settle(p.Dir, setup.Launch)
	}
	if err = p.net.Agree(err); err != nil {
		return err
	}
	p.result = bench.New(control.Broadcast(p.net, setup))
	p.hosts, p.leaderOf = make([]string, p.net.Size), map[string]int{}
	for rank, own := range slices.Backward(p.result.Setup.Processes) {
		p.hosts[rank], p.leaderOf[own.Host] = own.Host, rank
	}
	p.touch()
	p.yield(p.result.Setup.Processes[p.net.Rank].Crowded())
	_, p.result.Setup.Wire = p.net.Calibrate(p.hosts, bench.SmallSize)
	if p.net.Rank == 0 {
		p.dog.keep(p.result)
	}
	return nil
}

func (p *process) describe() traffic.Setup {
	s := traffic.Setup{Launch: rand.Text(), Started: time.Now().UTC().Truncate(time.Second), Version: p.Version, Command: p.Command,
		MPI: p.world.Describe(), Environment: launch.Settings(os.Environ(), p.Command...),
		Flags: map[string]string{"time": p.Time.String(), "thread-level": bench.Single}}
	if len(p.Sizes) > 0 {
		s.Flags["sizes"] = strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Sizes), "[]"), " ", ",")
	}
	s.Flags["tests"] = strings.Join(p.Tests, ",")
	if p.Multiple {
		s.Flags["thread-level"] = bench.Multiple
	}
	for i, cores := range host.Cores(p.places) {
		s.Processes = append(s.Processes, traffic.Process{Host: p.places[i].Name, CPUs: p.places[i].Binding(), Cores: cores, Threads: 1})
	}
	return s
}

func (p *process) runTests(first [][2]traffic.Time) {
	run := func(name string, test func() bench.Test) {
		if p.chosen(strings.TrimSuffix(name, bench.Local)) {
			p.dog.enter(name)
			t := test()
			t.Name = name
			p.dog.add(t)
			runtime.GC()
		}
	}
	run(bench.FirstMessage, func() bench.Test { return p.gatherFirstMessages(first) })
	if leaders := p.leaders(); len(leaders) > 1 {
		run(bench.PairLatency, func() bench.Test { return p.allPairs(bench.PairLatency, leaders) })
		run(bench.PairBandwidth, func() bench.Test { return p.allPairs(bench.PairBandwidth, leaders) })
	}
	paths := p.paths()
	for i, path := range paths {
		suffix := []string{"", bench.Local}[i]
		run(bench.Latency+suffix, func() bench.Test { return p.latency(path) })
		run(bench.Bandwidth+suffix, func() bench.Test { return p.bandwidth(path) })
		run(bench.EagerLimit+suffix, func() bench.Test { return p.eagerLimit(path) })
		run(bench.Progress+suffix, func() bench.Test { return p.progress(path) })
	}
	run(bench.MessageRate, func() bench.Test { return p.messageRate(paths[0]) })
	for _, name := range bench.Collectives {
		run(name, func() bench.Test { return p.collective(name) })
	}
	run(bench.Congestion, func() bench.Test { return p.congestion(paths[0]) })
	run(bench.Noise, p.noise)
	run(bench.Threads, p.threads)
	// These come last, since a library that has grown its queues stays slower.
	run(bench.MatchQueue, func() bench.Test { return p.queue(paths[0], false) })
	run(bench.Unexpected, func() bench.Test { return p.queue(paths[0], true) })
}

// A pair is two ranks, of which the first holds the clock.
type pair [2]int

// role returns a rank's partner and whether it holds the clock. The partner is negative for a bystander.
func (pr pair) role(rank int) (peer int, leads bool) {
	if i := slices.Index(pr[:], rank); i >= 0 {
		return pr[1-i], i == 0
	}
	return -1, false
}

func (p *process) leaders() []int { return slices.Sorted(maps.Values(p.leaderOf)) }

// paths returns the pairs that stand for the machine: one between hosts, and then one within a host.
func (p *process) paths() (paths []pair) {
	leaders := p.leaders()
search:
	for i, a := range leaders {
		for _, b := range leaders[i+1:] {
			if !slices.ContainsFunc(p.slow, func(f bench.Finding) bool { return f.Covers(p.hosts[a], p.hosts[b]) }) {
				paths = []pair{{a, b}}
				break search
			}
		}
	}
	if paths == nil && len(leaders) > 1 {
		paths = []pair{{leaders[0], leaders[1]}}
	}
	for rank, name := range p.hosts {
		if leader := p.leaderOf[name]; leader != rank {
			return append(paths, pair{leader, rank})
		}
	}
	return paths
}
