package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

var commands []func() *cobra.Command

func register(c func() *cobra.Command) { commands = append(commands, c) }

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
	for _, c := range commands {
		root.AddCommand(c())
	}
	return root
}
