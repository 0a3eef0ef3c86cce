package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

// MPISTALLS_LAUNCHERS lists the mpirun of other installations, such as
// /opt/openmpi-5/bin/mpirun:/opt/mpich-5/bin/mpirun.
func TestOtherInstallations(t *testing.T) {
	launchers := filepath.SplitList(os.Getenv("MPISTALLS_LAUNCHERS"))
	if len(launchers) == 0 {
		t.Skip("MPISTALLS_LAUNCHERS names no mpirun")
	}
	t.Setenv("OMPI_MCA_btl", "^tcp")
	t.Setenv("OMPI_CC", "gcc") // conda's wrappers name a compiler of their own.
	t.Setenv("MPICH_CC", "gcc")
	for i, launcher := range launchers {
		bin, self := filepath.Dir(launcher), mpitest.Binary(t)
		for how, line := range map[string][]string{
			"under its mpirun": {launcher, "-n", "2", self, "demo"},
			"on the PATH":      {"env", "PATH=" + bin + ":" + os.Getenv("PATH"), self, "demo"},
			"with --launcher":  {self, "demo", "--launcher", launcher},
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
			o := mpitest.Run(t, "demo", "-o", dir, "--launcher", launcher, "--timeout", "1s",
				"--env", "LD_LIBRARY_PATH="+filepath.Dir(bin)+"/lib", "--env", "LD_PRELOAD="+m.Faults(t), "--env", "FAULT="+fault+":1:500:0")
			if got := firstFinding(analysisOf(t, dir)); o.Exit != 3 || got != want || fault == "drop" && strings.Contains(o.Stderr, "-----") {
				t.Errorf("%s with %s: got %s, %s", launcher, fault, got, o)
			}
		}
	}
}
