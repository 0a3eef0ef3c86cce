package plots

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

func originalFigure(v *view.View) (*figure, error) {
	logged, err := originalPass(v.Step)
	if err != nil {
		return nil, err
	}
	f := &figure{
		title: "The original step and its replay", panelsHeight: 215,
		legend:   []key{{text: "original", line: seriesStroke(1)}, {text: "replay", line: seriesStroke(0)}},
		footnote: "SWIFT polls between its compute tasks, so the original's transit includes the time until a completion was noticed.",
	}
	var curves []curve
	var progress []plotter.XYs
	var longest traffic.Time
	for i, pass := range []*traffic.Pass{logged, v.Pass} {
		first, last := pass.Extent()
		longest = max(longest, last-first)
		ending := ", span "
		if slices.ContainsFunc(pass.Messages, func(m traffic.Message) bool { return !m.Delivered() }) {
			ending = ", unfinished after "
		}
		f.legend[i].text += ending + v.Step.Unit.Format(last-first)
		curves = append(curves, curve{newTail(transits(pass)), f.legend[i].line})
		progress = append(progress, deliveries(pass, first))
	}
	// The two often coincide, and the wider line below then still shows.
	curves[0].style.Width = 2.2
	x := timeAxis("Time since the first post", v.Step.Unit, 0, longest+longest/50, 6)
	y := linearAxis("Messages delivered", 0, 1.02*float64(max(1, len(logged.Messages), len(v.Pass.Messages))), 1, 6)
	f.panels = [][]*plot.Plot{{
		newPanel("Progress", x, y, func(d pen) {
			for i, xys := range progress {
				d.line(curves[i].style, xys)
			}
		}),
		tailPanel("Tail of transit", v.Step.Unit, 6, curves, nil),
	}}
	return f, nil
}

func originalPass(s *traffic.Step) (*traffic.Pass, error) {
	if s.Original == nil {
		return nil, fmt.Errorf("%w: it needs a result folder; make one with 'mpistalls replay'", errNotApplicable)
	}
	logged, err := s.Original()
	if err != nil {
		return nil, err
	}
	if logged.Unit != s.Unit {
		return nil, fmt.Errorf("%w: its times are in %s; replay it again with --tick-rate", errNotApplicable, logged.Unit)
	}
	return logged.Pass(0)
}

// deliveries is a staircase of the receives completed since start, in a few hundred steps.
func deliveries(p *traffic.Pass, start traffic.Time) plotter.XYs {
	var times []traffic.Time
	for i := range p.Messages {
		if m := &p.Messages[i]; m.Delivered() {
			times = append(times, m.Recv.Done-start)
		}
	}
	slices.Sort(times)
	xys := plotter.XYs{{}}
	for i, t := range times {
		last := xys[len(xys)-1]
		if i == len(times)-1 || float64(i)-last.Y >= float64(len(times)/columns) || float64(t)-last.X > float64(times[len(times)-1])/columns {
			xys = append(xys, plotter.XY{X: float64(t), Y: last.Y}, plotter.XY{X: float64(t), Y: float64(i + 1)})
		}
	}
	return xys
}
