package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Launcher is an mpirun.
type Launcher struct {
	Name string // the family of its library: traffic.OpenMPI or traffic.MPICH
	Path string
	// foreign marks one whose options are unknown, such as Cray's PALS or mpirun_rsh.
	foreign bool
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
	if name != "" && name != traffic.OpenMPI && name != traffic.MPICH {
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
		return Launcher{Name: family, Path: path}, nil
	}
	if isSrun(path) { // It starts either family, and its ranks load the default one.
		return Launcher{Name: append(Installed(), Launcher{Name: traffic.MPICH})[0].Name, Path: path}, nil
	}
	version, _ := exec.Command(path, "--version").Output()
	if bytes.Contains(version, []byte("Open")) || bytes.Contains(version, []byte("Spectrum")) {
		return Launcher{Name: traffic.OpenMPI, Path: path}, nil
	}
	return Launcher{Name: traffic.MPICH, Path: path, foreign: !bytes.Contains(version, []byte("HYDRA"))}, nil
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
		return traffic.OpenMPI
	case strings.Contains(name, "hydra"), name == "mpispawn": // the daemon of mpirun_rsh
		return traffic.MPICH
	}
	return ""
}
