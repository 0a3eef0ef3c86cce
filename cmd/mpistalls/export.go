package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/export"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/traffic"
)

// An exporter holds the flags of export.
type exporter struct {
	*viewInput
	program *replay.Options
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --format F PATH...",
		Short: "Write a run for pandas, Perfetto, SWIFT's scripts or a C compiler",
		Long: `Export writes a recording, one step of SWIFT's logs, or a replay's result in another format.

  csv       a row for each message, of every pass
  calls     a row for each call of a recording, with its site and its waiting
  perfetto  a trace for Perfetto, with a group of tracks for each rank
  mpiuse    a log in SWIFT's format; of a result, the replay's own times
  match     the 28 columns of SWIFT's match_mpireports.py
  c         a program that replays the traffic with nothing but MPI; of a result,
            its original step with its own settings`,
		Example: `  mpistalls export --format csv results/step16 -o messages.csv
  mpistalls export --format perfetto my-run/ --step 16 -o step16.json
  mpistalls export --format c my-run/ --step 16 --pace asap -o stall.c`,
		Args: needPaths,
	}
	e := &exporter{viewInput: addViewFlags(cmd), program: addProgramFlags(cmd)}
	formats := maps.Clone(export.Formats)
	formats["c"] = export.Format{Write: e.writeProgram}
	names := slices.Sorted(maps.Keys(formats))
	var name string
	addChoice(cmd, &name, "format", "the format `F`: "+strings.Join(names, ", "), names...)
	file := cmd.Flags().StringP("output", "o", "-", "the `FILE` to write, compressed if it ends in .gz or .zst; - is standard output")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		format, ok := formats[name]
		if !ok {
			return fmt.Errorf("give --format one of: %s", strings.Join(names, ", "))
		}
		if err := refuse(cmd, "--%s applies only to --format c; leave it out", programFlags...); err != nil && name != "c" {
			return err
		}
		in := &export.Input{OnePass: cmd.Flags().Changed("pass")}
		if in.Source, in.Number, err = e.openStep(paths); err != nil {
			return err
		}
		if in.OnePass && (in.Logs != nil && e.pass != 1 || name == "c") {
			return errors.New("--pass picks one pass of a replay's own times; leave it out")
		}
		e.holds = format.Holds
		in.Analyze = func() (*traffic.Step, *analysis.Report, error) {
			return e.show(in.Source, in.Number)
		}
		printNotes(cmd, in.Notes())
		return writeOutput(cmd, *file, format.Ours, func(w io.Writer) error { return format.Write(in, w) })
	}
	return cmd
}
