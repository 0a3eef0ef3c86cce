package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/outfile"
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
		s, err := in.subject(paths)
		if err != nil {
			return err
		}
		path := cmp.Or(*file, s.beside("report.html"))
		if err = writeOutput(cmd, path, outfile.Sealed, s.page); err == nil && path != "-" {
			fmt.Fprintln(cmd.OutOrStdout(), path)
		}
		return err
	}
	return cmd
}
