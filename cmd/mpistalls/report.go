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
		Long: `Report writes one step of SWIFT's logs, or a replay's result, as a page that needs no
network: the verdict, the findings, charts that zoom and filter, and each stalled
message's story. The page stays under 5 MB.`,
		Example: `  mpistalls report results/step16
  mpistalls report my-run/ --step 16 -o step16.html`,
		Args: needPaths,
	}
	in := addViewFlags(cmd)
	file := cmd.Flags().StringP("output", "o", "",
		"the `FILE` to write, or - for standard output (default: report.html in a result's folder; for logs, ./stepN-report.html)")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		s, r, err := in.choosePass(in.analyze(paths))
		if err != nil {
			return err
		}
		switch *file {
		case "-":
			return report.Write(cmd.OutOrStdout(), s, r)
		case "":
			*file = defaultOutput(paths, s, "report.html")
		}
		if err := writePage(*file, s, r); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), *file)
		return nil
	}
	return cmd
}
