package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

// asMachine hides from a rank that the hosts of testdata/hosts.sh are one machine, so that their clocks have to be measured.
const asMachine = `hostname >/dev/shm/boot && mount --bind /dev/shm/boot /proc/sys/kernel/random/boot_id && exec "$@"`

// recordOnHosts records a rank on each of two hosts whose clocks are far apart. A relative folder is each host's own.
func recordOnHosts(t *testing.T, m mpitest.MPI, work, dir string, args ...string) mpitest.Outcome {
	t.Helper()
	needNamespaces(t)
	mpitest.Need(t, "ip")
	launcher := slices.Concat([]string{m.Launcher, "-np", "2"}, strings.Fields(strings.Replace(overTCP[m], ",h2,h3", "", 1)))
	return mpitest.Start(t, slices.Concat([]string{"env", "AHEAD=" + clocksApart}, isolated, []string{e2eFile("hosts.sh"), work},
		launcher, []string{"sh", "-c", asMachine, "sh"}, mpitest.Recorder(t, dir, args...))...).Wait()
}

// wantOneClock checks that no rank left a sum before the other had entered it, up to where their calls differ.
func wantOneClock(t *testing.T, s *traffic.Step) {
	t.Helper()
	a, b := callsOf(t, s, 0), callsOf(t, s, 1)
	for i := 0; i < min(len(a), len(b)) && a[i].Function == b[i].Function; i++ {
		if a[i].Function.Class() == traffic.AllToAll && max(a[i].Enter, b[i].Enter) > min(a[i].Exit, b[i].Exit)+s.ClockError {
			t.Errorf("with a clock error of %d, %v took from %d to %d and from %d to %d", s.ClockError, a[i].Function, a[i].Enter, a[i].Exit, b[i].Enter, b[i].Exit)
		}
	}
}

func TestRecordingOnHostsThatShareNoFolder(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		work := t.TempDir()
		o := recordOnHosts(t, m, work, "run", "--timeout", "300ms", m.Program(t, "cases.c"), "skipped-collective")
		if o.Exit != 3 || strings.Count(o.Stderr, "every rank has been stuck") != 1 {
			t.Fatal(o)
		}
		dirs := []string{filepath.Join(work, "h0", "run"), filepath.Join(work, "h1", "run")}
		if s := openRecording(t, dirs[1]); !slices.Equal(s.Silent, []int{0}) {
			t.Errorf("the second host's folder lacks ranks %v", s.Silent)
		}
		merged := t.TempDir()
		if o := mpitest.Start(t, "sh", "-c", `cp -r "$1" "$0" && cp -r "$2" "$0"`, merged, dirs[0], dirs[1]).Wait(); o.Exit != 0 {
			t.Fatal(o)
		}
		for _, s := range []*traffic.Step{openRecording(t, dirs...), openRecording(t, filepath.Join(merged, "run"))} {
			if fmt.Sprint(s.Hosts) != "[h0 h1]" || s.ClockError == 0 || s.ClockError > traffic.Time(time.Second) || len(prose.Notes(s)) > 0 {
				t.Fatalf("hosts %v, clock error %d, notes %q", s.Hosts, s.ClockError, prose.Notes(s))
			}
			wantStates(t, s, traffic.Hung)
			wantOneClock(t, s)
		}
	})
}

func TestRecordingUnderTimeNamespaces(t *testing.T) {
	needNamespaces(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := filepath.Join(t.TempDir(), "run")
		const shifted = `exec unshare --time --monotonic $((5000 * ${OMPI_COMM_WORLD_RANK:-$PMI_RANK})) --fork "$@"`
		job := slices.Concat([]string{"sh", "-c", shifted, "sh"}, mpitest.Recorder(t, dir, m.Program(t, "cases.c"), "balanced", "2"))
		if o := mpitest.Start(t, m.Launch(2, job...)...).Wait(); o.Exit != 0 {
			t.Fatal(o)
		}
		s := openRecording(t, dir)
		if wantOneClock(t, s); s.ClockError != 0 {
			t.Errorf("one machine has a clock error of %d", s.ClockError)
		}
	})
}
