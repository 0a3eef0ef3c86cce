package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/traffic"
)

// launchWithFault replays a step of gravity-2 unpaced, and returns the result's folder.
func launchWithFault(t *testing.T, m mpitest.MPI, step, fault string, more ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "result")
	args := []string{"replay", mpitest.Testdata("gravity-2"), "--step", step, "--pace", "asap", "--quiet", "-o", dir,
		"--launcher", m.Launcher, "--env", "LD_PRELOAD=" + m.Faults(t)}
	if fault != "" {
		args = append(args, "--env", "FAULT="+fault)
	}
	if o := mpitest.Run(t, append(args, more...)...); o.Exit != 0 && o.Exit != 3 {
		t.Fatal(o)
	}
	return dir
}

func TestCompareGate(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		plain := launchWithFault(t, m, "16", "", "--repeat", "3")
		single := launchWithFault(t, m, "2", "", "--env", "LD_PRELOAD=", "--env", "MODE=hunter2")
		paced := launchWithFault(t, m, "16", "", "--repeat", "3", "--pace", "log", "--speed", "20", "--reuse-buffers")
		corrupt := launchWithFault(t, m, "16", "flip:0:10:0", "--warmup", "0")
		const gate = "--fail-on-regression"
		for _, c := range []struct {
			args []string
			exit int
			says []string
		}{
			{[]string{"compare", plain, single}, 0, []string{"Too few passes", "The traffic differs", "LD_PRELOAD", "MODE"}},
			{[]string{"compare", plain, single, gate}, 2, []string{"cannot rule out a regression"}},
			{[]string{"compare", plain, corrupt, gate, "--json"}, 1, []string{`"outcome": "failed"`, "corrupt (rank"}},
			{[]string{"compare", plain, filepath.Dir(plain), gate, "--markdown", "--plots", t.TempDir()}, 2, []string{"| span |", "same launch", "compare-tail.png"}},
			{[]string{"compare", paced, plain, gate, "--metric", "span", "--tolerance", "1e6"}, 2, []string{"At --pace log"}},
			{[]string{"analyze", paced, "--fail-if", "corrupt"}, 2, []string{"without --reuse-buffers"}},
			{[]string{"analyze", plain, "--fail-if", "late-sender"}, 2, []string{"late posts"}},
			{[]string{"analyze", plain, "--fail-if", "corrupt"}, 0, nil},
		} {
			o := mpitest.Run(t, c.args...)
			if o.Exit != c.exit || strings.Contains(o.String(), "hunter2") || slices.ContainsFunc(c.says, func(s string) bool { return !strings.Contains(o.String(), s) }) {
				t.Errorf("%s: wanted exit %d and %q, got %v", c.args, c.exit, c.says, o)
			}
		}
	})
}

func TestCompareCatchesAStallInOnePass(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("needs a quiet machine; set MPISTALLS_LONG=1")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		before, after := t.TempDir(), t.TempDir()
		for i := range 5 {
			launchWithFault(t, m, "6", "", "--repeat", "10", "-o", filepath.Join(before, fmt.Sprint(i)))
			// A pass has 654 posts, so this strikes in the sixth timed one.
			launchWithFault(t, m, "6", "slow-test:0:4000:500000", "--repeat", "10", "-o", filepath.Join(after, fmt.Sprint(i)))
		}
		if o := mpitest.Run(t, "compare", before, after, "--metric", "stalls.max", "--fail-on-regression"); o.Exit != 1 {
			t.Error(o)
		}
	})
}

// TestCompareErrorRates needs a machine with nothing else to do.
func TestCompareErrorRates(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG=1")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		read := func(fault string) compare.Launch {
			sides, err := compare.Reader{}.Read(launchWithFault(t, m, "14", fault, "--repeat", "10"))
			if err != nil || sides[0].Failure() != "" {
				t.Fatal(err, sides)
			}
			return sides[0].Launches[0]
		}
		// Neighbours are compared, so 41 launches make 40 comparisons. The fault counts
		// in whole microseconds, so what it leaves over or short of 2x is scaled away.
		plain, slowed := []compare.Launch{read("")}, []compare.Launch{}
		for range 20 {
			plain = append(plain, read(""), read(""))
			slowed = append(slowed, read("every-post:-1:0:4"))
		}

		same := outcomes(plain[:40], plain[1:], 1)
		slowdown := compare.Span.Change(compare.Side{Launches: plain}, compare.Side{Launches: slowed}, 1, 0)
		before := everyOther(plain[2:])
		planted := outcomes(before, stretch(slowed, 2/slowdown.Value), 1)
		t.Logf("against itself: %v; against the planted %v: %v, and at 2x: %v", same, slowdown.Value, outcomes(before, slowed, 1), planted)
		if alarms := 40 - same[compare.Same] - same[compare.TooFew]; alarms > 2 || planted[compare.Worse] < 20 || slowdown.Value < 1.5 {
			t.Fail()
		}
		var spans []float64
		for _, l := range plain {
			e, _ := compare.Span.Estimate(compare.Side{Launches: []compare.Launch{l}})
			spans = append(spans, math.Log(e.Value))
		}
		t.Logf("the span varies by %.1f%% between launches", 100*stat.StdDev(spans, nil))
		for _, launches := range []int{1, 3, 5, 10} {
			t.Logf("with %d launches a side, the least slowdown always caught is %s", launches, leastCaught(plain, launches))
		}
	})
}

func everyOther(launches []compare.Launch) (half []compare.Launch) {
	for pair := range slices.Chunk(launches, 2) {
		half = append(half, pair[0])
	}
	return half
}

// outcomes compares each run of n launches in a with the same run in b.
func outcomes(a, b []compare.Launch, n int) map[compare.Outcome]int {
	count := map[compare.Outcome]int{}
	for i := 0; i+n <= min(len(a), len(b)); i++ {
		r := compare.Compare(compare.Side{Launches: a[i : i+n]}, []compare.Side{{Launches: b[i : i+n]}},
			compare.Options{Tolerance: compare.DefaultTolerance})
		count[r.Comparisons[0].Outcome]++
	}
	return count
}

// stretch multiplies the spans of launches, in finer steps than a fault can.
func stretch(launches []compare.Launch, factor float64) []compare.Launch {
	launches = slices.Clone(launches)
	for i := range launches {
		passes := slices.Clone(launches[i].Passes)
		for j := range passes {
			passes[j].Span = traffic.Time(factor * float64(passes[j].Span))
		}
		launches[i].Passes = passes
	}
	return launches
}

func leastCaught(plain []compare.Launch, n int) string {
	for factor := 1.05; factor < 3; factor += 0.05 {
		count := outcomes(everyOther(plain), stretch(everyOther(plain[1:]), factor), n)
		if len(count) == 1 && count[compare.Worse] > 0 {
			return fmt.Sprintf("%.2fx", factor)
		}
	}
	return "over 3x"
}

func TestRecordingsAreGatedAndCompared(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		cases := m.Program(t, "cases.c")
		_, late := m.Record(t, 2, cases, "spinning", "5")
		_, crashed := m.Record(t, 2, cases, "crash", "5")
		_, other := m.Record(t, 2, cases, "wildcards", "9")
		const gate = "--fail-on-regression"
		for _, c := range []struct {
			args []string
			exit int
			says string
		}{
			{[]string{"analyze", late, "--fail-if", "messages==5 && collectives==2 && budget.compute>1%"}, 1, "run crossed"},
			{[]string{"analyze", late, "--fail-if", "hang || no-progress>1m || budget.mpi>100%"}, 0, ""},
			{[]string{"analyze", late, "--fail-if", "corrupt"}, 2, "cannot be checked"},
			{[]string{"analyze", crashed, "--fail-if", "late-collective>1m"}, 2, "cannot be checked"},
			{[]string{"compare", late, late, gate}, 2, "same launch"},
			{[]string{"compare", late, other, gate}, 2, "traffic differs"},
			{[]string{"compare", late, crashed, gate}, 1, "incomplete (rank 1)"},
		} {
			if o := mpitest.Run(t, c.args...); o.Exit != c.exit || !strings.Contains(o.String(), c.says) {
				t.Errorf("%s: want exit %d and %q, got %s", c.args, c.exit, c.says, o)
			}
		}
	})
}
