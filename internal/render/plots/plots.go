// Package plots draws a step's stalls as figures for a paper or a bug report.
package plots

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Kind names a figure. It is also the figure's file name.
type Kind = string

// The figures of one step.
const (
	Stalls   Kind = "stalls"   // histograms of the stalls of receives and sends
	Subtypes Kind = "subtypes" // the same for each subtype
	Tail     Kind = "tail"     // the share of messages slower than a given time
	Size     Kind = "size"     // transit against size, with the idle path
	Timeline Kind = "timeline" // each rank's requests in flight, with the findings
	Heatmap  Kind = "heatmap"  // the worst stall and the bytes of each pair of ranks
	Original Kind = "original" // a replay beside the step that it replays
)

// Kinds lists every figure of one step.
var Kinds = []Kind{Stalls, Subtypes, Tail, Size, Timeline, Heatmap, Original}

// Formats lists the file formats, by their extensions.
var Formats = []string{"png", "svg", "pdf"}

var builders = map[Kind]func(*view.View) (*figure, error){
	Stalls: stallsFigure, Subtypes: subtypesFigure, Tail: tailFigure, Size: sizeFigure,
	Timeline: timelineFigure, Heatmap: heatmapFigure, Original: originalFigure,
}

// errNoOriginal marks a step to which the Original figure does not apply.
var errNoOriginal = errors.New("no original to draw")

// check returns an error that names the first unknown kind or format.
func check(kinds []Kind, formats []string) error {
	for _, kind := range kinds {
		if !slices.Contains(Kinds, kind) {
			return fmt.Errorf("unknown kind of plot %q; choose from %s", kind, strings.Join(Kinds, ", "))
		}
	}
	for _, format := range formats {
		if !slices.Contains(Formats, format) {
			return fmt.Errorf("unknown plot format %q; choose from %s", format, strings.Join(Formats, ", "))
		}
	}
	return nil
}

// Write draws the pass that r.Shown names into dir, and returns the files. With no
// kinds it draws every figure that applies to the step, and with no formats PNG.
func Write(dir string, formats []string, kinds []Kind, s *traffic.Step, r *analysis.Report) ([]string, error) {
	if err := check(kinds, formats); err != nil {
		return nil, err
	}
	v, err := view.Load(s, r)
	if err != nil {
		return nil, err
	}
	var figures []*figure
	for _, kind := range Kinds {
		if len(kinds) > 0 && !slices.Contains(kinds, kind) {
			continue
		}
		f, err := build(kind, v)
		if errors.Is(err, errNoOriginal) && len(kinds) == 0 {
			continue
		} else if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return saveAll(dir, formats, figures)
}

// WriteFile draws one figure into one file, whose extension gives the format.
// Figures show no host names and no paths.
func WriteFile(path string, kind Kind, s *traffic.Step, r *analysis.Report) error {
	format := strings.TrimPrefix(filepath.Ext(path), ".")
	if err := check([]Kind{kind}, []string{format}); err != nil {
		return err
	}
	v, err := view.Load(s, r)
	if err != nil {
		return err
	}
	f, err := build(kind, v)
	if err != nil {
		return err
	}
	return f.save(path, format)
}

func build(kind Kind, v *view.View) (*figure, error) {
	f, err := builders[kind](v)
	if err != nil {
		return nil, err
	}
	f.name, f.caption = kind, v.Caption()
	return f, nil
}

func saveAll(dir string, formats []string, figures []*figure) ([]string, error) {
	if len(formats) == 0 {
		formats = Formats[:1]
	}
	formats = slices.Compact(slices.Sorted(slices.Values(formats)))
	var files []string
	for _, f := range figures {
		for _, format := range formats {
			files = append(files, filepath.Join(dir, f.name+"."+format))
			if err := outfile.Check(files[len(files)-1], outfile.Sealed); err != nil {
				return nil, err
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range figures {
		// Drawing writes to a figure's axes, so its formats take turns.
		group.Go(func() error {
			for j, format := range formats {
				if err := f.save(files[i*len(formats)+j], format); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}
