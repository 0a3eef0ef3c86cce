package export

import (
	"fmt"
	"io"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// An Input is one step to export.
type Input struct {
	*source.Source
	Number int
	// Analyze is called only by the formats that need it. Its report shows the chosen pass.
	Analyze func() (*traffic.Step, *analysis.Report, error)
	OnePass bool // the user chose it
}

// A Format is a way to write a step.
type Format struct {
	Write func(*Input, io.Writer) error
	Ours  outfile.Ours
}

// Formats holds each by its name.
var Formats = map[string]Format{
	"csv":      {(*Input).writeCSV, IsTable},
	"perfetto": {(*Input).writePerfetto, outfile.Sealed},
	"mpiuse":   {(*Input).writeLog, nil},
	"match":    {(*Input).writeMatch, nil},
}

func (in *Input) writeCSV(w io.Writer) error {
	s, r, err := in.Analyze()
	if err != nil {
		return err
	}
	passes := []int{r.Shown}
	if !in.OnePass {
		passes = nil
		for i := range s.Passes {
			passes = append(passes, i)
		}
	}
	return CSV(w, s, r, passes)
}

func (in *Input) writePerfetto(w io.Writer) error {
	s, r, err := in.Analyze()
	if err != nil {
		return err
	}
	return Perfetto(w, s, r)
}

// writeLog keeps a log's own ticks and numbers.
func (in *Input) writeLog(w io.Writer) error {
	if in.Logs != nil {
		return swiftout.Copy(w, in.Logs, in.Number)
	}
	return in.writePass(w, swiftout.Write)
}

func (in *Input) writeMatch(w io.Writer) error {
	if in.Logs != nil {
		return swiftout.Match(w, in.Logs, in.Number)
	}
	return in.writePass(w, swiftout.MatchPass)
}

func (in *Input) writePass(w io.Writer, write func(io.Writer, *traffic.Step, *traffic.Pass) error) error {
	s, r, err := in.Analyze()
	if err != nil {
		return err
	}
	pass, err := s.Pass(r.Shown)
	if err != nil {
		return fmt.Errorf("step %d: %w", s.Number, err)
	}
	return write(w, s, pass)
}
