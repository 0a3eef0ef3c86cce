package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func benchOf(t *testing.T, o mpitest.Outcome, dir string) *bench.Result {
	t.Helper()
	r, err := bench.Open(dir)
	if err != nil || o.Exit != 0 {
		t.Fatal(err, o)
	}
	return r
}

func runBench(t *testing.T, m mpitest.MPI, args ...string) (*bench.Result, string) {
	t.Helper()
	dir := freshDir(t)
	return benchOf(t, mpitest.Run(t, slices.Concat([]string{"bench", "--launcher", m.Name, "--time", "1ms", "-o", dir}, args)...), dir), dir
}

// wantEveryTest demands rows of all tests that one host can have.
func wantEveryTest(t *testing.T, r *bench.Result) {
	t.Helper()
	for _, name := range bench.Names {
		if test := r.Test(name); (test == nil) != slices.Contains(bench.Groups["pairs"], name) {
			t.Errorf("%s on %s: %+v", name, r.Setup.MPI.Version, r.Tests)
		}
	}
}

func TestBenchUnderALauncher(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := freshDir(t)
		o := mpitest.Start(t, m.Launch(2, mpitest.Binary(t), "bench", "--time", "1ms", "--sizes", "8,64KiB", "--json", "-o", dir)...).Wait()
		r := benchOf(t, o, dir)
		if wantEveryTest(t, r); r.Setup.MPI.Family != m.Name || !strings.HasSuffix(r.Setup.Carrier(), ", shared memory") {
			t.Errorf("ran on %+v, %s", r.Setup.MPI, r.Setup.Carrier())
		}
		var printed struct {
			Format int
			Tests  []struct {
				Name string
				Rows []map[string]any
			}
		}
		if err := json.Unmarshal([]byte(o.Stdout), &printed); err != nil || printed.Format != 1 {
			t.Fatal(err, o)
		}
		for _, test := range printed.Tests {
			keys := map[string][]string{"latency": {"p50", "p99", "max"}, "allreduce": {"p50", "p99", "max"}, "bandwidth": {"bytes_per_second"}}
			for _, key := range keys[test.Name] {
				if value, _ := test.Rows[1][key].(float64); value <= 0 || test.Rows[1]["size"] != 65536.0 {
					t.Errorf("%s of %s: %v", key, test.Name, test.Rows)
				}
			}
		}
	})
}

func TestBenchOnAnOddNumberOfRanks(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	r, _ := runBench(t, mpitest.OpenMPI, "-n", "5", "--sizes", "1KiB", "first-message", "message-rate", "alltoall", "congestion")
	if len(r.Tests) != 4 || r.Test(bench.FirstMessage).Rows[0].Samples != 10 || r.Test(bench.MessageRate).Pairs != 2 {
		t.Errorf("%+v", r.Tests)
	}
}

func TestTheEagerLimitFollowsTheSetting(t *testing.T) {
	const header = 128 // A library counts its own header, or leaves out the limit itself.
	setting := map[mpitest.MPI]string{mpitest.OpenMPI: "OMPI_MCA_btl_vader_eager_limit", mpitest.MPICH: "UCX_RNDV_THRESH"}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, limit := range []int64{2000, 30000} {
			r, _ := runBench(t, m, "eager-limit", "--env", fmt.Sprint(setting[m], "=", limit))
			if got := bench.Limit(r.Test(bench.EagerLimit).Rows); got > limit || got < limit-header {
				t.Errorf("with a limit of %d, found %d", limit, got)
			}
		}
	})
}

func TestProgressFollowsTheSetting(t *testing.T) {
	for _, c := range []struct {
		mpi                     mpitest.MPI
		absent, variable, stuck string
		moves                   string
	}{
		{mpitest.OpenMPI, bench.Sender, "OMPI_MCA_btl_vader_single_copy_mechanism", "none", "cma"},
		{mpitest.MPICH, bench.Receiver, "MPIR_CVAR_ASYNC_PROGRESS", "0", "1"},
	} {
		mpitest.Need(t, c.mpi.Launcher)
		// A busy machine can keep a message from moving, but never make one move. So only the no is certain.
		values := []string{c.stuck}
		if mpitest.Long() {
			values = append(values, c.moves)
		}
		for _, value := range values {
			r, _ := runBench(t, c.mpi, "progress", "--env", c.variable+"="+value)
			if stuck := slices.ContainsFunc(r.Findings(), func(f bench.Finding) bool { return f.Kind == bench.NoProgress && f.Case == c.absent }); stuck != (value == c.stuck) {
				t.Errorf("%s=%s: %+v", c.variable, value, r.Findings())
			}
		}
	}
}

func TestBenchThatHangsKeepsItsEarlierTests(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		dir := freshDir(t)
		o := mpitest.Run(t, "bench", "first-message", "bandwidth", "--launcher", m.Name, "--timeout", "3s", "-o", dir,
			"--env", "LD_PRELOAD="+m.Faults(t), "--env", "FAULT=drop:0:200:0")
		r, err := bench.Open(dir)
		if wantText(t, o.Stderr, "hung during bandwidth"); err != nil || o.Exit != 3 || r.Test(bench.FirstMessage) == nil {
			t.Fatal(err, o)
		}
		for limit, exit := range map[string]int{"hang": 1, "bandwidth.p50>1s": 2} {
			if o := mpitest.Run(t, "analyze", dir, "--fail-if", limit); o.Exit != exit {
				t.Errorf("%s: %s", limit, o)
			}
		}
	})
}

func TestASavedBenchIsSwept(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	_, saved := runBench(t, mpitest.OpenMPI, "latency", "--sizes", "8,16KiB")
	dir := freshDir(t)
	o := mpitest.Run(t, "sweep", saved, "--metric", "latency.16KiB.p50", "--env", "OMPI_MCA_btl_vader_eager_limit=32768", "--rounds", "1", "--confirm", "1", "-o", dir)
	runs, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "1"))
	if wantText(t, o.Stdout, "latency.16KiB.p50", "eager_limit=32768"); len(runs) != 2 {
		t.Fatal(runs, o)
	}
	for _, run := range runs {
		if r := benchOf(t, o, run); len(r.Tests) != 1 || len(r.Tests[0].Rows) != 1 || r.Tests[0].Rows[0].Size != 16<<10 {
			t.Errorf("%+v", r.Tests)
		}
	}
}

// benchCluster runs bench on the hosts of testdata/hosts.sh, with its variables.
func benchCluster(t *testing.T, m mpitest.MPI, env string, args ...string) *bench.Result {
	t.Helper()
	needNamespaces(t)
	mpitest.Need(t, "ip")
	work := t.TempDir()
	o := mpitest.Start(t, slices.Concat([]string{"env", env}, isolated, []string{e2eFile("hosts.sh"), work, m.Launcher},
		strings.Fields(overTCP[m]), []string{"-n", "4", mpitest.Binary(t), "bench", "-o", "result"}, args)...).Wait()
	if mpitest.Long() {
		opening, _, _ := strings.Cut(o.Stdout, "\npair-latency")
		t.Log(opening)
	}
	return benchOf(t, o, filepath.Join(work, "h0", "result"))
}

func TestBenchMeetsAllPairsOfHosts(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	r := benchCluster(t, mpitest.OpenMPI, "AHEAD="+clocksApart, "pairs", "--time", "1ms")
	if a, b := len(r.Test(bench.PairLatency).Rows), len(r.Test(bench.PairBandwidth).Rows); a != 6 || b != 12 || r.Setup.Wire.Remote != "TCP" {
		t.Errorf("%d latencies and %d bandwidths over %+v", a, b, r.Setup.Wire)
	}
}

func TestBenchNamesTheSlowHostOrLink(t *testing.T) {
	needLong(t)
	mpitest.Need(t, "tc", "vde_switch", "wirefilter")
	for run := range 10 {
		m, host, other := []mpitest.MPI{mpitest.OpenMPI, mpitest.MPICH}[run%2], run%4, (run+1+run/4)%4
		for name, c := range map[string][2]string{
			"healthy": {"SLOW=", "[]"},
			"host":    {fmt.Sprint("LIMITED=", host), fmt.Sprintf("[slow-host [h%d]]", host)},
			"link":    {fmt.Sprint("SLOW=", host, " ", other), fmt.Sprintf("[slow-link [h%d h%d]]", min(host, other), max(host, other))},
		} {
			t.Run(fmt.Sprint(name, run), func(t *testing.T) {
				var named []string
				for _, f := range benchCluster(t, m, c[0], "pairs").Findings() {
					if f.Hosts != nil {
						named = append(named, fmt.Sprint(f.Kind, " ", f.Hosts))
					}
				}
				if got := fmt.Sprint(slices.Compact(named)); got != c[1] {
					t.Errorf("%s with %s: named %s", m.Name, c[0], got)
				}
			})
		}
	}
}
