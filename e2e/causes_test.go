package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A plant is one trial: a cause of known length, on a known rank.
type plant struct {
	*testing.T
	*rand.Rand
	mpi      mpitest.MPI
	rank     int32
	size     int64
	length   time.Duration
	messages int
}

const plantGap = 100_000

func newPlant(t *testing.T, m mpitest.MPI, seed int) *plant {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	return &plant{T: t, Rand: r, mpi: m, rank: r.Int32N(2), size: []int64{8, 1000, 16000, 100_000}[seed%4],
		messages: 200, length: time.Duration(20+r.IntN(60)) * time.Millisecond}
}

func (p *plant) steady() loggedStep { return exchange(p.messages, plantGap, p.size) }

// run returns the folder of the result.
func (p *plant) run(log loggedStep, fault string, flags ...string) string {
	dir := freshDir(p.T)
	if o := (job{mpi: p.mpi, ranks: 2, fault: fault}).start(p.T, dir, append(flags, log.save(p.T), "--quiet")...).Wait(); o.Exit != 0 {
		p.Fatal(o)
	}
	return dir
}

// byLibrary plants one of some faults in the timed pass of steady traffic.
func byLibrary(kinds ...string) func(*plant) string {
	return func(p *plant) string {
		fault := fmt.Sprintf("%s:%d:%d:%d", kinds[p.IntN(len(kinds))], p.rank, 2*p.messages+10+p.IntN(p.messages), p.length.Microseconds())
		return p.run(p.steady(), fault)
	}
}

// byDelay holds back a rank's sends, or its receives, from some point of steady traffic on.
func byDelay(sends bool) func(*plant) string {
	return func(p *plant) string {
		log, first := newLoggedStep(2, "xv"), p.IntN(p.messages)
		for i := range p.messages {
			at := mpiuse.Ticks(i * plantGap)
			if i > first {
				at += mpiuse.Ticks(p.length)
			}
			from, sent, received := p.rank, at, at
			if i == first && sends {
				sent += mpiuse.Ticks(p.length)
			} else if i == first {
				received += mpiuse.Ticks(p.length)
			}
			if !sends {
				from = 1 - p.rank
			}
			log.add(from, mpiuse.Request{Posted: sent, Peer: 1 - from, Tag: int32(i), Size: p.size}, received)
		}
		return p.run(log, "")
	}
}

// burst sends n messages to the rank at once, when their receives have been
// posted. Its length cannot be planted: it is the part of the span from then on.
func (p *plant) burst(n int, size int64, reversed bool) string {
	start := time.Duration(n) * 3 * time.Microsecond
	log := newLoggedStep(2, "xv")
	for i := range n {
		log.add(1-p.rank, mpiuse.Request{Posted: mpiuse.Ticks(start) + mpiuse.Ticks(i), Peer: p.rank, Tag: int32(i), Size: size},
			mpiuse.Ticks(map[bool]int{false: i, true: n - i}[reversed]))
	}
	dir := p.run(log, "", "--warmup", "0")
	p.length = time.Duration(analysisOf(p.T, dir).Span) - start
	return dir
}

// connecting makes the rank's first send to each of two peers slow. One of them is itself.
func (p *plant) connecting() string {
	log := p.steady()
	log.add(p.rank, mpiuse.Request{Posted: 5 * plantGap, Peer: p.rank, Size: p.size}, 0)
	return p.run(log, fmt.Sprintf("connect:%d:0:%d", p.rank, p.length.Microseconds()/2), "--warmup", "0")
}

// computing gives the rank alone one compute task, while messages keep coming.
func (p *plant) computing() string {
	log, dir := newLoggedStep(2, "xv"), freshDir(p.T)
	for i := range p.messages {
		log.add(1-p.rank, mpiuse.Request{Posted: mpiuse.Ticks(2 * p.length / time.Duration(p.messages) * time.Duration(i)), Peer: p.rank, Tag: int32(i), Size: p.size}, 0)
	}
	programs, path := [2][]string{}, log.save(p.T)
	for rank := range programs {
		programs[rank] = []string{mpitest.Binary(p.T), "replay", path, "-o", dir, "--quiet", "--model", "steal", "--workers", "1"}
	}
	programs[p.rank] = append(programs[p.rank], "--compute", p.length.String(), "--compute-share", "0.05")
	if o := mpitest.Start(p.T, p.mpi.Launch(1, slices.Concat(programs[0], []string{":", "-np", "1"}, programs[1])...)...).Wait(); o.Exit != 0 {
		p.Fatal(o)
	}
	return dir
}

const quiet finding.Cause = "quiet"

var plants = map[finding.Cause]func(*plant) string{
	finding.LateSender:   byDelay(true),
	finding.LateReceiver: byDelay(false),
	finding.SlowCall:     byLibrary("slow-send", "slow-recv", "slow-test", "asleep"),
	finding.Starved:      byLibrary("hog"),
	finding.Unexplained:  byLibrary("hide"),
	finding.PollDelay:    (*plant).computing,
	finding.FirstUse:     (*plant).connecting,
	finding.MatchQueue:   func(p *plant) string { return p.burst(8000+p.IntN(6000), min(p.size, 200), true) },
	finding.Backlog:      func(p *plant) string { return p.burst(150+p.IntN(200), 1<<20, false) },
	quiet:                func(p *plant) string { return p.run(p.steady(), "") },
}

// judge returns the column of the confusion matrix, and whether the diagnosis was right in full.
func (p *plant) judge(planted finding.Cause, r *analysis.Report) (named finding.Cause, right bool) {
	if planted == quiet {
		if i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.BlamesMPI() }); i >= 0 {
			return r.Findings[i].Cause, false
		}
		return quiet, true
	}
	if len(r.Findings) == 0 {
		return quiet, false
	}
	f := r.Findings[0]
	return f.Cause, f.Cause == planted && f.Rank == int(p.rank) && math.Abs(float64(f.Time)/float64(p.length)-1) <= 0.2
}

// This measures the table in results/accuracy.md, and needs an idle machine.
// Stored results test each cause exactly, in package diagnose.
func TestPlantedCausesAreNamed(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG, on an idle machine")
	}
	const seeds = 12
	var trials, right int
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for i, cause := range slices.Sorted(maps.Keys(plants)) {
			t.Run(string(cause), func(t *testing.T) {
				row, before := map[finding.Cause]int{}, right
				for seed := range seeds {
					p := newPlant(t, m, 101*i+len(m.Name)*seeds+seed)
					r := analysisOf(t, plants[cause](p))
					named, ok := p.judge(cause, r)
					if row[named], trials = row[named]+1, trials+1; ok {
						right++
					} else {
						t.Logf("planted %s of %v on rank %d, size %d; got %s", cause, p.length, p.rank, p.size, listFindings(r))
					}
				}
				t.Logf("named %v; %d right in full", row, right-before)
			})
		}
	})
	if 100*right < 95*trials {
		t.Errorf("only %d of %d trials were right", right, trials)
	}
}

func listFindings(r *analysis.Report) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, fmt.Sprintf("%s of %v on rank %d", f.Cause, time.Duration(f.Time), f.Rank))
	}
	return strings.Join(all, ", ")
}

func hasCause(r *analysis.Report, cause finding.Cause) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Cause == cause })
}

func TestMessagesInOrderAreNoMatchQueue(t *testing.T) {
	log := synthLog(t, "in-order", "--messages", "20000")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if r := (job{mpi: m, ranks: 2}).replay(t, 0, log, "--warmup", "0"); hasCause(r, finding.MatchQueue) {
			t.Error(listFindings(r))
		}
	})
}

func TestComputingWorkerNoticesLate(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	r := job{mpi: mpitest.OpenMPI, ranks: 2}.replay(t, 0, mpitest.Testdata("sedov-2"), "--step", "16", "--warmup", "0",
		"--model", "steal", "--workers", "1", "--compute", "5ms")
	if !hasCause(r, finding.PollDelay) {
		t.Error(listFindings(r))
	}
}
