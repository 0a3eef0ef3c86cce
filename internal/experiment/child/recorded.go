package child

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/traffic"
)

// SameSetup returns the flags that repeat a recorded set-up here: its MPI, unless the user
// has chosen one, and the settings that this process lacks. It leaves out those that
// name files: a recording may come from anyone, and must not choose what is loaded.
func SameSetup(recorded *traffic.Setup, chosen bool) (args []string) {
	if launcher := Launcher(recorded); !chosen && launcher != "" {
		args = []string{"--launcher=" + launcher}
	}
	for _, name := range slices.Sorted(maps.Keys(recorded.Environment)) {
		value := recorded.Environment[name]
		if _, set := os.LookupEnv(name); !set && launch.Tunes(name, value) {
			args = append(args, "--env="+name+"="+value)
		}
	}
	return args
}

// Launcher returns the value of --launcher for the installed MPI of a recording's family, or "".
func Launcher(recorded *traffic.Setup) string {
	if _, err := launch.Find(recorded.MPI.Family); err != nil || !slices.Contains([]string{traffic.OpenMPI, traffic.MPICH}, recorded.MPI.Family) {
		return ""
	}
	return recorded.MPI.Family
}

// Compiler returns the mpicc that is installed beside a launcher.
func Compiler(launcher string) string {
	l, _ := launch.Find(launcher)
	for _, name := range []string{"mpicc" + filepath.Ext(l.Path), "mpicc." + l.Name, "mpicc"} {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(l.Path), name)); err == nil {
			return path
		}
	}
	return "mpicc"
}
