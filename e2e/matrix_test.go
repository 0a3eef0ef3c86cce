package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// A planting is one run of a real program with one fault, all drawn from a seed.
type planting struct {
	program, fault string
	rank           int
	causes         []finding.Cause // any of them is right
	plant          string          // for plant.c
	split          float64         // of LAMMPS's box, if that is uneven
	megabits       int             // of a slow link
}

var plantedFaults = []string{"slow sends", "slow collective", "one long call", "stolen core", "straggler", "slow link", "none"}

func plantingOf(seed int) planting {
	random := rand.New(rand.NewPCG(uint64(seed), 13))
	between := func(least, most int) int { return least + random.IntN(most-least+1) }
	p := planting{program: []string{"SWIFT", "LAMMPS"}[seed%2], fault: plantedFaults[seed/2%len(plantedFaults)], rank: random.IntN(2)}
	swift := p.program == "SWIFT"
	plant := func(kind string, micros, nth int, causes ...finding.Cause) {
		p.plant, p.causes = fmt.Sprintf("%s:%d:%d:%d", kind, p.rank, micros, nth), causes
	}
	late := []finding.Cause{finding.LateSender, finding.LateReceiver, finding.LateCollective}
	switch p.fault {
	case "slow sends":
		plant("sends", between(150, 500), 0, finding.SlowCall)
	case "slow collective":
		plant("collective", map[bool]int{true: between(10000, 30000), false: between(2000, 6000)}[swift], 0, finding.SlowCollective)
	case "one long call":
		plant([]string{"long-send", "long-receive", "long-wait"}[random.IntN(3)], between(300, 800)*1000, between(10, 2000), finding.SlowCall)
	case "stolen core":
		p.causes = []finding.Cause{finding.Starved}
	case "straggler":
		if p.causes = late; swift {
			plant("straggler", between(3000, 8000), 0, late...)
		} else if p.split = float64(between(62, 75)) / 100; p.rank == 1 {
			p.split = 1 - p.split
		}
	case "slow link":
		p.causes, p.megabits = []finding.Cause{finding.Backlog}, between(100, 300)
	}
	return p
}

// melt is a Lennard-Jones liquid of 4,000 atoms.
const melt = `units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
processors 2 1 1
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 %d
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify every 20 delay 0 check no
fix 1 all nve
balance 0.0 x %g
thermo 20
run 300
`

// swiftIn readies a folder for two steps of SWIFT, and returns the command.
func swiftIn(t *testing.T, m mpitest.MPI, work string) []string {
	variable := map[mpitest.MPI]string{mpitest.OpenMPI: "MPISTALLS_SWIFT", mpitest.MPICH: "MPISTALLS_SWIFT_MPICH"}[m]
	if os.Getenv(variable) == "" {
		t.Skip(variable, " is not set")
	}
	if err := os.CopyFS(work, os.DirFS(os.Getenv("MPISTALLS_SWIFT_INPUT"))); err != nil {
		t.Fatal(err)
	}
	return []string{os.Getenv(variable), "--hydro", "--self-gravity", "--limiter", "--sync", "--stars", "--threads=1", "-n", "2", "cluster.yml"}
}

func lammpsIn(t *testing.T, work string, seed int, split float64) []string {
	if err := os.WriteFile(filepath.Join(work, "in.melt"), fmt.Appendf(nil, melt, seed, split), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"lmp", "-in", "in.melt", "-log", "none"}
}

// overLink runs either MPI over TCP in a network namespace of its own. A rate of 0 is no limit.
func overLink(megabits int, line []string) []string {
	const shaped = `ip link set lo up mtu 9000 && { [ "$0" = 0 ] || tc qdisc add dev lo root tbf rate "$0"mbit burst 16kb latency 2s; } && exec "$@"`
	return slices.Concat([]string{"unshare", "--net", "sh", "-c", shaped, strconv.Itoa(megabits),
		"env", "OMPI_MCA_btl=tcp,self", "OMPI_MCA_btl_tcp_if_include=lo", "UCX_TLS=tcp,self", "UCX_NET_DEVICES=lo", "MPIR_CVAR_NOLOCAL=1"}, line)
}

func (p planting) record(t *testing.T, seed int, out string) {
	work := t.TempDir()
	program := lammpsIn(t, work, seed+1, cmp.Or(p.split, 0.5))
	if p.program == "SWIFT" {
		program = swiftIn(t, mpitest.OpenMPI, work)
	}
	library := mpitest.OpenMPI.Library(t, filepath.Join(mpitest.Root(), "e2e", "testdata", "plant.c"))
	line := slices.Concat([]string{"env", "-C", work, mpitest.OpenMPI.Launcher, "-np", "2", "--bind-to", "hwthread", "--use-hwthread-cpus",
		"sh", "-c", `exec "$@" >output.txt 2>&1`, "-", // or the launcher would take a core to pass SWIFT's warnings on
		"env", "LD_PRELOAD=" + library, "PLANT=" + p.plant, mpitest.Binary(t), "record", "-o", out, "--"}, program)
	if p.megabits > 0 {
		line = overLink(p.megabits, line)
	}
	if p.fault == "stolen core" {
		thief := exec.CommandContext(t.Context(), "taskset", "-c", strconv.Itoa(p.rank), "sh", "-c", "while :; do :; done")
		if err := thief.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = thief.Process.Kill(), thief.Wait() }()
	}
	if o := mpitest.Start(t, line...).Wait(); o.Exit != 0 {
		output, _ := os.ReadFile(filepath.Join(work, "output.txt"))
		t.Fatalf("%s%s", o, output[max(0, len(output)-2000):])
	}
}

// right reports whether the first finding has the planted cause, and singles out
// the planted rank. A slow link has no rank. With no fault, no finding may blame MPI.
func (p planting) right(r *analysis.Report) bool {
	if p.causes == nil {
		return !slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Cause.BlamesMPI() })
	}
	if len(r.Findings) == 0 {
		return false
	}
	f := r.Findings[0]
	return slices.Contains(p.causes, f.Cause) && (p.megabits > 0 || f.Rank == p.rank && f.StandsOut)
}

// TestMatrix plants faults in real SWIFT and LAMMPS, and prints the table of docs/budget.md.
//
//	MPISTALLS_SEEDS        such as 1000-1139; each 14 seeds cover every program and fault
//	MPISTALLS_RECORDINGS   a folder that keeps them; a seed that is there is only analysed
//	MPISTALLS_SWIFT        swift_mpi, built with Open MPI
//	MPISTALLS_SWIFT_MPICH  the same with MPICH, for TestPredictions
//	MPISTALLS_SWIFT_INPUT  a folder with cluster.yml and its initial conditions
func TestMatrix(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("it takes minutes, on an idle machine")
	}
	mpitest.Need(t, mpitest.OpenMPI.Launcher, mpitest.OpenMPI.CC, "lmp", "tc", "taskset")
	var first, last int
	if _, err := fmt.Sscanf(cmp.Or(os.Getenv("MPISTALLS_SEEDS"), "1000-1139"), "%d-%d", &first, &last); err != nil {
		t.Fatal("MPISTALLS_SEEDS: ", err)
	}
	kept := cmp.Or(os.Getenv("MPISTALLS_RECORDINGS"), t.TempDir())
	runs, hits := map[string]int{}, map[string]int{}
	planted, missed := 0, 0
	for seed := first; seed <= last; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			p, out := plantingOf(seed), filepath.Join(kept, strconv.Itoa(seed))
			if _, err := os.Stat(out); err != nil {
				p.record(t, seed, out)
			}
			var run analysis.Run
			if o := mpitest.Run(t, "analyze", "--json", out); json.Unmarshal([]byte(o.Stdout), &run) != nil || !run.Total.Complete {
				t.Fatal(o)
			}
			r, cell := run.Total, p.fault+", "+p.program
			var found []string
			var unexplained float64
			for _, f := range r.Findings {
				found = append(found, fmt.Sprintf("%s %d%s %s", f.Cause, f.Rank, map[bool]string{true: "*"}[f.StandsOut], r.Unit.Format(f.Time)))
				if f.Cause == finding.Unexplained {
					unexplained += float64(f.Time) / float64(r.Lost)
				}
			}
			t.Logf("right=%v %s, rank %d %s; span %s, lost %s: %s", p.right(r), cell, p.rank, p.plant, r.Unit.Format(r.Span), r.Unit.Format(r.Lost), strings.Join(found, ", "))
			if runs[cell]++; p.right(r) {
				hits[cell]++
			}
			if p.causes == nil && (!p.right(r) || unexplained >= 0.05) {
				t.Errorf("a quiet run blames MPI, or leaves %.0f%% of its loss unexplained", 100*unexplained)
			} else if p.causes != nil {
				if planted++; !p.right(r) {
					missed++
				}
			}
		})
	}
	for _, cell := range slices.Sorted(maps.Keys(runs)) {
		t.Logf("%-24s %d of %d", cell, hits[cell], runs[cell])
	}
	if 20*missed > planted {
		t.Errorf("%d of %d planted faults were missed, which is over 5%%", missed, planted)
	}
}
