package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/render/report"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A viewInput is an input with --threshold and --pass.
type viewInput struct {
	*input
	pass int // from 1
}

func addViewFlags(cmd *cobra.Command) *viewInput {
	in := &viewInput{input: addInputFlags(cmd).addThresholdFlag()}
	cmd.Flags().IntVar(&in.pass, "pass", 0, "show a replay's pass `N`, counted from 1 (default: the worst)")
	return in
}

// choosePass has the report of an analysis show the pass that was asked for.
func (in *viewInput) choosePass(s *traffic.Step, r *analysis.Report, err error) (*traffic.Step, *analysis.Report, error) {
	if err == nil && in.cmd.Flags().Changed("pass") {
		r, err = view.Show(s, r, in.pass-1)
	}
	return s, r, err
}

// defaultOutput is inside a result's folder, but never inside a folder of logs.
func defaultOutput(paths []string, s *traffic.Step, name string) string {
	if s.Replay != nil {
		if info, err := os.Stat(paths[0]); err == nil && !info.IsDir() {
			return filepath.Join(filepath.Dir(paths[0]), name) // the result was named by its manifest
		}
		return filepath.Join(paths[0], name)
	}
	return fmt.Sprintf("step%d-%s", s.Number, name)
}

func writePage(file string, s *traffic.Step, r *analysis.Report) error {
	return outfile.Renew(file, outfile.Sealed, func(w io.Writer) error { return report.Write(w, s, r) })
}

// writeViews leaves every plot in dir/plots and the page in dir/report.html, and
// returns the files, the page last.
func writeViews(dir string, s *traffic.Step, r *analysis.Report) ([]string, error) {
	files, err := plots.Write(filepath.Join(dir, "plots"), nil, nil, s, r)
	if err != nil {
		return nil, err
	}
	page := filepath.Join(dir, "report.html")
	return append(files, page), writePage(page, s, r)
}
