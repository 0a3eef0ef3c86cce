package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/render/report"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report PATH...",
		Short: "Write one self-contained HTML page",
		Long: `Report writes a recording, SWIFT's logs or a replay's result as a page that needs no
network: the verdict, the budget, the findings, the steps and a timeline that zooms.
The page stays under 10 MB, and its address holds the view, so that a view can be shared.`,
		Example: `  mpistalls report results/step16
  mpistalls report my-run/ --step 16 -o step16.html`,
		Args: needPaths,
	}
	in := addViewFlags(cmd)
	file := cmd.Flags().StringP("output", "o", "",
		"the `FILE` to write, or - for standard output (default: report.html in the input's folder; for logs, ./run-report.html or ./stepN-report.html)")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if isBench(paths) {
			return reportBench(cmd, paths, *file)
		}
		run, err := in.run(paths)
		if err != nil {
			return err
		}
		switch *file {
		case "-":
			return report.WriteRun(cmd.OutOrStdout(), run)
		case "":
			*file = defaultOutput(paths, run, "report.html")
		}
		if err := writePage(*file, run); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), *file)
		return nil
	}
	return cmd
}
