package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// underSlurm runs a shell script beside the private Slurm of testdata/slurm.sh. The
// script's arguments name a step of two ranks, and the result goes to $RESULT.
func underSlurm(t *testing.T, script string, env ...string) (o mpitest.Outcome, dir string) {
	t.Helper()
	needLong(t)
	needNamespaces(t)
	mpitest.Need(t, "ip", "slurmctld", "slurmd", "sbatch", "munged", mpitest.OpenMPI.Launcher, mpitest.MPICH.Launcher)
	dir = freshDir(t)
	env = append(env, "RESULT="+dir, "MPISTALLS="+mpitest.Binary(t), "BATCH="+filepath.Join(mpitest.Root(), "scripts", "replay.sbatch"))
	script = "trap 'cat *.out 2>/dev/null' EXIT; " + script
	return mpitest.Start(t, slices.Concat([]string{"env"}, env, isolated, []string{e2eFile("slurm.sh"), filepath.Dir(dir),
		"bash", "-c", script, "bash", mpitest.Testdata("sedov-2"), "--step", "2"})...).Wait(), dir
}

func TestSlurmRunsAReplay(t *testing.T) {
	const batch = `sbatch --wait -n 2 "$BATCH" "$@" && test -s "$RESULT/report.html"`
	const wrapped = `sbatch --wait -n 2 --wrap "$MPISTALLS replay $* -o $RESULT --launcher $LAUNCHER"`
	for name, c := range map[string]struct{ script, env, family string }{
		"the batch script with pmix": {batch, "SLURM_MPI_TYPE=pmix", "openmpi"},
		"the batch script with pmi2": {batch, "SLURM_MPI_TYPE=pmi2", "mpich"},
		"the batch script as it is":  {batch, "", ""},
		"Open MPI without srun":      {wrapped, "LAUNCHER=openmpi", "openmpi"},
		"MPICH without srun":         {wrapped, "LAUNCHER=mpich", "mpich"},
		"srun as the launcher":       {wrapped, "LAUNCHER=srun SLURM_MPI_TYPE=pmi2", "mpich"},
	} {
		t.Run(name, func(t *testing.T) {
			o, dir := underSlurm(t, c.script, strings.Fields(c.env)...)
			if o.Exit != 0 {
				t.Fatal(o)
			}
			if r := analysisOf(t, dir); !r.Complete || r.Ranks != 2 || r.Messages == 0 {
				t.Error(r.Verdict)
			}
			if got := loadedLibrary(t, dir); c.family != "" && got.Family != c.family {
				t.Errorf("loaded %+v", got)
			}
		})
	}
}

func TestSlurmRunsThreeCommands(t *testing.T) {
	// The shell of srun --pty has a rank's variables, and is none. Only the first task has the terminal to read from.
	const typed = `printf '%s\n' '[ $SLURM_PROCID = 0 ] || exit 0' "$THREE" >three.sh; script -qec "srun -n 2 --pty bash three.sh" /dev/null`
	const ownLauncher = `sed 's/record -o/record -n 2 -o/; s/ -o / --launcher mpich -o /' <<<"$THREE"`
	for name, c := range map[string]struct {
		mpi         mpitest.MPI
		script, run string
	}{
		"pmix":                    {mpitest.OpenMPI, threeCommands, "srun -n 2 --mpi=pmix"},
		"pmi2":                    {mpitest.MPICH, threeCommands, "srun -n 2 --mpi=pmi2"},
		"srun in srun --pty":      {mpitest.MPICH, typed, "srun --overlap -n 2 --mpi=pmi2"},
		"by itself in srun --pty": {mpitest.MPICH, "THREE=$(" + ownLauncher + "); " + typed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			needLong(t)
			mpitest.Need(t, "script")
			o, dir := underSlurm(t, c.script, "RUN="+c.run, "THREE="+threeCommands, "PROGRAM="+c.mpi.Program(t, "cases.c"), mpitest.Cached(t)[1])
			if got := wantThreeResults(t, o, dir); got.Family != c.mpi.Name {
				t.Errorf("loaded %+v", got)
			}
		})
	}
}

func TestSlurmWithTheWrongProtocol(t *testing.T) {
	for _, c := range [][2]string{{"none", "libmpi.so.40"}, {"none", "libmpich.so.12"}, {"pmix", "libmpich.so.12"}} {
		o, _ := underSlurm(t, `srun -n 2 --mpi=`+c[0]+` "$MPISTALLS" replay "$@" -o "$RESULT" --mpi-lib `+c[1])
		wantOneError(t, o, "not the launcher's library")
	}
}

func TestScancelLeavesAResult(t *testing.T) {
	const script = `job=$(sbatch --parsable -n 3 "$BATCH" "$LOG" --warmup 0)
		until [ -e "$RESULT/run.json" ]; do [ -n "$(squeue -h)" ] || exit; sleep 0.1; done
		sleep 2; scancel --signal=USR1 "$job"; sleep 1; scancel "$job"
		while [ -n "$(squeue -h)" ]; do sleep 0.1; done`
	for _, protocol := range []string{"pmix", "pmi2"} {
		o, dir := underSlurm(t, script, "SLURM_MPI_TYPE="+protocol, "LOG="+slowLog(t, time.Hour))
		r := analysisOf(t, dir)
		if r.Complete || !strings.HasPrefix(firstFinding(r), "incomplete") || r.Transit.Max == 0 {
			t.Errorf("%s\n%s", r.Verdict, o)
		}
		wantText(t, r.Verdict, "SIGTERM")
		wantText(t, o.Stdout, "pending")
	}
}
