package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/traffic"
)

// A realProgram runs in a copy of testdata/real. Debian builds them all with Open MPI.
type realProgram struct {
	name, prepare, command string
	// Its results are the matches of a pattern, in a file or else in its output.
	file, results string
}

var realPrograms = []realProgram{
	{name: "lammps", command: "lmp -in lammps.in", results: `(?m)^ +\d+( +-?[\d.]+){5}`},
	{name: "hpcc", command: "hpcc", file: "hpccoutf.txt", results: `(?m)^(Success=1|HPL_RnormI|HPL_Xnorm1|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess_Errors=).*`},
	{
		name: "gromacs", prepare: "gmx_mpi grompp -f water.mdp -p water.top -c /usr/share/gromacs/top/spc216.gro",
		command: "gmx_mpi mdrun -ntomp 1 -reprod -notunepme -dlb no", file: "confout.gro", results: `.*SOL.*`,
	},
	{name: "espresso", command: "pw.x -in hydrogen.in", results: `total energy += .*`},
	{name: "mpi4py", command: "/usr/bin/python3 mixed.py", results: `total \d+`},
}

// run returns the program's results. The words of `before` precede its command.
func (p realProgram) run(t *testing.T, before ...string) []string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "real"))); err != nil {
		t.Fatal(err)
	}
	in := func(line ...string) mpitest.Outcome {
		o := mpitest.Start(t, slices.Concat([]string{"env", "-C", dir, "OMP_NUM_THREADS=1"}, line)...).Wait()
		if o.Exit != 0 {
			t.Fatal(o)
		}
		return o
	}
	if p.prepare != "" {
		in(strings.Fields(p.prepare)...)
	}
	text := in(mpitest.OpenMPI.Launch(2, append(before, strings.Fields(p.command)...)...)...).Stdout
	if data, err := os.ReadFile(filepath.Join(dir, p.file)); err == nil {
		text = string(data)
	}
	results := regexp.MustCompile(p.results).FindAllString(text, -1)
	if len(results) == 0 {
		t.Fatalf("no results in\n%s", text)
	}
	return results
}

// tally writes a rank's calls as counter.c does. Its bytes are those of the buffers posted, or given to a collective.
func tally(t *testing.T, p *traffic.Program, rank int) (lines []string) {
	t.Helper()
	calls, bytes := map[traffic.Function]int64{}, map[traffic.Function]int64{}
	for thread := range p.Ranks[rank].Threads {
		for c, err := range p.Calls(rank, thread) {
			if err != nil {
				t.Fatal(err)
			}
			calls[c.Function] += c.Count
			bytes[c.Function] += c.Bytes
			for _, r := range c.Posted {
				if r.Kind != traffic.Collective {
					bytes[c.Function] += r.Size
				}
			}
		}
	}
	for f := range calls {
		lines = append(lines, fmt.Sprintln(f, calls[f], bytes[f]))
	}
	slices.Sort(lines)
	return lines
}

type bystander struct{}

func (bystander) Enter(*traffic.Thread)    {}
func (bystander) Exit(*traffic.Thread)     {}
func (bystander) Message(_, _ *traffic.Op) {}

func wantAllPaired(t *testing.T, p *traffic.Program) {
	t.Helper()
	left, err := traffic.NewWalk(p).Run(bystander{})
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range slices.Concat(append(left.Unfinished, left.Unmatched)...) {
		t.Errorf("%s at %s leaves %+v", op.By, p.Sites[op.Site], op.Request)
	}
	if n := len(left.Incomplete) + len(left.Mismatched); n > 0 {
		t.Errorf("%d collectives are incomplete or mismatched", n)
	}
}

func TestRealProgramsAreRecordedExactlyAndUnchanged(t *testing.T) {
	for i, p := range realPrograms {
		t.Run(p.name, func(t *testing.T) {
			if i > 0 && !mpitest.Long() {
				t.Skip("only in the long form")
			}
			mpitest.Need(t, mpitest.OpenMPI.Launcher, strings.Fields(p.command)[0])
			counter := mpitest.OpenMPI.Library(t, filepath.Join("testdata", "real", "counter.c"))
			dir, counts := filepath.Join(t.TempDir(), "run"), t.TempDir()
			// The counter is in the same run, since the number of tests differs from run to run.
			recorded := p.run(t, mpitest.Recorder(t, dir, "--timeout", "1m", "--",
				"sh", "-c", `export COUNTER_DIR=$0 LD_PRELOAD=$LD_PRELOAD:$1; shift; exec "$@"`, counts, counter)...)
			if diff := cmp.Diff(p.run(t), recorded); diff != "" {
				t.Errorf("results (-unrecorded +recorded):\n%s", diff)
			}
			s := openRecording(t, dir)
			for rank := range s.Program.Ranks {
				counted, _ := os.ReadFile(filepath.Join(counts, strconv.Itoa(rank)))
				want := slices.Sorted(strings.Lines(string(counted)))
				if diff := cmp.Diff(want, tally(t, s.Program, rank)); diff != "" {
					t.Errorf("rank %d (-counted +recorded):\n%s", rank, diff)
				}
				t.Logf("rank %d: %q", rank, want)
			}
			wantAllPaired(t, s.Program)
		})
	}
}
