package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Job is this program, run as the ranks of an MPI job.
type Job struct {
	Launcher     Launcher
	LauncherArgs []string
	Processes    int
	Threads      int      // that each process would like cores for
	Env          []string // K=V, for the ranks only
	Args         []string
	// Plain keeps the launcher's own binding, as a user's program has it.
	Plain bool
	// Banners keeps all of the launcher's messages, for ranks that may not say why they end.
	Banners bool
	// Pinned gives each rank a core of its own wherever this host has enough, so that none moves while it is timed.
	Pinned bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run starts the job and returns the launcher's exit code.
func (j Job) Run(ctx context.Context) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	args := slices.Concat(j.defaults(), j.LauncherArgs, []string{"-n", strconv.Itoa(j.Processes)})
	if len(j.Env) > 0 {
		args = slices.Concat(args, []string{"env"}, j.Env)
	}
	cmd := command(ctx, j.Launcher.Path, slices.Concat(args, []string{self}, j.Args))
	stderr := &bannerFilter{to: j.Stderr}
	defer stderr.flush()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = j.Stdin, j.Stdout, stderr
	if j.Banners {
		cmd.Stderr = j.Stderr
	}
	cmd.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	if inSlurmShell() { // The shell's own step holds the CPUs, and a launcher's srun would wait for them for ever.
		cmd.Env = append(cmd.Env, "SLURM_OVERLAP=1")
	}
	if dir := filepath.Dir(j.Launcher.Path); !slices.Contains(filepath.SplitList(os.Getenv("PATH")), dir) {
		// Intel's mpirun is a script that runs the first mpiexec.hydra on the PATH, whoever's that is.
		cmd.Env = append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	}
	return wait(cmd)
}

// defaults lets ranks outnumber cores, and binds each to a core of its own only
// when that is all that it could have.
func (j Job) defaults() (args []string) {
	switch {
	case isSrun(j.Launcher.Path):
		return []string{"--kill-on-bad-exit"}
	case j.Launcher.foreign:
		return nil
	}
	given := func(word string) bool {
		return slices.ContainsFunc(j.LauncherArgs, func(a string) bool { return strings.Contains(a, word) })
	}
	// Open MPI 5 binds no rank once it may oversubscribe, so a plain job asks for that only if it may need it.
	fits := j.Plain && j.Processes <= wholeCores() && len(j.LauncherArgs) == 0 && !isSet("SLURM_JOB_ID") && !j.maySpanHosts()
	if j.Launcher.Name == traffic.OpenMPI && !fits && !given("oversubscribe") && !given("OVERSUBSCRIBE") {
		args = append(args, "--oversubscribe")
	}
	if j.Plain || given("bind") || given("map-by") || given("rankfile") || given("-rf") || given("cpu") {
		return args
	}
	if cores := runtime.NumCPU(); !j.maySpanHosts() && j.Processes <= cores && (j.Pinned || j.Processes*j.Threads > cores) {
		if j.Launcher.Name == traffic.OpenMPI {
			return append(args, "--bind-to", "core:overload-allowed")
		}
		return append(args, "-bind-to", "core")
	}
	return append(args, "--bind-to", "none")
}

var hostOption = lazy.Regexp(`^--?(H|f|hosts?|(default-)?hostfile|machine(file)?|ppn|N|npernode)([= ]|$)`)

// maySpanHosts reports whether the launcher has other hosts than this one to use,
// so that this one's cores say nothing about a rank's share.
func (j Job) maySpanHosts() bool {
	nodes, _ := number("SLURM_JOB_NUM_NODES")
	return nodes > 1 || slices.ContainsFunc(j.LauncherArgs, hostOption().MatchString) ||
		slices.ContainsFunc([]string{"PBS_NODEFILE", "LSB_MCPU_HOSTS", "PE_HOSTFILE", "HYDRA_HOST_FILE"}, isSet)
}

// Self runs this program with other arguments, and returns its exit code.
func Self(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := command(ctx, self, args)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return wait(cmd)
}

// command ends its process with SIGTERM, which a launcher passes on to every rank.
func command(ctx context.Context, path string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	cmd.SysProcAttr = detached()
	return cmd
}

func wait(cmd *exec.Cmd) (int, error) {
	runtime.LockOSThread() // The child is told when this thread ends.
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer forward(cmd.Process, syscall.SIGUSR1)()
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	if errors.Is(err, exec.ErrWaitDelay) { // A daemon of the launcher outlived it, and kept its output open.
		return 0, nil
	}
	return 0, err
}

// forward passes a signal on to a process until its result is called.
func forward(to *os.Process, s os.Signal) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, s)
	go func() {
		for range signals {
			_ = to.Signal(s)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
