package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var sonames = map[string][]string{
	OpenMPI: {"libmpi.so.40"},
	MPICH:   {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"},
}

// Libraries lists where to look for the MPI library, the best guess first: beside
// the launcher that started this process, beside the mpirun on the PATH, and
// wherever the dynamic linker looks.
func Libraries() (candidates []string) {
	programs, installed := ancestors(), Installed()
	for _, l := range installed {
		programs = append(programs, resolve(l.Path))
	}
	for _, family := range families(installed) {
		for _, program := range programs {
			if f := familyOf(program); f == family || f == "" {
				candidates = append(candidates, beside(program, family)...)
			}
			if familyOf(program) == family && isSystem(program) {
				break // The dynamic linker knows where the system's own library is.
			}
		}
		candidates = append(candidates, sonames[family]...)
	}
	return candidates
}

func isSystem(program string) bool { return filepath.Dir(program) == "/usr/bin" }

// started is the family of the launcher that started this process, or "" if
// there is none, or one like srun that starts either.
func started() string {
	switch {
	case isSet("OMPI_COMM_WORLD_RANK"):
		return OpenMPI
	case isSet("HYDI_CONTROL_FD"), isSet("MPI_LOCALRANKID"):
		return MPICH
	}
	return ""
}

// families orders the families to try. Under srun, an MPI that the user has put
// on the PATH wins. Among the system's own, the protocol of srun's --mpi decides.
func families(installed []Launcher) []string {
	if family := started(); family != "" {
		return []string{family}
	}
	first := OpenMPI
	switch {
	case len(installed) > 0 && !isSystem(resolve(installed[0].Path)):
		first = installed[0].Name
	case isSet("PMIX_RANK"):
	case isSet("PMI_RANK"):
		first = MPICH
	case len(installed) > 0:
		first = installed[0].Name
	}
	order := []string{OpenMPI, MPICH}
	if first == MPICH {
		slices.Reverse(order)
	}
	return order
}

const wrongLibrary = "so it is not the launcher's library; name the right one with --mpi-lib, " +
	"or give srun the --mpi option that it needs (as a rule pmix for Open MPI, pmi2 for MPICH)"

// CheckFamily refuses a library that the launcher cannot start, before MPI_Init aborts over it.
func CheckFamily(family, library string) error {
	_, launched := Current()
	switch launcher := started(); {
	case launcher != "" && launcher != family:
		return fmt.Errorf("the launcher is %s's, but the library is %s, %s", launcher, library, wrongLibrary)
	case launcher == "" && family == OpenMPI && launched && isSet("SLURM_STEP_ID") && !isSet("PMIX_RANK") && !isSet("PMI_RANK"):
		return fmt.Errorf("srun offers no PMIx, which %s needs, %s", library, wrongLibrary)
	}
	return nil
}

// CheckSize refuses a library that has not joined the launcher's job, but started one of its own.
func CheckSize(size int, library string) error {
	if place, _ := Current(); place.Size > 0 && place.Size != size {
		return fmt.Errorf("the launcher started %d processes, but %s sees %d, %s", place.Size, library, size, wrongLibrary)
	}
	return nil
}

// beside lists the family's libraries that exist under the prefix of a program.
func beside(program, family string) (paths []string) {
	for _, dir := range []string{"lib", "lib64", "lib/release"} {
		for _, name := range sonames[family] {
			if path := filepath.Join(program, "../..", dir, name); resolve(path) != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// ancestors lists the launcher programs above this process, nearest first.
func ancestors() (programs []string) {
	for pid := fmt.Sprint(os.Getppid()); pid != "0" && pid != ""; {
		if program := resolve("/proc/" + pid + "/exe"); familyOf(program) != "" {
			programs = append(programs, program)
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		pid, _, _ = strings.Cut(rest, "\n")
	}
	return programs
}
