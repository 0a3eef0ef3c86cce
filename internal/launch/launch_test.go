package launch

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/traffic"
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
		srunTask + openMPIRank:                               {5, 8, 2},
		srunTask + hydraRank:                                 {5, 8, 2},
		srunTask + "PMI_ID=5 PMI_PORT=a:1 MPI_LOCALRANKID=2": {5, 0, 2},
		"MV2_COMM_WORLD_RANK=5 MV2_COMM_WORLD_SIZE=8 MV2_COMM_WORLD_LOCAL_RANK=2": {5, 8, 2},
		"MPIRUN_RANK=5 MPIRUN_NPROCS=8":                                           {5, 8, 0},
		"PALS_RANKID=6":                                                           {6, 0, 0},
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
		{"orterun", "", "libmpi.so.40", traffic.OpenMPI},
		{"wrapper", "mpirun Open MPI 5.0", "libmpi.so.40", traffic.OpenMPI},
		{"mpiexec.hydra", "", "libmpi.so.12", traffic.MPICH},
		{"wrapper", "Intel MPI Library", "release/libmpi.so.12", traffic.MPICH},
		{"mpiexec.hydra", "", "libmpi.so.0", traffic.MPICH},
		{"wrapper", "mpiexec version 1.2", "libmpi_gnu_123.so.12", traffic.MPICH},
		{"wrapper", "mpirun IBM Spectrum MPI", "libmpi_ibm.so.3", traffic.OpenMPI},
	} {
		dir := prefix(t, c.program, c.version, c.library)
		t.Setenv("PATH", dir+"/bin")
		for _, name := range []string{"", c.family, dir + "/bin/mpirun"} {
			if got, err := Find(name); err != nil || got.Name != c.family || got.Path != dir+"/bin/mpirun" {
				t.Errorf("%v: Find(%q) = %v, %v", c, name, got, err)
			}
		}
		for _, words := range []string{"", srunTask + "PMIX_RANK=3", srunTask + "PMI_RANK=3"} {
			if environment(t, words); !slices.Equal(Libraries(), []string{dir + "/lib/" + c.library}) {
				t.Errorf("%v with %q: got %v", c, words, Libraries())
			}
		}
	}
}

func TestWithoutAnMPIOnThePath(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for name, want := range map[string]string{"": "apt-get install", traffic.MPICH: "no mpirun of mpich", "/no/mpirun": "--launcher takes"} {
		if _, err := Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%q) = %v, want %q", name, err, want)
		}
	}
	sonames := map[string][]string{traffic.OpenMPI: {"libmpi.so.40"}, traffic.MPICH: {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so.0"}}
	for words, want := range map[string][]string{
		openMPIRank:              sonames[traffic.OpenMPI],
		hydraRank:                sonames[traffic.MPICH],
		srunTask + "PMIX_RANK=3": slices.Concat(sonames[traffic.OpenMPI], sonames[traffic.MPICH]),
		srunTask + "PMI_RANK=3":  slices.Concat(sonames[traffic.MPICH], sonames[traffic.OpenMPI]),
	} {
		if environment(t, words); !slices.Equal(Libraries(), want) {
			t.Errorf("with %q: got %v, want %v", words, Libraries(), want)
		}
	}
}

func TestALauncherWithNoLibraryNeverGetsTheSystems(t *testing.T) {
	dir, module := prefix(t, "pals", "mpiexec version 1.2", "libpals.so"), prefix(t, "cc", "", "libmpi_gnu_123.so.12")
	t.Setenv("PATH", dir+"/bin")
	for words, want := range map[string]string{
		"PALS_RANKID=0":                                    dir + "/lib/libmpi.so.12", // which is missing, so the load fails
		"PALS_RANKID=0 CRAY_MPICH_DIR=" + module:           module + "/lib/libmpi_gnu_123.so.12",
		"PALS_RANKID=0 LD_LIBRARY_PATH=" + module + "/lib": module + "/lib/libmpi_gnu_123.so.12",
	} {
		if environment(t, words); !slices.Equal(Libraries(), []string{want}) {
			t.Errorf("with %q: got %v, want %s", words, Libraries(), want)
		}
	}
	if l, err := Find(""); err != nil || (Job{Launcher: l, Processes: 1, Threads: 1}).defaults() != nil {
		t.Errorf("%v, %v: an unknown launcher gets options", l, err)
	}
}

func TestCheckLoaded(t *testing.T) {
	own, other := prefix(t, "a", "", "libmpi.so.12")+"/lib/libmpi.so.12", prefix(t, "b", "", "libmpi.so.12")+"/lib/libmpi.so.12"
	if CheckLoaded(own, []string{own}) != nil || CheckLoaded(other, []string{"libmpi.so.12"}) != nil || CheckLoaded(other, []string{own}) == nil {
		t.Error("only a library that is none of the candidates is to be refused")
	}
}

func TestAJobOnSeveralHostsIsNotBoundByThisOnesCores(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"", ""}: "core", {"-f hosts", ""}: "none", {"-hosts a,b", ""}: "none",
		{"", "SLURM_JOB_NUM_NODES=4"}: "none", {"", "SLURM_JOB_NUM_NODES=1"}: "core", {"", "PBS_NODEFILE=/x"}: "none",
	} {
		environment(t, given[1])
		job := Job{Launcher: Launcher{Name: traffic.MPICH}, LauncherArgs: strings.Fields(given[0]), Processes: runtime.NumCPU(), Threads: 3}
		if got := job.defaults(); got[1] != want {
			t.Errorf("%q: got %v, want %s", given, got, want)
		}
	}
}

func TestCheckFamily(t *testing.T) {
	for words, refused := range map[string]string{
		openMPIRank: traffic.MPICH, hydraRank: traffic.OpenMPI, srunTask: traffic.OpenMPI, srunTask + openMPIRank: traffic.MPICH,
		srunTask + "PMIX_RANK=3": "", srunTask + "PMI_RANK=3": "",
	} {
		environment(t, words)
		for _, family := range []string{traffic.OpenMPI, traffic.MPICH} {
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
		{Launcher{Name: traffic.OpenMPI, Path: "mpirun"}, "", "--oversubscribe --bind-to none"},
		{Launcher{Name: traffic.OpenMPI, Path: "mpirun"}, "--map-by slot:PE=3", "--oversubscribe"},
		{Launcher{Name: traffic.OpenMPI, Path: "mpirun"}, "--map-by :OVERSUBSCRIBE", ""},
		{Launcher{Name: traffic.MPICH, Path: "mpirun"}, "-bind-to core:3", ""},
		{Launcher{Name: traffic.OpenMPI, Path: "/usr/bin/srun"}, "", "--kill-on-bad-exit"},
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

func TestAPlainJobOversubscribesOnlyIfItMust(t *testing.T) {
	j := Job{Launcher: Launcher{Name: traffic.OpenMPI, Path: "mpirun"}, Plain: true}
	if j.maySpanHosts() || isSet("SLURM_JOB_ID") {
		t.Skip("the batch system decides the slots")
	}
	for processes, want := range map[int]string{wholeCores(): "", wholeCores() + 1: "--oversubscribe"} {
		if j.Processes = processes; strings.Join(j.defaults(), " ") != want {
			t.Errorf("%d processes get %q", processes, j.defaults())
		}
	}
}
