package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// Help lists the commands in the order that a user meets them.
func init() { cobra.EnableCommandSorting = false }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mpistalls",
		Short: "Explain, replay and cure stalls in SWIFT's MPI traffic",
		Long: `mpistalls reads SWIFT's mpiuse logs and replays them over real MPI. It shows
the stalls, names their cause and finds the setting that cures them.

Exit codes: 0 fine; 1 a limit was crossed; 2 bad usage or input; 3 the replay failed.`,
		Example: `  mpistalls demo -o results/demo
  mpistalls analyze my-run/
  mpirun -np 4 mpistalls replay my-run/ --step 16 -o results/step16`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addVersionFlag(root)
	addGroup(root, "Find a stall:", newDemoCommand(), newAnalyzeCommand(), newReplayCommand())
	addGroup(root, "Look at it:", newReportCommand(), newPlotCommand(), newExportCommand())
	addGroup(root, "Cure it:", newCompareCommand(), newSweepCommand(), newPlaceCommand())
	addGroup(root, "Make a test case:", newReduceCommand(), newSynthCommand())
	root.AddCommand(releaseCommands()...)
	return root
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
