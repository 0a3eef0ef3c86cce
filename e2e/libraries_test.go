package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/traffic"
)

func loadedLibrary(t *testing.T, dir string) traffic.Library {
	t.Helper()
	m, err := result.ReadManifest(dir)
	if err != nil {
		t.Fatal(err)
	}
	return m.Setup.MPI
}

// wantOneError demands a refusal in one message, with no banner of the launcher's.
func wantOneError(t *testing.T, o mpitest.Outcome, text string) {
	t.Helper()
	if o.Exit != 2 || strings.Count(o.Stderr, "mpistalls: ") != 1 || strings.Contains(o.Stderr, "-----") {
		t.Errorf("want one message and exit 2, got %s", o)
	}
	wantText(t, o.Stderr, text)
}

func TestALibraryOfTheOtherFamilyIsRefused(t *testing.T) {
	other := map[mpitest.MPI]string{mpitest.OpenMPI: "libmpich.so.12", mpitest.MPICH: "libmpi.so.40"}
	mpitest.Need(t, mpitest.OpenMPI.Launcher, mpitest.MPICH.Launcher)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		wantOneError(t, mpitest.Run(t, "demo", "-o", freshDir(t), "--launcher", m.Name, "--mpi-lib", other[m]), "not the launcher's library")
	})
}

func TestWithoutAnMPI(t *testing.T) {
	for _, args := range [][]string{{"demo"}, {"replay", mpitest.Testdata("sedov-2"), "--step", "2"}} {
		o := mpitest.Start(t, slices.Concat([]string{"env", "PATH=" + t.TempDir(), mpitest.Binary(t)}, args, []string{"-o", freshDir(t)})...).Wait()
		wantOneError(t, o, "apt-get install openmpi-bin")
	}
}

func TestTheLaunchersOwnErrorIsShown(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	o := mpitest.Run(t, "demo", "-o", freshDir(t), "--launcher", "openmpi", "--launcher-arg=--map-by", "--launcher-arg=nonsense")
	if wantText(t, o.Stderr, "-----", "nonsense", "see its message above"); o.Exit != 2 {
		t.Error(o)
	}
}

func TestTheLibrarysExitHandlersRun(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		preload := "LD_PRELOAD=" + m.Library(t, "testdata/farewell.c")
		for _, args := range [][]string{
			{"replay", mpitest.Testdata("sedov-2"), "--step", "15"},
			{"replay", recorded(t, m, 2, "cases.c", "balanced", "1")},
			{"bench", "--tests", "latency", "--sizes", "8", "--time", "1ms"},
		} {
			line := slices.Concat([]string{"env", preload}, mpitest.Cached(t), args, []string{"-o", freshDir(t)})
			if o := mpitest.Start(t, m.Launch(2, line...)...).Wait(); o.Exit != 0 || strings.Count(o.Stderr, "farewell") != 2 {
				t.Errorf("%q: %s", args, o)
			}
		}
	})
}

// MPISTALLS_LAUNCHERS lists the mpirun of other installations, such as
// /opt/openmpi-5/bin/mpirun:/opt/mpich-5/bin/mpirun.
func otherLaunchers(t *testing.T) []string {
	launchers := filepath.SplitList(os.Getenv("MPISTALLS_LAUNCHERS"))
	if len(launchers) == 0 {
		t.Skip("MPISTALLS_LAUNCHERS names no mpirun")
	}
	t.Setenv("OMPI_MCA_btl", "^tcp")
	t.Setenv("OMPI_CC", "gcc") // conda's wrappers name a compiler of their own.
	t.Setenv("MPICH_CC", "gcc")
	return launchers
}

func TestOtherInstallations(t *testing.T) {
	log := mpitest.Testdata("gravity-2")
	for i, launcher := range otherLaunchers(t) {
		bin, self := filepath.Dir(launcher), mpitest.Binary(t)
		if !exists(bin + "/mpicc") { // Intel's runtime can build no fault. The next test runs it.
			continue
		}
		for how, line := range map[string][]string{
			"under its mpirun": {launcher, "-n", "2", self, "replay", log, "--step=14"},
			"on the PATH":      {"env", "PATH=" + bin + ":" + os.Getenv("PATH"), self, "replay", log, "--step=14"},
			"with --launcher":  {self, "replay", log, "--step=14", "--launcher", launcher},
		} {
			dir := freshDir(t)
			if o := mpitest.Start(t, append(line, "-o", dir)...).Wait(); o.Exit != 0 || !analysisOf(t, dir).Complete {
				t.Fatalf("%s %s: %s", launcher, how, o)
			}
			if got := loadedLibrary(t, dir); !strings.HasPrefix(got.Path, filepath.Dir(bin)+"/") {
				t.Errorf("%s %s loaded %+v", launcher, how, got)
			}
		}
		m := mpitest.MPI{Name: fmt.Sprint("other", i), Launcher: launcher, CC: filepath.Join(bin, "mpicc")}
		for fault, want := range map[string]string{"drop": "hang on rank 1", "kill": "incomplete on rank 1"} {
			dir := freshDir(t)
			o := mpitest.Run(t, "replay", log, "--step=14", "-o", dir, "--launcher", launcher, "--timeout", "1s",
				"--env", "LD_LIBRARY_PATH="+filepath.Dir(bin)+"/lib", "--env", "LD_PRELOAD="+m.Faults(t), "--env", "FAULT="+fault+":1:500:0")
			if got := firstFinding(analysisOf(t, dir)); o.Exit != 3 || got != want || fault == "drop" && strings.Contains(o.Stderr, "-----") {
				t.Errorf("%s with %s: got %s, %s", launcher, fault, got, o)
			}
		}
	}
}

// threeCommands is a script that records $PROGRAM, replays that and benchmarks, each under $RUN and into $RESULT.
const threeCommands = `mkdir "$RESULT" && $RUN "$MPISTALLS" record -o "$RESULT/record" -- "$PROGRAM" straggler &&
	$RUN "$MPISTALLS" replay "$RESULT/record" -o "$RESULT/replay" $LIBRARY &&
	$RUN "$MPISTALLS" bench --time 1ms --sizes 8,64KiB -o "$RESULT/bench" $LIBRARY`

// wantThreeResults demands that all of them are whole, and of one library, which it returns.
func wantThreeResults(t *testing.T, o mpitest.Outcome, dir string) traffic.Library {
	t.Helper()
	r := benchOf(t, o, filepath.Join(dir, "bench"))
	wantEveryTest(t, r)
	recorded, replayed := openRecording(t, filepath.Join(dir, "record")), openRecording(t, filepath.Join(dir, "replay"))
	for _, s := range []*traffic.Step{recorded, replayed} {
		if wantStates(t, s, traffic.Finished); s.Ranks != 2 || s.Setup().MPI.Version != r.Setup.MPI.Version || s.Setup().MPI.Family != r.Setup.MPI.Family {
			t.Errorf("%d ranks on %+v, and bench on %+v", s.Ranks, s.Setup().MPI, r.Setup.MPI)
		}
	}
	if a, b := len(callsOf(t, recorded, 1)), len(callsOf(t, replayed, 1)); a < 10 || b < a/2 {
		t.Errorf("%d calls were recorded, and %d replayed", a, b)
	}
	t.Log(r.Setup.MPI, r.Setup.Carrier(), "; recorded on", recorded.Setup().Carrier(), "; eager to", bench.Limit(r.Test(bench.EagerLimit).Rows))
	return r.Setup.MPI
}

// An installation with no headers runs the program of the last before it that has some, so put MPICH just before Intel MPI.
func TestThreeCommandsOnOtherInstallations(t *testing.T) {
	built := map[string]string{}
	for _, launcher := range otherLaunchers(t) {
		prefix := filepath.Dir(filepath.Dir(launcher))
		for _, abi := range []string{"", "_abi"} {
			library := ""
			if abi != "" {
				if library = "--mpi-lib=" + prefix + "/lib/libmpi_abi.so.1"; !exists(prefix + "/lib/libmpi_abi.so.1") {
					continue
				}
			}
			if exists(prefix + "/include/mpi" + abi + ".h") {
				// With these tags, LD_LIBRARY_PATH goes before the folder that the wrapper puts into the program.
				built[abi] = filepath.Join(t.TempDir(), "cases")
				if o := mpitest.Start(t, "sh", "-c", `$("$0" -show -g -pthread -o "$1" "$2") -Wl,--enable-new-dtags`,
					prefix+"/bin/mpicc"+abi, built[abi], mpitest.Source("cases.c")).Wait(); o.Exit != 0 {
					t.Fatal(o)
				}
			}
			t.Run(filepath.Base(prefix)+abi, func(t *testing.T) {
				dir := freshDir(t)
				o := mpitest.Start(t, "env", "PATH="+prefix+"/bin:"+os.Getenv("PATH"), mpitest.Cached(t)[1], "RUN="+launcher+" -n 2", "LIBRARY="+library,
					"MPISTALLS="+mpitest.Binary(t), "PROGRAM="+built[abi], "LD_LIBRARY_PATH="+prefix+"/lib", "RESULT="+dir, "sh", "-c", threeCommands).Wait()
				if got := wantThreeResults(t, o, dir); !strings.HasPrefix(got.Path, prefix+"/") || (got.Family == traffic.StandardABI) != (abi != "") {
					t.Errorf("loaded %+v", got)
				}
			})
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
