package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
)

type expectedStep struct {
	run, step       string
	path            string
	messages, bytes int64
}

// expectedSteps reads the counts of the real steps, in testdata or in $MPISTALLS_LOGS.
func expectedSteps(t *testing.T) (steps []expectedStep) {
	root := cmp.Or(os.Getenv("MPISTALLS_LOGS"), mpitest.Testdata(""))
	table, err := os.ReadFile(filepath.Join(root, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		var s expectedStep
		var ranks int
		if _, err := fmt.Sscan(line, &s.run, &s.step, &ranks, &s.messages, &s.bytes); err != nil {
			t.Fatal(err)
		}
		s.path = filepath.Join(root, s.run)
		steps = append(steps, s)
	}
	return steps
}

func (s expectedStep) ranks() int {
	n, _ := strconv.Atoi(s.run[strings.LastIndex(s.run, "-")+1:])
	return n
}

// Each run's busiest step is replayed, or with MPISTALLS_LONG every step in every model.
func TestRealStepsReplayWhole(t *testing.T) {
	steps, models := expectedSteps(t), []string{"pollers"}
	if mpitest.Long() {
		models = append(models, "pool", "steal", "single")
	} else {
		slices.SortFunc(steps, func(a, b expectedStep) int {
			return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(b.messages, a.messages))
		})
		steps = slices.CompactFunc(steps, func(a, b expectedStep) bool { return a.run == b.run })
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, model := range models {
			for _, s := range steps {
				tooMany := s.ranks() > 8 || s.ranks() > 2 && model != "pollers"
				if tooMany && (m == mpitest.MPICH || !mpitest.Long()) {
					continue
				}
				t.Run(model+"/"+s.run+"/"+s.step, func(t *testing.T) {
					t.Parallel()
					r := job{mpi: m, ranks: s.ranks()}.replay(t, 0, s.path, "--step", s.step, "--model", model, "--speed", "50")
					wantWhole(t, r, s.messages, s.bytes)
				})
			}
		}
	})
}

func TestEveryWayOfRunningDeliversTheStep(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, flags := range []string{
			"--threads own --poll testsome --mpi-t",
			"--model single --pace causal --window 8",
			"--model pool --injectors 2 --balance rate --threads own",
			"--model steal --workers 3 --compute 200us --pace asap",
		} {
			t.Run(flags, func(t *testing.T) {
				t.Parallel()
				args := append(strings.Fields(flags), mpitest.Testdata("gravity-2"), "--step", "6", "--speed", "20")
				wantWhole(t, job{mpi: m, ranks: 2}.replay(t, 0, args...), 654, 3581440)
			})
		}
	})
}

// rt-4 repeats envelopes, so only the order of the posts pairs its messages rightly.
func TestPMPISeesExactlyTheLogsPosts(t *testing.T) {
	log := readLoggedStep(t, mpitest.Testdata("rt-4"), 2)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := t.TempDir()
		job{mpi: m, ranks: 4, env: []string{"POSTS_DIR=" + dir}}.replay(t, 0, mpitest.Testdata("rt-4"), "--step", "2", "--speed", "20")
		comms, subtypes := map[uint16]int{}, map[int]uint16{}
		for rank, requests := range log.Requests {
			text, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(rank)+".txt"))
			lines := strings.Split(strings.TrimSpace(string(text)), "\n")
			if err != nil || len(lines) != 2*len(requests) {
				t.Fatalf("rank %d made %d posts in two passes of %d; %v", rank, len(lines), len(requests), err)
			}
			for i, line := range lines {
				r, call := requests[i%len(requests)], "Irecv"
				if r.Send {
					call = map[bool]string{true: "Issend", false: "Isend"}[r.Size <= 4096]
				}
				if _, seen := comms[r.Subtype]; !seen {
					comms[r.Subtype], _ = strconv.Atoi(strings.Fields(line)[1])
					subtypes[comms[r.Subtype]] = r.Subtype
				}
				if want := fmt.Sprintln(call, comms[r.Subtype], r.Peer, r.Tag, r.Size); !strings.HasPrefix(line, strings.TrimSpace(want)+" ") {
					t.Fatalf("rank %d, post %d: got %q, want %q", rank, i, line, want)
				}
			}
		}
		if len(subtypes) != len(log.Subtypes) {
			t.Errorf("%d subtypes went over %d communicators", len(log.Subtypes), len(subtypes))
		}
	})
}

func TestFoldKeepsTheLogsRanks(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		r := job{mpi: m, ranks: 2}.replay(t, 0, mpitest.Testdata("gravity-32"), "--step", "6", "--fold", "--pace", "causal", "--speed", "50")
		wantWhole(t, r, 6052, 50822016)
		if r.Ranks != 32 || !r.Replay.Folded {
			t.Errorf("got %d ranks, folded %v", r.Ranks, r.Replay.Folded)
		}
	})
}

func TestFiltersAndSpareProcesses(t *testing.T) {
	log := readLoggedStep(t, mpitest.Testdata("sedov-2"), 16)
	var messages, bytes int64
	for _, pair := range log.pairs {
		send := log.At(pair.Send)
		if ms := float64(send.Posted) / log.tickRate * 1e3; log.Subtypes[send.Subtype].Name == "rho" && ms >= 10 && ms < 150 {
			messages, bytes = messages+1, bytes+send.Size
		}
	}
	if messages == 0 {
		t.Fatal("the filter of this test keeps nothing")
	}
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	wantWhole(t, job{mpi: mpitest.OpenMPI, ranks: 3}.replay(t, 0, mpitest.Testdata("sedov-2"), "--step", "16",
		"--subtype", "RHO", "--from", "10ms", "--to", "150ms"), messages, bytes)
}

func TestOwnLauncherTakesStdinAndStoresNoSecret(t *testing.T) {
	log := exchange(20, 1000, 64).save(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := freshDir(t)
		o := mpitest.Start(t, "sh", "-c", `log=$1; shift; "$@" <"$log"`, "-", log, mpitest.Binary(t), "replay", "-", "-o", dir,
			"--launcher", m.Name, "--env", "UCX_RNDV_THRESH=8192", "--env", "API=hunter2", "--env=FI_AUTH_KEY=hunter2", "--fail-if", "messages>39").Wait()
		if o.Exit != 1 {
			t.Fatalf("want the exit 1 of a crossed limit, got %s", o)
		}
		wantWhole(t, analysisOf(t, dir), 40, 40*64)
		manifest, err := result.ReadManifest(dir)
		if err != nil {
			t.Fatal(err)
		}
		if s := manifest.Setup; s.MPI.Family != m.Name || s.Environment["UCX_RNDV_THRESH"] != "8192" || strings.Contains(fmt.Sprint(s), "hunter2") {
			t.Errorf("stored %+v", s)
		}
	})
}

func TestOwnLauncherTakesPipes(t *testing.T) {
	mpitest.Need(t, "mpirun", "bash")
	log := exchange(20, 1000, 64).save(t)
	for _, line := range []string{`"$1" replay <(cat "$2") -o "$3"`, `cat "$2" | "$1" replay /dev/stdin -o "$3"`} {
		dir := freshDir(t)
		if o := mpitest.Start(t, "bash", "-c", line, "-", mpitest.Binary(t), log, dir).Wait(); o.Exit != 0 {
			t.Fatalf("%s: %s", line, o)
		}
		wantWhole(t, analysisOf(t, dir), 40, 40*64)
	}
}
