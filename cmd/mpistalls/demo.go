package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/demo"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [-o DIR]",
		Short: "Reproduce a recorded stall on this machine, name its cause and find its cure",
		Long: `Demo has a recording of a small two-rank program that stalls. It replays that over
the MPI that is installed, and names the cause. Then it sweeps for the setting that
cures it. DIR gets the result, its plots, report.html and the sweep.

It takes the flags of replay. Under mpirun it leaves the sweep out.`,
		Example: `  mpistalls demo -o results/demo
  mpistalls demo --launcher mpich`,
		Args: cobra.NoArgs,
	}
	r := newReplayer(cmd)
	r.in, r.gates = (&input{cmd: cmd}).addThresholdFlag(), addGateFlags(cmd)
	_, launched := launch.Current()
	r.after = func(dir string, s *traffic.Step, report *analysis.Report) error {
		shown := subjectOf(dir, view.RunOf(s, report))
		figures, page := shown.beside("plots"), shown.beside("report.html")
		_, err := shown.plots(figures, nil, nil)
		err = cmp.Or(err, writeOutput(cmd, page, outfile.Sealed, shown.page))
		if err == nil && !launched && s.Program != nil && !report.Failed() {
			err = r.sweepDemo(dir)
		}
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "\nThe plots are in %s. Open %s in a browser.\n", figures, page)
		}
		return err
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		recording, err := demo.Recording()
		if err != nil {
			return err
		}
		if !launched && !r.quiet {
			fmt.Fprintf(cmd.OutOrStdout(), "Replaying a recorded program here, to see whether its stall comes back.\n\n")
		}
		return r.run([]string{recording})
	}
	return cmd
}

// sweepDemo sweeps the replay's result, which has this machine's library and findings.
func (r *replayer) sweepDemo(dir string) error {
	fmt.Fprintf(r.cmd.OutOrStdout(), "\nLooking for a setting that cures it: mpistalls sweep %s\n", dir)
	// The gain is large, so one launch finds it, and five on each side confirm it.
	args := []string{dir, "-o", filepath.Join(dir, "sweep"), "--rounds=1", "--confirm=5", "--"}
	args = append(args, forward(r.cmd, append(launcherOptions, "mpi-lib")...)...)
	sweep := newSweepCommand()
	sweep.SilenceErrors, sweep.SilenceUsage = true, true
	sweep.SetArgs(args)
	sweep.SetOut(r.cmd.OutOrStdout())
	sweep.SetErr(r.cmd.ErrOrStderr())
	return sweep.ExecuteContext(r.cmd.Context())
}
