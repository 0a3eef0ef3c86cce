package launch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// libraryNames are patterns, the commonest first. MVAPICH 4 has libmpi.so.0, and
// Cray names its library after the compiler, as in libmpi_gnu_123.so.12.
var libraryNames = map[string][]string{
	traffic.OpenMPI: {"libmpi.so.40", "libmpi.so.[2-9]0", "libmpi_ibm.so.[0-9]"},
	traffic.MPICH:   {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so.0", "libmpi_*.so.12"},
}

// Libraries lists where to look for the MPI library, the best guess first. Where
// the launcher has a library of its own, no other is listed: a replay on the wrong
// library would look right.
func Libraries() (candidates []string) {
	if program := ancestor(); program != "" {
		return ownLibraries(program, familyOf(program))
	}
	installed := Installed()
	for _, family := range families(installed) {
		i := slices.IndexFunc(installed, func(l Launcher) bool { return l.Name == family })
		if i >= 0 && !isSystem(resolve(installed[i].Path)) && candidates == nil {
			return ownLibraries(resolve(installed[i].Path), family)
		}
		candidates = append(candidates, matching(moduleFolders(), family)...)
		for _, name := range libraryNames[family] {
			if !strings.ContainsAny(name, "[*") { // The dynamic linker knows the system's folders.
				candidates = append(candidates, name)
			}
		}
	}
	return candidates
}

// ownLibraries lists the family's libraries under the prefix of a launcher. One that
// is installed apart, as Cray's is, has the library that the loaded modules name.
// Failing both, it gives the path where the library should have been.
func ownLibraries(program, family string) []string {
	prefix := filepath.Join(program, "../..")
	var folders []string
	for _, dir := range []string{"lib", "lib64", "lib/release", "lib/*-linux-gnu"} {
		found, _ := fs.Glob(os.DirFS(prefix), dir)
		for _, f := range found {
			folders = append(folders, filepath.Join(prefix, f))
		}
	}
	for _, folders := range [][]string{folders, moduleFolders()} {
		if paths := matching(folders, family); paths != nil {
			return paths
		}
	}
	return []string{filepath.Join(prefix, "lib", libraryNames[family][0])}
}

// moduleFolders are where 'module load' says that libraries are.
func moduleFolders() (folders []string) {
	if cray := os.Getenv("CRAY_MPICH_DIR"); cray != "" {
		folders = append(folders, filepath.Join(cray, "lib"))
	}
	return append(folders, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
}

// matching lists the family's libraries in the first folder that has any.
func matching(folders []string, family string) (paths []string) {
	for _, dir := range folders {
		for _, pattern := range libraryNames[family] {
			names, _ := fs.Glob(os.DirFS(dir), pattern)
			for _, name := range names {
				if path := filepath.Join(dir, name); !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
		if paths != nil {
			break
		}
	}
	return paths
}

func isSystem(program string) bool { return filepath.Dir(program) == "/usr/bin" }

// started is the family of the launcher that started this process, or "" if
// there is none, or one like srun that starts either.
func started() string {
	switch {
	case isSet("OMPI_COMM_WORLD_RANK"):
		return traffic.OpenMPI
	case isSet("HYDI_CONTROL_FD"), isSet("MPI_LOCALRANKID"), isSet("MPIRUN_RANK"), isSet("MV2_COMM_WORLD_RANK"):
		return traffic.MPICH
	}
	return ""
}

// families orders the families to try. Under srun, an MPI that the user has put
// on the PATH wins. Among the system's own, the protocol of srun's --mpi decides.
func families(installed []Launcher) []string {
	if family := started(); family != "" {
		return []string{family}
	}
	first := traffic.OpenMPI
	switch {
	case len(installed) > 0 && !isSystem(resolve(installed[0].Path)):
		first = installed[0].Name
	case isSet("PMIX_RANK"):
	case isSet("PMI_RANK"):
		first = traffic.MPICH
	case len(installed) > 0:
		first = installed[0].Name
	}
	order := []string{traffic.OpenMPI, traffic.MPICH}
	if first == traffic.MPICH {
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
	case launcher != "" && launcher != family && family != traffic.StandardABI:
		return fmt.Errorf("the launcher is %s's, but the library is %s, %s", launcher, library, wrongLibrary)
	case isSet("I_MPI_MPIRUN") && !strings.Contains(library, "Intel"):
		return fmt.Errorf("the launcher is Intel's mpirun, but the library is %s, so it is not the launcher's library; "+
			"source Intel MPI's vars.sh, or put its bin folder first on the PATH", library)
	case launcher == "" && family == traffic.OpenMPI && launched && isSet("SLURM_STEP_ID") && !isSet("PMIX_RANK") && !isSet("PMI_RANK"):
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

// CheckLoaded refuses a library that is none of the candidates. A preloaded profiler
// brings the library that it was linked with.
func CheckLoaded(path string, candidates []string) error {
	if slices.ContainsFunc(candidates, func(c string) bool { return !strings.Contains(c, "/") || sameFile(c, path) }) {
		return nil
	}
	return fmt.Errorf("%s was in the process already, and the launcher's library is %s; "+
		"build the preloaded tool with the launcher's MPI, or choose %[1]s with --mpi-lib", path, candidates[0])
}

func sameFile(a, b string) bool {
	x, _ := os.Stat(a)
	y, _ := os.Stat(b)
	return os.SameFile(x, y)
}

// ancestor is the nearest launcher or launcher's daemon above this process, or "".
func ancestor() string {
	for pid := range lineage() {
		if program := resolve("/proc/" + pid + "/exe"); familyOf(program) != "" {
			return program
		}
	}
	return ""
}
