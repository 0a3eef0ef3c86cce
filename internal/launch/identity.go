package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
)

// JobID is the same for all ranks of one job, on any host, and tells it from other
// jobs as far as the launcher allows. Outside a launcher it is random.
func JobID() string {
	place, launched := Current()
	key := rand.Text()
	if launched {
		key = fmt.Sprint(place.Size, jobKey())
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(key)))
}

// jobKey asks the innermost launcher first: under an mpirun inside Slurm, only some hosts have a step.
func jobKey() (values []string) {
	if isSet("MPI_LOCALRANKID") && !isSet("I_MPI_HYDRA_UUID") && !isSet("PMIX_NAMESPACE") {
		return []string{hydraPort()}
	}
	for _, names := range []string{"PMIX_NAMESPACE OMPI_MCA_orte_precondition_transports", "I_MPI_HYDRA_UUID", "PALS_APID", "MPIRUN_ID",
		"FLUX_JOB_ID", "SLURM_STEP_ID SLURM_JOB_ID SLURM_RESTART_COUNT"} {
		if names := strings.Fields(names); isSet(names[0]) {
			for _, name := range names {
				values = append(values, os.Getenv(name))
			}
			break
		}
	}
	return values
}

// hydraPort is the address of MPICH's mpiexec, which only the command line of its proxy has.
func hydraPort() string {
	args := argumentsAbove()
	if i := slices.Index(args, "--control-port"); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// argumentsAbove joins the command lines of the processes above this one.
func argumentsAbove() (args []string) {
	for pid := range lineage() {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		args = append(args, strings.Split(string(line), "\x00")...)
	}
	return args
}

// EndsWithAnyRank reports whether MPICH's launcher is known to end the job when a rank leaves
// without MPI_Finalize. Only its own host can see the option that says otherwise.
func EndsWithAnyRank() bool {
	line := strings.Join(argumentsAbove(), " ")
	return (strings.Contains(line, "mpirun") || strings.Contains(line, "mpiexec")) && !strings.Contains(line, "-disable-auto-cleanup")
}

// OneHost reports whether the launcher says that the whole job is on this host, or there is no launcher.
func OneHost() bool {
	place, launched := Current()
	if here, said := number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"); said {
		return here == place.Size
	}
	return !launched || os.Getenv("SLURM_STEP_NUM_NODES") == "1"
}

// Abort makes MPICH's launcher end the job with this code. Left alone, it kills the other
// ranks when one leaves without MPI_Finalize, and mixes their signals into its own code.
// Other launchers pass on the code of the first rank to leave.
func Abort(code int) {
	if fd, found := number("PMI_FD"); found && isSet("HYDI_CONTROL_FD") {
		Drain()
		fmt.Fprintf(os.NewFile(uintptr(fd), "PMI"), "cmd=abort exitcode=%d\n", code)
	}
}

// lineage yields the ids of the processes above this one, nearest first.
func lineage() iter.Seq[string] {
	return func(yield func(string) bool) {
		for pid := fmt.Sprint(os.Getppid()); pid != "0" && pid != "" && yield(pid); {
			status, _ := os.ReadFile("/proc/" + pid + "/status")
			_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
			pid, _, _ = strings.Cut(rest, "\n")
		}
	}
}
