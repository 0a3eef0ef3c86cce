package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/traffic"
)

func runSweep(t *testing.T, args ...string) (r sweep.Report) {
	t.Helper()
	o := mpitest.Run(t, append([]string{"sweep", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(o.Stdout), &r); err != nil || o.Exit != 0 {
		t.Fatal(err, o)
	}
	return r
}

func TestSweepCuresAFailureAndResumes(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if m != mpitest.MPICH && !mpitest.Long() {
			t.Skip("set MPISTALLS_LONG=1")
		}
		// The baseline corrupts or loses a message, and only the axis's value takes the fault away.
		args := []string{mpitest.Testdata("sedov-2"), "--step", "17", "-o", t.TempDir(), "--mpi", m.Launcher,
			"--env", "FAULT=kill:0:999999:0", "--rounds", "1", "--confirm", "1", "--",
			"--env", "LD_PRELOAD=" + m.Faults(t), "--env", "FAULT=flip:0:3:0", "--warmup", "0"}
		if mpitest.Long() {
			args = append(args, "--env", "FAULT=drop:0:3:0", "--timeout", "2s")
		}
		r := runSweep(t, args...)
		if len(r.Ranking) != 2 || !r.Ranking[1].Baseline || r.Ranking[1].Failure == "" || !slices.Equal(r.JobScript, []string{"export FAULT=kill:0:999999:0"}) {
			t.Fatalf("%+v", r)
		}
		if again := runSweep(t, args...); again.Reused != 4 || again.Verdict != r.Verdict {
			t.Errorf("%+v", again)
		}
	})
}

func TestSweepVariesTheModel(t *testing.T) {
	mpitest.Need(t, mpitest.MPICH.Launcher)
	r := runSweep(t, mpitest.Testdata("sedov-2"), "--step", "17", "-o", t.TempDir(), "--mpi", "mpich",
		"--flag", "model=pollers,single,nonsense", "--rounds", "1", "--confirm", "1")
	single := slices.IndexFunc(r.Ranking, func(row sweep.Row) bool { return row.Name == "mpich --model single" })
	if len(r.Ranking) != 3 || single < 0 || !strings.Contains(r.Ranking[2].Failure, "choose one of") {
		t.Fatalf("%+v", r)
	}
	o := mpitest.Run(t, "compare", r.Ranking[1-single].Dir, r.Ranking[single].Dir, "--markdown")
	if !strings.Contains(o.Stdout, "| --model | pollers | single |") {
		t.Error(o)
	}
}

func TestSweepGridsNameRealVariables(t *testing.T) {
	mpitest.Need(t, "ompi_info", "mpivars")
	hosts := []traffic.Process{{Host: "a"}, {Host: "b"}}
	version := mpitest.Start(t, "ompi_info", "--version").Wait().Stdout
	for family, listing := range map[string][]string{"openmpi": {"ompi_info", "--all", "--parsable"}, "mpich": {"mpivars"}} {
		known := mpitest.Start(t, listing...).Wait().Stdout
		grid := sweep.Grid(family, traffic.Setup{MPI: traffic.Library{Family: family, Version: version}, Processes: hosts}, sweep.Hints{Largest: 1 << 20})
		for _, s := range slices.Concat(grid...) {
			if !strings.Contains(known, ":param:"+strings.TrimPrefix(s.Name, "OMPI_MCA_")+":") && !strings.Contains(known, "\t"+s.Name) {
				t.Errorf("%s does not list %s", listing[0], s.Name)
			}
		}
		if len(grid) == 0 {
			t.Errorf("%s has no grid", family)
		}
	}
}

func TestSweepCuresTheFlood(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG=1")
	}
	mpitest.Need(t, mpitest.OpenMPI.Launcher, mpitest.MPICH.Launcher)
	log := filepath.Join(t.TempDir(), "flood.dat")
	if o := mpitest.Run(t, "synth", "flood", "--messages", "70000", "--size", "256", "-o", log); o.Exit != 0 {
		t.Fatal(o)
	}
	r := runSweep(t, log, "-o", t.TempDir(), "--mpi", "openmpi,mpich", "--flag", "sync-limit=4096",
		"--repeat", "1", "--confirm", "4", "--", "--sync-limit", "0", "--warmup", "0")
	if t.Log(r.Verdict); r.Winner == nil || r.Winner.Change.Value > 1.0/5 {
		t.Fail()
	}
}

func TestSweepStoresNoSecret(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := t.TempDir()
		pass := map[mpitest.MPI]string{mpitest.OpenMPI: "-x C=hunter2", mpitest.MPICH: "-genv C hunter2"}[m]
		args := []string{exchange(5, 1000, 8).save(t), "-o", dir, "--mpi", m.Name, "--env", "A=hunter2", "--rounds", "1", "--confirm", "1", "--", "--env", "B=hunter2"}
		for word := range strings.FieldsSeq(pass) {
			args = append(args, "--launcher-arg", word)
		}
		if r := runSweep(t, args...); len(r.Ranking) != 2 || r.Ranking[1].Failure != "" {
			t.Fatalf("%+v", r)
		}
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); strings.Contains(path+string(text), "hunter2") {
				t.Errorf("%s holds the secret", path)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestSweepVariesTheTransportInUse(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	r := runSweep(t, exchange(5, 1000, 8).save(t), "-o", t.TempDir(), "--mpi", "openmpi", "--grid", "openmpi", "--rounds", "1", "--confirm", "1", "--repeat", "1",
		"--", "--env", "OMPI_MCA_pml=ucx", "--env", "OMPI_MCA_pml_ucx_tls=any", "--env", "OMPI_MCA_pml_ucx_devices=any", "--env", "UCX_TLS=sm,self")
	var names string
	for _, row := range r.Ranking {
		if names += row.Name + "\n"; row.Failure != "" {
			t.Errorf("%s: %s", row.Name, row.Failure)
		}
	}
	if strings.Contains(names, "btl_") || !strings.Contains(names, "pml=ob1") {
		t.Errorf("under UCX it tried:\n%s", names)
	}
}

func TestSweepOfARecording(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("needs a quiet machine; set MPISTALLS_LONG=1")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		cases := m.Program(t, "cases.c")
		t.Run("balanced", func(t *testing.T) {
			balanced := recorded(t, m, 2, "cases.c", "balanced")
			for range 10 {
				if r := runSweep(t, balanced, "-o", t.TempDir()); r.Winner != nil || !strings.HasPrefix(r.Verdict, "No setting matters") && !strings.HasPrefix(r.Verdict, "There is no winner") {
					t.Error(r.Verdict)
				}
			}
		})
		t.Run("silent-sender", func(t *testing.T) {
			name, value, _ := strings.Cut(singleCopyOff[m], "=")
			t.Setenv(name, value)
			r := runSweep(t, recorded(t, m, 2, "cases.c", "silent-sender"), "-o", t.TempDir(), "--program", cases+" silent-sender")
			if t.Log(r.Verdict); r.Winner == nil || !r.OnProgram || r.Winner.Change.Value > 1/1.8 {
				t.Fail()
			}
		})
	})
}
