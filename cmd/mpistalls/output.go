package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/words"
)

// writeJSON prints what --json asks for.
func writeJSON(w io.Writer, value any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(value)
}

// printNotes is for the commands whose output has no room for doubts about the input.
func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln(words.Printable(note))
	}
}

// tableFlags choose the form of the reports of compare and sweep.
type tableFlags struct{ json, markdown bool }

func (f *tableFlags) addFormats(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&f.markdown, "markdown", false, "print Markdown")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
}

type tableReport interface {
	Write(io.Writer, experiment.Style) error
}

func (f *tableFlags) print(cmd *cobra.Command, report tableReport) error {
	switch {
	case f.json:
		return writeJSON(cmd.OutOrStdout(), report)
	case f.markdown:
		return report.Write(cmd.OutOrStdout(), experiment.Markdown)
	}
	return report.Write(cmd.OutOrStdout(), experiment.Text)
}

// writeOutput fills the file that -o names, or standard output for "-".
func writeOutput(cmd *cobra.Command, path string, ours outfile.Ours, fill func(io.Writer) error) error {
	if path == "-" {
		return outfile.Stream(cmd.OutOrStdout(), fill)
	}
	// An interrupt fails the next write, so that no half file stays. A second one kills.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return outfile.Renew(path, ours, func(w io.Writer) error { return fill(interruptible{ctx, w}) })
}

type interruptible struct {
	ctx context.Context
	io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, errors.New("interrupted; nothing was written")
	}
	return w.Writer.Write(p)
}
