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
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/export"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// An exporter writes one step of a source.
type exporter struct {
	*viewInput
	*source.Source
	paths   []string
	number  int
	program *programFlags
}

var exportFormats = map[string]struct {
	write func(*exporter, io.Writer) error
	ours  outfile.Ours
}{
	"csv":      {(*exporter).writeCSV, export.IsTable},
	"perfetto": {(*exporter).writePerfetto, outfile.Sealed},
	"mpiuse":   {(*exporter).writeLog, nil},
	"match":    {(*exporter).writeMatch, nil},
	"c":        {(*exporter).writeProgram, nil},
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --format F PATH...",
		Short: "Write a step for pandas, Perfetto, SWIFT's scripts or a C compiler",
		Long: `Export writes one step of SWIFT's logs, or a replay's result, in another format.

  csv       a row for each message, of every pass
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
	names := slices.Sorted(maps.Keys(exportFormats))
	var name string
	addChoice(cmd, &name, "format", "the format `F`: "+strings.Join(names, ", "), names...)
	file := cmd.Flags().StringP("output", "o", "-", "the `FILE` to write, compressed if it ends in .gz or .zst; - is standard output")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		format, ok := exportFormats[name]
		if !ok {
			return fmt.Errorf("give --format one of: %s", strings.Join(names, ", "))
		}
		if flag := e.program.given(); flag != "" && name != "c" {
			return fmt.Errorf("--%s applies only to --format c; leave it out", flag)
		}
		e.paths = paths
		if e.Source, err = e.open(paths); err != nil {
			return err
		}
		if e.Logs != nil && e.cmd.Flags().Changed("pass") && e.pass != 1 || name == "c" && e.cmd.Flags().Changed("pass") {
			return errors.New("--pass picks one pass of a replay's own times; leave it out")
		}
		if e.number, err = e.pick(e.Steps()); err != nil {
			return err
		}
		return writeOutput(cmd, *file, format.ours, func(w io.Writer) error { return format.write(e, w) })
	}
	return cmd
}

func (e *exporter) analysed() (*traffic.Step, *analysis.Report, error) {
	s, r, err := e.analyzeStep(e.Source, e.number)
	if err == nil {
		r, err = e.choosePass(s, r)
	}
	return s, r, err
}

func (e *exporter) writeCSV(w io.Writer) error {
	s, r, err := e.analysed()
	if err != nil {
		return err
	}
	var passes []int
	for i := range s.Passes {
		if e.pass == 0 || i == r.Shown {
			passes = append(passes, i)
		}
	}
	return export.CSV(w, s, r, passes)
}

func (e *exporter) writePerfetto(w io.Writer) error {
	s, r, err := e.analysed()
	if err != nil {
		return err
	}
	return export.Perfetto(w, s, r)
}

// asLogged returns a log's own requests, or a replay's as SWIFT would have logged
// them, with their tick rate.
func (e *exporter) asLogged() (*mpiuse.Step, float64, error) {
	if e.Logs != nil {
		step, err := e.Logs.Read(e.number)
		if err != nil {
			return nil, 0, err
		}
		// An idle rank writes no file.
		step.Requests = append(step.Requests, make([][]mpiuse.Request, max(0, e.Logs.Run.Ranks-len(step.Requests)))...)
		return step, e.Logs.Run.TickRate, nil
	}
	s, r, err := e.analysed()
	if err != nil {
		return nil, 0, err
	}
	pass, err := s.Pass(r.Shown)
	if err != nil {
		return nil, 0, err
	}
	return swiftout.FromPass(s, pass), 1e9, nil
}

func (e *exporter) writeLog(w io.Writer) error {
	step, tickRate, err := e.asLogged()
	if err != nil {
		return err
	}
	return mpiuse.Write(w, step, tickRate)
}

func (e *exporter) writeMatch(w io.Writer) error {
	if e.Logs != nil {
		return swiftout.Match(w, e.Logs, e.number)
	}
	step, _, err := e.asLogged()
	if err != nil {
		return err
	}
	return swiftout.MatchStep(w, step)
}
