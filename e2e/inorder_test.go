package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/traffic"
)

var otherMPI = map[mpitest.MPI]mpitest.MPI{mpitest.OpenMPI: mpitest.MPICH, mpitest.MPICH: mpitest.OpenMPI}

func recorded(t *testing.T, m mpitest.MPI, ranks int, program string, args ...string) string {
	t.Helper()
	o, dir := m.Record(t, ranks, slices.Concat([]string{m.Program(t, program)}, args)...)
	if o.Exit != 0 {
		t.Fatal(o)
	}
	return dir
}

// inOrder replays a recording with a launcher of its own, and returns what it printed on one line.
func inOrder(t *testing.T, m mpitest.MPI, exit int, recording string, flags ...string) (text, dir string) {
	t.Helper()
	mpitest.Need(t, m.Launcher)
	dir = freshDir(t)
	o := mpitest.Start(t, slices.Concat(mpitest.Cached(t), []string{"replay", recording, "--launcher", m.Name, "-o", dir}, flags)...).Wait()
	if o.Exit != exit {
		t.Fatalf("replay %q: want exit %d, got %s", flags, exit, o)
	}
	return strings.Join(strings.Fields(o.Stdout+o.Stderr), " "), dir
}

func runOf(t *testing.T, args ...string) *analysis.Report {
	t.Helper()
	o := mpitest.Run(t, append([]string{"analyze", "--json"}, args...)...)
	var all struct{ Run *analysis.Report }
	if err := json.Unmarshal([]byte(o.Stdout), &all); err != nil || all.Run == nil {
		t.Fatalf("analyze %q: %v, %s", args, err, o)
	}
	return all.Run
}

func counts(r *analysis.Report) string {
	return fmt.Sprintf("%d messages, %d bytes, %d collectives, %d unmatched", r.Messages, r.Bytes, r.Collectives, r.Unmatched)
}

// Each program is recorded where its sends are buffered, and replayed where most are not.
func TestRandomProgramsReplayOnEitherMPI(t *testing.T) {
	t.Setenv("OMPI_MCA_btl_vader_eager_limit", "32768")
	t.Setenv("UCX_RNDV_THRESH", "32768")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		first, last := 0, 39
		if !mpitest.Long() {
			first = map[mpitest.MPI]int{mpitest.OpenMPI: 1, mpitest.MPICH: 0}[m]
			last = first
		}
		for seed := first; seed <= last; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { replayRandom(t, m, seed) })
		}
	})
}

func replayRandom(t *testing.T, m mpitest.MPI, seed int) {
	ranks, threads := []int{3, 2, 2, 4}[seed%4], []int{1, 2, 1, 1}[seed%4]
	recording := recorded(t, m, ranks, "random.c", fmt.Sprint(seed), fmt.Sprint(threads))
	text, dir := inOrder(t, otherMPI[m], 0, recording, "--timeout", "4s", "--env", "OMPI_MCA_btl_vader_eager_limit=256", "--env", "UCX_RNDV_THRESH=256")
	if got, want := counts(runOf(t, dir)), counts(runOf(t, recording)); got != want || strings.Contains(text, "no prediction") {
		t.Errorf("it replayed %s, want %s: %.200s", got, want, text)
	}
}

// This recording of random.c 5 2 has threads that post while another waits, in an order that relies on buffering.
func TestThreadsThatLoseTheirOrderGoAtTheirOwnPace(t *testing.T) {
	mpitest.Need(t, mpitest.MPICH.CC)
	recording := filepath.Join("testdata", "threads")
	text, dir := inOrder(t, mpitest.MPICH, 0, recording, "--timeout", "2s", "--env", "UCX_RNDV_THRESH=256")
	wantText(t, text, "Under this set-up, the run takes", "Each thread went at its own pace.")
	if got, want := counts(runOf(t, dir)), counts(runOf(t, recording)); got != want {
		t.Errorf("it replayed %s, want %s", got, want)
	}
}

func TestARecordingsCauseComesBack(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.CC)
	recording := recorded(t, mpitest.OpenMPI, 2, "cases.c", "straggler", "10")
	// Under the user's launcher, rank 0 gives the summary.
	dir := freshDir(t)
	o := mpitest.Start(t, m.Launch(2, append(mpitest.Cached(t), "replay", recording, "-o", dir)...)...).Wait()
	wantText(t, o.String(), "exit 0", "Under this set-up, the run takes", "recorded on Open MPI")
	r := runOf(t, dir)
	if counts(r) != counts(runOf(t, recording)) || !slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
		return f.Cause == finding.LateCollective && f.Rank == 1 && f.Site == "sum, cases.c:27"
	}) {
		t.Errorf("the replay has %s, and %+v", counts(r), r.Findings)
	}

	text, dir := inOrder(t, m, 0, recording, "--without", "late-collective", "--step", "3", "--repeat", "2")
	wantText(t, text, "without late-collective, step 3 takes", "median of 2")
	if got := runOf(t, filepath.Join(dir, "run-2")); got.Collectives != 1 {
		t.Errorf("one step has %s", counts(got))
	}
	for want, flags := range map[string][]string{
		"there is no step 99":      {"--step", "99"},
		"has 2 ranks, but the job": {"-n", "3"},
		"add --pace log":           {"--poll", "testsome"},
		"no point-to-point":        {"--pace", "log"},
	} {
		text, dir := inOrder(t, m, 2, recording, flags...)
		if _, err := os.Stat(dir); !strings.Contains(text, want) || err == nil {
			t.Errorf("%q left a folder, or said %s", flags, text)
		}
	}
}

// MPICH halves a long reduction only for a predefined operator, which changes the bytes on the wire.
func TestAReductionKeepsItsKindOfOperator(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		_, dir := inOrder(t, otherMPI[m], 0, recorded(t, m, 2, "loops.c", "operators", "4"))
		replayed, err := record.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		var got []traffic.Operator
		for c, err := range replayed.Program.Calls(1, 0) {
			if err != nil {
				t.Fatal(err)
			} else if c.Bytes > 0 {
				got = append(got, c.Operator)
			}
		}
		if want := []traffic.Operator{0, 0, 1, 1, 2, 2, 0, 0}; !slices.Equal(got, want) {
			t.Errorf("the replay's operators are %v, not %v", got, want)
		}
	})
}

// The sender reaches MPI_Finalize while the receiver still searches its queue.
func TestAReplayOverTCPReturnsFromFinalize(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.CC)
	inOrder(t, m, 0, recorded(t, m, 2, "loops.c", "reversed", "5000"), "--repeat", "3", "--timeout", "5s",
		"--env", "UCX_TLS=tcp,self", "--env", "UCX_NET_DEVICES=lo", "--env", "MPIR_CVAR_NOLOCAL=1")
}

func TestARecordingsMessagesGoToTheInjector(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.CC)
	recording := recorded(t, m, 2, "cases.c", "balanced", "3")
	for _, flags := range [][]string{{"--pace", "log"}, {"--fold", "-n", "1"}} {
		_, dir := inOrder(t, m, 0, recording, flags...)
		wantWhole(t, analysisOf(t, dir), 6, 6*512)
	}
}

func TestAProgramThatReliesOnBufferingHangsWithoutIt(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.CC)
	t.Setenv("UCX_RNDV_THRESH", "1m")
	recording := recorded(t, m, 2, "cases.c", "head-to-head", "4")
	text, hung := inOrder(t, m, 3, recording, "--env", "UCX_RNDV_THRESH=1k", "--timeout", "1s")
	wantText(t, text, "The recording finished, and the replay did not.", "relies on buffering", "head_to_head, cases.c:")

	// That result is the recording of a hang.
	text, _ = inOrder(t, m, 3, hung, "--env", "UCX_RNDV_THRESH=1k", "--timeout", "1s")
	wantText(t, text, "The replay hung, as the recording did.")
}
