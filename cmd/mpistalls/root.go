package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/launch"
)

// Help lists the commands in the order that a user meets them.
func init() { cobra.EnableCommandSorting = false }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mpistalls",
		Short: "Find why an MPI program waits, and what cures it",
		Long: `mpistalls records any MPI program, with no rebuild. It says how long ranks waited,
why, and at which line of source. It replays the run to predict what a change gains.

It also reads and replays SWIFT's mpiuse logs, and benchmarks a machine's MPI.

Exit codes: 0 fine; 1 a limit was crossed; 2 bad usage or input; 3 the job hung or failed.`,
		Example: `  mpirun -np 64 mpistalls record -o results/run -- ./app input.yml
  mpistalls analyze results/run
  mpistalls report results/run
  mpistalls analyze swift-run/ --step 16
  mpirun -np 64 mpistalls bench
  mpistalls demo -o results/demo`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: checkLauncher,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			want := map[string]string{"ParseFloat": "a number", "ParseBool": "true or false"}[number.Func]
			err = errors.New(strings.Replace(err.Error(), number.Error(), "give "+cmp.Or(want, "a whole number"), 1))
		}
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addVersionFlag(root)
	addGroup(root, "Find a stall:", newRecordCommand(), newAnalyzeCommand(), newReplayCommand(), newDemoCommand())
	addGroup(root, "Look at it:", newReportCommand(), newPlotCommand(), newExportCommand())
	addGroup(root, "Cure it:", newCompareCommand(), newSweepCommand(), newPlaceCommand())
	addGroup(root, "Make a test case:", newReduceCommand(), newSynthCommand())
	addGroup(root, "Measure a machine:", newBenchCommand())
	root.AddCommand(newKeeperCommand(), newCallsCommand(), newAloneCommand())
	root.AddCommand(releaseCommands()...)
	return root
}

// checkLauncher deals with an mpirun in front of a command that is not an MPI program.
// One that needs no MPI still runs, since each rank may have been given its own log.
func checkLauncher(cmd *cobra.Command, _ []string) error {
	place, inside := launch.Current()
	switch name := cmd.Name(); {
	case !inside || name == "record" || name == keeperCommand || name == callsCommand || name == "replay" || name == "demo" || name == "bench":
	case name == "sweep" || name == "reduce":
		return fmt.Errorf("%s starts the launcher itself; run it outside mpirun or srun, and see '%s --help' for passing their options", name, cmd.CommandPath())
	case place.Rank == 0 && place.Size > 1:
		cmd.PrintErrf("mpistalls: %s needs no MPI, and each of the %d ranks does all of its work; leave out mpirun or srun\n", name, place.Size)
	}
	return nil
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// addCompletion adds cobra's own command, with an example. It comes after SetOut,
// because the command keeps the writer that it finds.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = `  source <(mpistalls completion bash)
  mpistalls completion zsh > "${fpath[1]}/_mpistalls"
  mpistalls completion fish > ~/.config/fish/completions/mpistalls.fish`
	}
}
