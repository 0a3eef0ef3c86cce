package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// paste returns the lines that carry the winner's changes over to the real run: those
// for the job script, and those for SWIFT's parameter file. ran is one of its launches.
func paste(winner sweep.Settings, ran traffic.Setup, baseline sweep.Settings, recorded *traffic.Setup) (script, parameters []string) {
	name, program := "SWIFT", "swift_mpi"
	if recorded != nil && len(recorded.Command) > 0 {
		name, program = "the program", shellquote.Join(words.Printable(recorded.Command[0]))
	}
	var launcher, launcherArgs string
	var newLauncher bool
	for _, s := range winner {
		switch {
		case s.Kind == sweep.MPI:
			if !sweep.IsLibrary(s.Value) {
				launcher = s.Value
			}
			if !slices.Contains(baseline, s) {
				newLauncher = launcher != ""
				script = append(script, fmt.Sprintf("# Build %s against %q, %q.", name, ran.MPI.Version, ran.MPI.Path))
			}
		case s.Kind == sweep.Env:
			script = append(script, "export "+s.Name+"="+shellquote.Join(s.Value))
		case s.Kind == sweep.Launcher:
			launcherArgs = " " + s.Value
		case s.Name == sweep.SyncLimit:
			parameters = messageLimit(cmp.Or(ran.Flags[sweep.SyncLimit], s.Value))
		default:
			script = append(script, fmt.Sprintf("# There is no setting in %s for %q, which changes how the replay itself works.", name, sweep.Settings{s}))
		}
	}
	if newLauncher || launcherArgs != "" {
		path, ranks := "mpirun", 0
		if l, err := launch.Find(launcher); err == nil && launcher != "" {
			path = l.Path
		}
		for _, p := range ran.Processes {
			ranks += len(p.Ranks)
		}
		script = append(script, fmt.Sprintf(`%s%s -n %d %s "$@"`, shellquote.Join(path), launcherArgs, ranks, program))
	}
	return script, parameters
}

// messageLimit turns --sync-limit's bytes into SWIFT's KiB, which it multiplies
// back in a C int.
func messageLimit(value string) []string {
	bytes, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return []string{fmt.Sprintf("# Set Scheduler:mpi_message_limit to %q, counted in KiB.", value)}
	}
	kib := min(bytes, math.MaxInt32) / 1024
	line := fmt.Sprintf("  mpi_message_limit: %d  # KiB", kib)
	if kib*1024 != bytes {
		line += fmt.Sprintf("; the nearest that SWIFT takes below the %d bytes measured", bytes)
	}
	return []string{"Scheduler:", line}
}
