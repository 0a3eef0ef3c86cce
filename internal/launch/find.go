package launch

import (
	"errors"
	"fmt"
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
	"install one (sudo apt-get install openmpi-bin), load your site's MPI module, or give --launcher")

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
			return l, fmt.Errorf("%w; --launcher takes openmpi, mpich or the path of an mpirun or srun", err)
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
	if isSrun(path) { // It starts either family, and its ranks load the default one.
		return Launcher{append(Installed(), Launcher{Name: MPICH})[0].Name, path}, nil
	}
	if version, _ := exec.Command(path, "--version").Output(); strings.Contains(string(version), "Open") {
		return Launcher{OpenMPI, path}, nil
	}
	return Launcher{MPICH, path}, nil
}

func isSrun(path string) bool { return filepath.Base(path) == "srun" }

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
