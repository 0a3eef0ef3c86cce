package plots

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Series is one side of a comparison: a Step for each launch of one set-up.
type Series struct {
	Name  string
	Steps []*traffic.Step
}

// A pool holds all passes of a Series.
type pool struct {
	key
	transit tail
	stalls  []traffic.Time
	spans   [][]traffic.Time // by launch and pass
}

// Overlay draws the series together into dir, as compare-tail, compare-stalls and
// compare-span, and returns the files. With no formats it writes PNG.
func Overlay(dir string, formats []string, series []Series) ([]string, error) {
	if err := check(nil, formats); err != nil {
		return nil, err
	}
	var unit traffic.Unit
	var pools []*pool
	var legend []key
	passes := 0
	for i, s := range series {
		for _, step := range s.Steps {
			if unit != "" && step.Unit != unit {
				return nil, fmt.Errorf("%s is in %s and others are in %s; give --tick-rate", s.Name, step.Unit, unit)
			}
			unit, passes = step.Unit, passes+step.Passes
		}
		p, err := newPool(s)
		if err != nil {
			return nil, err
		}
		p.key = key{text: label(s.Name, 60), line: seriesStroke(i)}
		pools, legend = append(pools, p), append(legend, p.key)
	}
	if passes == 0 {
		return nil, errors.New("there is nothing to plot; give at least one result or log")
	}
	figures := []*figure{overlayTails(pools, unit), overlayStalls(pools, unit), overlaySpans(pools, unit)}
	figures[0].legend, figures[1].legend = legend, legend
	for _, f := range figures {
		f.caption = words.Count(len(series), "set-up") + " · " + words.Count(passes, "pass") + " in all"
	}
	return saveAll(dir, formats, figures)
}

func newPool(s Series) (*pool, error) {
	p := &pool{}
	var times []traffic.Time
	for _, step := range s.Steps {
		var spans []traffic.Time
		for i := range step.Passes {
			pass, err := step.Pass(i)
			if err != nil {
				return nil, err
			}
			times = append(times, transits(pass)...)
			for j := range pass.Messages {
				p.stalls = append(p.stalls, view.Recv.Stall(step, &pass.Messages[j]))
			}
			// A pass that broke off has no span, and must not look fast.
			if first, last := pass.Extent(); pass.Stop == traffic.Never {
				spans = append(spans, last-first)
			}
		}
		p.spans = append(p.spans, spans)
	}
	p.transit = newTail(times)
	return p, nil
}

func overlayTails(pools []*pool, unit traffic.Unit) *figure {
	var curves []curve
	for _, p := range pools {
		curves = append(curves, curve{p.transit, p.line})
	}
	return &figure{
		name: "compare-tail", title: "The tail of transit", footnote: "Each curve pools all passes of a set-up.",
		panelsHeight: 230, panels: [][]*plot.Plot{{tailPanel("", unit, 12, curves, nil)}},
	}
}

func overlayStalls(pools []*pool, unit traffic.Unit) *figure {
	extent, most := logTime{unit: unit}, 0
	for _, p := range pools {
		extent.include(p.stalls...)
		most = max(most, len(p.stalls))
	}
	scale, y := extent.scale(12), shareAxis("Share of messages per bin", most)
	outlines := make([]plotter.XYs, len(pools))
	for i, p := range pools {
		outlines[i] = newHistogram(p.stalls, scale, 1).outline(y.min)
	}
	panel := newPanel("", scale.axis("Stall"), y, func(d pen) {
		for i, p := range pools {
			d.line(p.line, outlines[i])
		}
	})
	return &figure{
		name: "compare-stalls", title: "Stalls of receives", footnote: "Each histogram pools all passes of a set-up.",
		panelsHeight: 230, panels: [][]*plot.Plot{{panel}},
	}
}

// outline traces the bins' shares of the total, and runs along bottom between them.
func (h *histogram) outline(bottom float64) (xys plotter.XYs) {
	for _, bin := range sortedKeys(h.counts) {
		left, right := h.centre(bin)-view.BinWidth/2, h.centre(bin)+view.BinWidth/2
		if n := len(xys); n > 0 && left-xys[n-1].X < 1e-6 {
			xys = xys[:n-1]
		} else {
			xys = append(xys, plotter.XY{X: left, Y: bottom})
		}
		y := math.Log10(float64(h.counts[bin]) / float64(h.total))
		xys = append(xys, plotter.XY{X: left, Y: y}, plotter.XY{X: right, Y: y}, plotter.XY{X: right, Y: bottom})
	}
	return xys
}

func overlaySpans(pools []*pool, unit traffic.Unit) *figure {
	var names []string
	var longest traffic.Time
	for _, p := range pools {
		names = append(names, label(p.text, 32))
		longest = slices.Max(append(slices.Concat(p.spans...), longest))
	}
	y := laneAxis("", names)
	panel := newPanel("", timeAxis("Span", unit, 0, longest+longest/5, 8), y, func(d pen) {
		for i, p := range pools {
			middle := y.ticks[i].Value
			for launch, spans := range p.spans {
				for _, span := range spans {
					d.dot(p.line.Color, 2, float64(span), middle+0.3-0.6*(float64(launch)+0.5)/float64(len(p.spans)))
				}
			}
			if all := slices.Sorted(slices.Values(slices.Concat(p.spans...))); len(all) > 0 {
				median := float64(all[(len(all)-1)/2]+all[len(all)/2]) / 2
				d.line(stroke(ink, 1), plotter.XYs{{X: median, Y: middle - 0.4}, {X: median, Y: middle + 0.4}})
				d.write(lettering(8, ink, draw.XLeft, draw.YCenter), 1.04*float64(longest), middle, unit.Format(traffic.Time(median)))
			}
		}
	})
	return &figure{
		name: "compare-span", title: "The span of each pass",
		footnote:     "Span: from the first post to the last completion. A dot for each finished pass, a row for each launch, and a bar and figure for the median.",
		panelsHeight: 40 + vg.Length(max(26, 120/len(pools))*len(pools)), panels: [][]*plot.Plot{{panel}},
	}
}
