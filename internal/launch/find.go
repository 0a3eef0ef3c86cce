package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The names of the two families of MPI.
const (
	OpenMPI = "openmpi"
	MPICH   = "mpich"
)

// A Launcher is an mpirun.
type Launcher struct {
	Name string // OpenMPI or MPICH
	Path string
}

var errNone = errors.New("no MPI is installed, or its mpirun is not on the PATH; " +
	"install one (sudo apt-get install openmpi-bin) or load your site's MPI module")

// Installed returns the first launcher of each family on the PATH, the default one first.
func Installed() (found []Launcher) {
	for _, name := range []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra"} {
		l, err := at(name)
		if err == nil && !slices.ContainsFunc(found, func(f Launcher) bool { return f.Name == l.Name }) {
			found = append(found, l)
		}
	}
	return found
}

// Find returns the launcher that a user named: a family, a program, or "" for the default.
func Find(name string) (Launcher, error) {
	if name != "" && name != OpenMPI && name != MPICH {
		l, err := at(name)
		if err != nil {
			return l, fmt.Errorf("%w; --launcher takes openmpi, mpich or the path of an mpirun", err)
		}
		return l, nil
	}
	for _, l := range Installed() {
		if name == "" || l.Name == name {
			return l, nil
		}
	}
	if name != "" {
		return Launcher{}, fmt.Errorf("no mpirun of %s is on the PATH; install it, or give its path to --launcher", name)
	}
	return Launcher{}, errNone
}

func at(name string) (Launcher, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Launcher{}, err
	}
	if family := familyOf(resolve(path)); family != "" {
		return Launcher{family, path}, nil
	}
	if version, _ := exec.Command(path, "--version").Output(); strings.Contains(string(version), "Open") {
		return Launcher{OpenMPI, path}, nil
	}
	return Launcher{MPICH, path}, nil
}

func resolve(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return target
}

// familyOf knows the programs that launchers and their daemons really are.
func familyOf(program string) string {
	switch name := filepath.Base(program); {
	case slices.Contains([]string{"orterun", "orted", "prterun", "prted", "prte"}, name):
		return OpenMPI
	case strings.Contains(name, "hydra"):
		return MPICH
	}
	return ""
}

var sonames = map[string][]string{
	OpenMPI: {"libmpi.so.40"},
	MPICH:   {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"},
}

// Libraries lists where to look for the MPI library, the best guess first: beside
// the launcher that started this process, beside the mpirun on the PATH, and
// wherever the dynamic linker looks.
func Libraries() (candidates []string) {
	families := []string{OpenMPI, MPICH}
	programs := ancestors()
	_, launched := Current()
	switch installed := Installed(); {
	case os.Getenv("OMPI_COMM_WORLD_RANK") != "":
		families = families[:1]
	case os.Getenv("HYDI_CONTROL_FD") != "":
		families = families[1:]
	case launched && os.Getenv("PMIX_RANK") == "" && os.Getenv("PMI_RANK") != "",
		os.Getenv("PMIX_RANK") == "" && len(installed) > 0 && installed[0].Name == MPICH:
		slices.Reverse(families)
	}
	for _, l := range Installed() {
		programs = append(programs, resolve(l.Path))
	}
	for _, family := range families {
		for _, program := range programs {
			if f := familyOf(program); f == family || f == "" {
				candidates = append(candidates, beside(program, family)...)
			}
			if familyOf(program) == family && filepath.Dir(program) == "/usr/bin" {
				break // The dynamic linker knows where the system's own library is.
			}
		}
		candidates = append(candidates, sonames[family]...)
	}
	return candidates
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
