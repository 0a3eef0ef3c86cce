// Package plots draws a step's stalls as figures for a paper or a bug report.
package plots

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Kind names a figure. It is also the figure's file name.
type Kind = string

// The figures. The first three are of a whole run, and the others of one step.
const (
	Budget   Kind = "budget"   // computing, waiting and MPI's own time, by rank
	Steps    Kind = "steps"    // the same for each step
	Sites    Kind = "sites"    // the same for each call site
	Stalls   Kind = "stalls"   // histograms of the stalls of receives and sends
	Subtypes Kind = "subtypes" // the same for each subtype
	Tail     Kind = "tail"     // the share of messages slower than a given time
	Size     Kind = "size"     // transit against size, with the idle path
	Timeline Kind = "timeline" // each rank's state or, without calls, its requests in flight
	Heatmap  Kind = "heatmap"  // the worst stall and the bytes of each pair of ranks
	Original Kind = "original" // a replay beside the step that it replays
)

// Kinds lists every figure.
var Kinds = []Kind{Budget, Steps, Sites, Stalls, Subtypes, Tail, Size, Timeline, Heatmap, Original}

// Formats lists the file formats, by their extensions.
var Formats = []string{"png", "svg", "pdf"}

var runBuilders = map[Kind]func(*view.Run) (*figure, error){Budget: budgetFigure, Steps: stepsFigure, Sites: sitesFigure}

var builders = map[Kind]func(*view.View) (*figure, error){
	Stalls: stallsFigure, Subtypes: subtypesFigure, Tail: tailFigure, Size: sizeFigure,
	Timeline: timelineFigure, Heatmap: heatmapFigure, Original: originalFigure,
}

// OfMessages reports whether a recording's figure of this kind needs all of its messages.
func OfMessages(kind Kind) bool { return builders[kind] != nil && kind != Timeline }

// errNotApplicable marks a figure that the input cannot give.
var errNotApplicable = errors.New("that plot does not apply")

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

// WriteRun draws into dir, and returns the files. With no kinds it draws every
// figure that applies, and with no formats PNG.
func WriteRun(dir string, formats []string, kinds []Kind, run *view.Run) ([]string, error) {
	if err := check(kinds, formats); err != nil {
		return nil, err
	}
	figures, err := build(kinds, run)
	if err != nil {
		return nil, err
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
	figures, err := build([]Kind{kind}, view.RunOf(s, r))
	if err != nil {
		return err
	}
	return figures[0].save(path, format)
}

// build takes the figures of one step from the worst. A recording's messages are
// drawn only on request, since a transit there may be time well spent computing.
func build(kinds []Kind, run *view.Run) (figures []*figure, err error) {
	worst := sync.OnceValues(func() (*view.View, error) {
		for v, err := range run.Views {
			return v, err
		}
		return nil, errNotApplicable
	})
	for _, kind := range Kinds {
		ofRun := runBuilders[kind]
		if kind == Timeline && run.HasCalls() {
			ofRun = statesFigure
		}
		if len(kinds) > 0 && !slices.Contains(kinds, kind) || len(kinds) == 0 && ofRun == nil && run.HasCalls() {
			continue
		}
		var f *figure
		var v *view.View
		caption := run.Caption()
		if ofRun != nil {
			f, err = ofRun(run)
		} else if v, err = worst(); err == nil {
			f, err = builders[kind](v)
			caption = v.Caption()
		}
		if errors.Is(err, errNotApplicable) && len(kinds) == 0 {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", kind, err)
		}
		f.name, f.caption, figures = kind, caption, append(figures, f)
	}
	return figures, nil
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
