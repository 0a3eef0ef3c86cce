package main

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/demo"
	"github.com/mpistalls/mpistalls/traffic"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [-o DIR]",
		Short: "Replay a built-in SWIFT step, and leave its result, plots and report",
		Long: `Demo replays one step of a real two-rank SWIFT run over the MPI that is installed, and
leaves the result, its plots and report.html in DIR. It takes the flags of replay.`,
		Example: `  mpistalls demo -o results/demo
  mpistalls demo --launcher mpich --pace asap`,
		Args: cobra.NoArgs,
	}
	r := newReplayer(cmd)
	r.in, r.gates = (&input{cmd: cmd}).addThresholdFlag(), addGateFlags(cmd)
	r.after = func(dir string, s *traffic.Step, report *analysis.Report) error {
		files, err := writeViews(dir, s, report)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Its plots are in %s. Open %s in a browser.\n", filepath.Dir(files[0]), files[len(files)-1])
		}
		return err
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		cmd.SetIn(bytes.NewReader(demo.Log))
		return r.run([]string{"-"})
	}
	return cmd
}
