package export

import (
	"errors"
	"io"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/render/view"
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
	Holds bool // all of its step, in memory
}

// Formats holds each by its name. A table has no comment to hold a seal, and nothing
// else shows a changed number or a deleted row, so it replaces no file.
var Formats = map[string]Format{
	"csv":      {(*Input).writeCSV, nil, false},
	"calls":    {analysed(Calls), nil, false},
	"perfetto": {analysed(Perfetto), outfile.Sealed, true},
	"mpiuse":   {(*Input).writeLog, nil, true},
	"match":    {(*Input).writeMatch, nil, true},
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

func analysed(write func(io.Writer, *traffic.Step, *analysis.Report) error) func(*Input, io.Writer) error {
	return func(in *Input, w io.Writer) error {
		s, r, err := in.Analyze()
		if err != nil {
			return err
		}
		return write(w, s, r)
	}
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
	s, err := in.Load(in.Number)
	if err != nil {
		return err
	}
	v := &view.View{Step: s}
	if s.Passes+s.Warmups == 1 && s.Program == nil && !in.OnePass { // there is nothing to choose by analysis
		v.Pass, err = s.Pass(0)
	} else if s, v.Report, err = in.Analyze(); err == nil {
		v, err = view.Load(s, v.Report)
	}
	if err != nil {
		return err
	}
	if len(v.Pass.Messages)+len(v.Pass.Lone) == 0 {
		return errors.New("there are no sends or receives, and SWIFT's formats hold nothing else")
	}
	return write(w, s, v.Pass)
}
