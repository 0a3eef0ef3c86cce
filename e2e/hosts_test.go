package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
)

// isolated starts a command line whose network, mounts and processes end with it.
var isolated = strings.Fields("unshare --net --uts --mount --pid --fork --kill-child --mount-proc")

// needNamespaces skips the test for an ordinary user, and for root in a plain container.
func needNamespaces(t *testing.T) {
	t.Helper()
	if out, err := exec.Command(isolated[0], append(isolated[1:], "--time", "true")...).CombinedOutput(); err != nil {
		t.Skipf("this test needs root and namespaces: %v: %s", err, out)
	}
}

func needLong(t *testing.T) {
	t.Helper()
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG=1 to run this")
	}
}

func e2eFile(name string) string { return filepath.Join(mpitest.Root(), "e2e", "testdata", name) }

// A cluster is the four hosts of testdata/hosts.sh, which explains ahead and slow.
type cluster struct {
	mpi                mpitest.MPI
	ahead, slow, fault string
}

const (
	clocksApart     = "100 5000 0 77"
	clusterMessages = 4 * 120
)

var overTCP = map[mpitest.MPI]string{
	mpitest.OpenMPI: "--host h0,h1,h2,h3 --bind-to none --mca plm_rsh_agent /run/rsh --mca plm_rsh_no_tree_spawn 1 " +
		"--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0 --mca mpi_yield_when_idle 1",
	mpitest.MPICH: "-hosts h0,h1,h2,h3 -launcher rsh -launcher-exec /run/rsh -genv UCX_TLS tcp,self -genv UCX_NET_DEVICES eth0",
}

// replay runs a log that only the first host has, from a login node that sees no
// host's files. It returns the result folder of each host.
func (c cluster) replay(t *testing.T, args ...string) (o mpitest.Outcome, dirs []string) {
	t.Helper()
	needNamespaces(t)
	mpitest.Need(t, "ip")
	work := t.TempDir()
	for n := range 4 {
		dirs = append(dirs, filepath.Join(work, fmt.Sprint("h", n), "result"))
	}
	log := synthLog(t, "all-to-all", "--ranks", "4", "--messages", fmt.Sprint(clusterMessages/4), "--size", "64", "--gap", "1ms")
	if err := os.Rename(filepath.Dir(log), filepath.Join(work, "h0")); err != nil {
		t.Fatal(err)
	}
	args = append(args, "--launcher", c.mpi.Name, "-n", "4")
	for arg := range strings.FieldsSeq(overTCP[c.mpi]) {
		args = append(args, "--launcher-arg="+arg)
	}
	if c.fault != "" {
		args = append(args, "--env", "LD_PRELOAD="+c.mpi.Faults(t), "--env", "FAULT="+c.fault)
	}
	return mpitest.Start(t, slices.Concat([]string{"env", "AHEAD=" + c.ahead, "SLOW=" + c.slow}, isolated,
		[]string{e2eFile("hosts.sh"), work, mpitest.Binary(t), "replay", filepath.Base(log), "-o", "result"}, args)...).Wait(), dirs
}

func (c cluster) succeed(t *testing.T, args ...string) (*analysis.Report, string) {
	t.Helper()
	o, dirs := c.replay(t, args...)
	if o.Exit != 0 {
		t.Fatal(o)
	}
	first, _ := os.ReadFile(filepath.Join(dirs[0], "run.json"))
	for _, dir := range dirs[1:] { // On a shared folder that only looks apart, any host's may be the one that stays.
		if own, err := os.ReadFile(filepath.Join(dir, "run.json")); err != nil || string(own) != string(first) {
			t.Errorf("%s has another run.json than the first host; %v", dir, err)
		}
	}
	r := analysisOf(t, dirs[0])
	wantWhole(t, r, clusterMessages, 64*clusterMessages)
	return r, dirs[0]
}

// wantClocks holds every measured offset against the true one, and every message against causality.
func wantClocks(t *testing.T, dir string, ahead ...time.Duration) {
	t.Helper()
	m, err := result.ReadManifest(dir)
	if err != nil || len(m.Clocks) < 2 {
		t.Fatalf("want the clocks compared before and after: %v, %+v", err, m)
	}
	for _, sync := range m.Clocks {
		for process, o := range sync.Offsets {
			if off := time.Duration(o.Ahead) - (ahead[process] - ahead[0]); off.Abs() > time.Duration(o.Error) {
				t.Errorf("the offset of process %d is off by %v, but claims %d ns", process, off, o.Error)
			}
		}
	}
	step, err := result.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	pass, err := step.Pass(0)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range pass.Messages {
		if flight := m.Recv.Done - m.Send.Posted; flight < -step.ClockError || time.Duration(flight) > 20*time.Second {
			t.Fatalf("a message from %d to %d flew for %v", m.Src, m.Dst, time.Duration(flight))
		}
	}
}

func TestFourHostsWithClocksApart(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		r, dir := cluster{mpi: m, ahead: clocksApart}.succeed(t)
		wantClocks(t, dir, 100*time.Second, 5000*time.Second, 0, 77*time.Second)
		wantText(t, strings.Join(slices.Concat(r.Trust, r.Notes), " "), "Clocks agree to", "ppm")
		if run, err := result.ReadManifest(dir); err != nil || len(run.Idle.Links) != 6 || run.Setup.Wire.Remote != "TCP" {
			t.Errorf("want the idle time of 6 links over TCP: %v, %+v", err, run)
		}
		if !mpitest.Long() {
			return
		}
		equal, dir := cluster{mpi: m}.succeed(t)
		wantClocks(t, dir, 0, 0, 0, 0)
		t.Logf("transits in ns: %+v with clocks apart (error %d), %+v with equal ones", r.Transit, *r.ClockError, equal.Transit)
		if len(r.Outliers)+len(equal.Outliers) > 0 {
			t.Errorf("no link is slow, but got %v and %v", r.Outliers, equal.Outliers)
		}
	})
}

func TestClocksApartOnOneHost(t *testing.T) {
	needNamespaces(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		dir := freshDir(t)
		const shifted = `exec unshare --time --monotonic $((${PMI_RANK:-$OMPI_COMM_WORLD_RANK} * 900)) --fork "$@"`
		if o := mpitest.Start(t, m.Launch(2, "sh", "-c", shifted, "sh",
			mpitest.Binary(t), "replay", exchange(50, 20_000, 64).save(t), "-o", dir)...).Wait(); o.Exit != 0 {
			t.Fatal(o)
		}
		wantClocks(t, dir, 0, 900*time.Second)
	})
}

func TestASlowLinkIsNamed(t *testing.T) {
	needLong(t)
	mpitest.Need(t, "vde_switch", "wirefilter")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for slow, want := range map[string]string{
			"0 2": "the link between hosts h0 and h2 (ranks 0 and 2)",
			"1 3": "the link between hosts h1 and h3 (ranks 1 and 3)",
			"0":   "host h0 (rank 0)",
			"2":   "host h2 (rank 2)",
		} {
			r, _ := cluster{mpi: m, ahead: clocksApart, slow: slow}.succeed(t, "--repeat", "3")
			if len(r.Outliers) != 1 || r.Outliers[0].Name != want {
				t.Errorf("want %s, got %+v", want, r.Outliers)
			}
			t.Log(r.Verdict)
		}
	})
}

func TestFailuresAcrossHosts(t *testing.T) {
	needLong(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for rank := range 4 {
			for fault, cause := range map[string]string{"drop": "hang", "kill": "incomplete"} {
				t.Run(fmt.Sprint(fault, rank), func(t *testing.T) {
					c := cluster{mpi: m, ahead: clocksApart, fault: fmt.Sprintf("%s:%d:300:0", fault, rank)}
					o, dirs := c.replay(t, "--timeout", "2s")
					if fault == "drop" { // After a hang the records come together.
						dirs = dirs[:1]
					}
					if o.Exit == 0 || fault == "drop" && o.Exit != 3 {
						t.Error(o)
					}
					r := analysisOf(t, dirs...)
					if got, want := firstFinding(r), fmt.Sprintf("%s on rank %d", cause, rank); got != want || r.Messages != clusterMessages {
						t.Errorf("got %s and %d messages, want %s: %s\n%s", got, r.Messages, want, r.Verdict, o)
					}
				})
			}
		}
	})
}
