package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// environment leaves only these NAME=VALUE words set, besides the PATH.
func environment(t *testing.T, words string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "PATH" {
			t.Setenv(name, "")
		}
	}
	for entry := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

const (
	batchScript = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=4 "
	srunTask    = "SLURM_STEP_ID=0 SLURM_PROCID=3 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=4 "
	openMPIRank = "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=2 PMIX_RANK=5 "
	hydraRank   = "PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=2 "
)

func TestCurrent(t *testing.T) {
	for words, want := range map[string]*Place{
		"":          nil,
		batchScript: nil,
		"SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1": nil,
		srunTask:                           {3, 4, 1},
		srunTask + "PMIX_RANK=3":           {3, 4, 1},
		srunTask + "PMI_RANK=3 PMI_SIZE=4": {3, 4, 1},
		// An mpirun in a Slurm job starts its daemons with srun.
		srunTask + openMPIRank: {5, 8, 2},
		srunTask + hydraRank:   {5, 8, 2},
		"PALS_RANKID=6":        {6, 0, 0},
	} {
		environment(t, words)
		if got, launched := Current(); launched != (want != nil) || launched && got != *want {
			t.Errorf("with %q: got %v, %v, want %v", words, got, launched, want)
		}
	}
}

// prefix makes an installation whose mpirun is a link to the program, and returns its folder.
func prefix(t *testing.T, program, version, library string) string {
	dir := resolve(t.TempDir())
	for path, text := range map[string]string{"bin/" + program: "#!/bin/sh\necho " + version + "\n", "lib/" + library: ""} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(program, filepath.Join(dir, "bin/mpirun")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnMPIOnThePathGivesItsLauncherAndLibrary(t *testing.T) {
	for _, c := range []struct{ program, version, library, family string }{
		{"orterun", "", "libmpi.so.40", OpenMPI},
		{"wrapper", "mpirun Open MPI 5.0", "libmpi.so.40", OpenMPI},
		{"mpiexec.hydra", "", "libmpi.so.12", MPICH},
		{"wrapper", "Intel MPI Library", "release/libmpi.so.12", MPICH},
	} {
		dir := prefix(t, c.program, c.version, c.library)
		t.Setenv("PATH", dir+"/bin")
		for _, name := range []string{"", c.family, dir + "/bin/mpirun"} {
			if got, err := Find(name); err != nil || got != (Launcher{c.family, dir + "/bin/mpirun"}) {
				t.Errorf("%v: Find(%q) = %v, %v", c, name, got, err)
			}
		}
		for _, words := range []string{"", srunTask + "PMIX_RANK=3", srunTask + "PMI_RANK=3"} {
			if environment(t, words); Libraries()[0] != dir+"/lib/"+c.library {
				t.Errorf("%v with %q: got %v", c, words, Libraries())
			}
		}
	}
}

func TestWithoutAnMPIOnThePath(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for name, want := range map[string]string{"": "apt-get install", MPICH: "no mpirun of mpich", "/no/mpirun": "--launcher takes"} {
		if _, err := Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%q) = %v, want %q", name, err, want)
		}
	}
	for words, want := range map[string][]string{
		openMPIRank:              sonames[OpenMPI],
		hydraRank:                sonames[MPICH],
		srunTask + "PMIX_RANK=3": slices.Concat(sonames[OpenMPI], sonames[MPICH]),
		srunTask + "PMI_RANK=3":  slices.Concat(sonames[MPICH], sonames[OpenMPI]),
	} {
		if environment(t, words); !slices.Equal(Libraries(), want) {
			t.Errorf("with %q: got %v, want %v", words, Libraries(), want)
		}
	}
}

func TestCheckFamily(t *testing.T) {
	for words, refused := range map[string]string{
		openMPIRank: MPICH, hydraRank: OpenMPI, srunTask: OpenMPI, srunTask + openMPIRank: MPICH,
		srunTask + "PMIX_RANK=3": "", srunTask + "PMI_RANK=3": "",
	} {
		environment(t, words)
		for _, family := range []string{OpenMPI, MPICH} {
			if err := CheckFamily(family, "lib"); (err != nil) != (family == refused) {
				t.Errorf("%s with %q: %v", family, words, err)
			}
		}
	}
}

func TestDefaultsGiveWayToTheUser(t *testing.T) {
	for _, c := range []struct {
		launcher    Launcher
		given, want string
	}{
		{Launcher{OpenMPI, "mpirun"}, "", "--oversubscribe --bind-to none"},
		{Launcher{OpenMPI, "mpirun"}, "--map-by slot:PE=3", "--oversubscribe"},
		{Launcher{OpenMPI, "mpirun"}, "--map-by :OVERSUBSCRIBE", ""},
		{Launcher{MPICH, "mpirun"}, "-bind-to core:3", ""},
		{Launcher{OpenMPI, "/usr/bin/srun"}, "", "--kill-on-bad-exit"},
	} {
		job := Job{Launcher: c.launcher, LauncherArgs: strings.Fields(c.given), Processes: 1, Threads: 1}
		if got := strings.Join(job.defaults(), " "); got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestOnlyNoiseIsFiltered(t *testing.T) {
	dashes := strings.Repeat("-", 74) + "\n"
	banner := func(text string) string { return dashes + text + "\n" + dashes }
	exited := "mpirun detected that one or more processes exited with non-zero status\n\n  Exit code:    "
	kept := banner("There are not enough slots available\nin the system") + "a line\n" + banner(exited+"127") +
		banner("mpirun noticed that process rank 1 exited on signal 9") + banner("MPI_ABORT was invoked on rank 0\nwith errorcode 16.")
	noisy := banner("Primary job  terminated normally, but 1 process returned\nmpistalls: why") + banner(exited+"2") +
		banner("MPI_ABORT was invoked on rank 0\nwith errorcode 3.") + "Abort(3) on node 0 (rank 0 in comm 0): application called MPI_Abort(\n"
	var out strings.Builder
	f := &bannerFilter{to: &out}
	for piece := range slices.Chunk([]byte(kept+noisy+kept+dashes+"cut"), 7) {
		_, _ = f.Write(piece)
	}
	f.flush()
	if diff := cmp.Diff(kept+"mpistalls: why\n"+kept+dashes+"cut", out.String()); diff != "" {
		t.Error(diff)
	}
}
