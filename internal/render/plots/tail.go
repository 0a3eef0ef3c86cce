package plots

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A tail is a complementary distribution, thinned to what a figure can resolve.
type tail struct {
	total int
	steps []tailStep // in order of time
}

// A tailStep says how many values are at least time.
type tailStep struct {
	time    traffic.Time
	atLeast int
}

// newTail sorts times, and keeps a step wherever time or count has moved by 2%.
func newTail(times []traffic.Time) tail {
	slices.Sort(times)
	t := tail{total: len(times)}
	for i, time := range times {
		if i > 0 && time == times[i-1] {
			continue
		}
		if n := len(t.steps); n > 0 && time != times[len(times)-1] {
			last := t.steps[n-1]
			if float64(time) < 1.02*float64(last.time) && 1.02*float64(len(times)-i) > float64(last.atLeast) {
				continue
			}
		}
		t.steps = append(t.steps, tailStep{time, len(times) - i})
	}
	return t
}

// transits holds Never for each message that was not delivered.
func transits(p *traffic.Pass) []traffic.Time {
	times := make([]traffic.Time, len(p.Messages))
	for i := range p.Messages {
		times[i] = view.Transit(&p.Messages[i])
	}
	return times
}

// A curve is a tail and how to draw it.
type curve struct {
	tail
	style draw.LineStyle
}

// tailPanel draws the curves in order, and then whatever more paints.
func tailPanel(title string, unit traffic.Unit, labels int, curves []curve, more func(pen, timeScale)) *plot.Plot {
	extent, most := logTime{unit: unit}, 0
	for _, c := range curves {
		most = max(most, c.total)
		for _, step := range c.steps {
			extent.include(step.time)
		}
	}
	scale, y := extent.scale(labels), shareAxis("Share of messages at least this slow", most)
	return newPanel(title, scale.axis("Transit"), y, func(d pen) {
		for _, c := range curves {
			d.line(c.style, c.outline(scale, y.min))
		}
		if more != nil {
			more(d, scale)
		}
		d.sayIf(most == 0, "no messages")
	})
}

// outline is a staircase that falls to bottom after the slowest message.
func (t tail) outline(scale timeScale, bottom float64) (xys plotter.XYs) {
	for i, step := range t.steps {
		y := math.Log10(float64(step.atLeast) / float64(t.total))
		if i > 0 {
			xys = append(xys, plotter.XY{X: scale.at(t.steps[i-1].time), Y: y})
		}
		xys = append(xys, plotter.XY{X: scale.at(step.time), Y: y})
	}
	if len(xys) > 0 {
		xys = append(xys, plotter.XY{X: xys[len(xys)-1].X, Y: bottom})
	}
	return xys
}

// maxOtherPasses bounds the passes drawn behind the one shown.
const maxOtherPasses = 20

func tailFigure(v *view.View) (*figure, error) {
	curves, err := otherPasses(v)
	if err != nil {
		return nil, err
	}
	f := &figure{
		title: "The tail of transit", panelsHeight: 230,
		footnote: "Transit: from when both ends were posted until the receive completed. Percentiles are of the delivered messages.",
	}
	if len(curves) > 0 {
		f.legend = []key{
			{text: v.PassName(), line: seriesStroke(0)},
			{text: fmt.Sprintf("other passes (%d of %d)", len(curves), v.Step.Passes-1), line: curves[0].style},
		}
	}
	times := transits(v.Pass)
	curves = append(curves, curve{newTail(times), seriesStroke(0)})
	f.panels = [][]*plot.Plot{{tailPanel("", v.Step.Unit, 12, curves, func(d pen, scale timeScale) {
		markPercentiles(d, scale, times)
	})}}
	return f, nil
}

func otherPasses(v *view.View) (curves []curve, err error) {
	stride := (v.Step.Passes + maxOtherPasses - 1) / maxOtherPasses
	for i := 0; i < v.Step.Passes; i += stride {
		if i == v.Report.Shown {
			continue
		}
		pass, err := v.Step.Pass(i)
		if err != nil {
			return nil, err
		}
		curves = append(curves, curve{newTail(transits(pass)), stroke(grey, 0.6)})
	}
	return curves, nil
}

// markPercentiles labels points of the curve of sorted times. Like the analysis,
// it takes percentiles of the delivered messages.
func markPercentiles(d pen, scale timeScale, sorted []traffic.Time) {
	delivered, _ := slices.BinarySearch(sorted, traffic.Never)
	lastY := d.Min.Y - 100
	for _, percent := range []int{100, 99, 90, 50} {
		if delivered == 0 {
			return
		}
		i := analysis.NearestRank(delivered, percent)
		x, y := scale.at(sorted[i]), math.Log10(float64(len(sorted)-i)/float64(len(sorted)))
		if d.y(y) < lastY+9 {
			continue
		}
		lastY = d.y(y)
		name := fmt.Sprintf("p%d", percent)
		if percent == 100 {
			name = "max"
		}
		name += " " + scale.unit.Format(sorted[i])
		// The curve falls to the right, so the space below and to the left of it is free. So is that to the right of its end.
		style, at := lettering(8, ink, draw.XRight, draw.YTop), vg.Point{X: d.x(x) - 4, Y: d.y(y)}
		if width := style.Width(name); at.X-width < d.Min.X || percent == 100 && at.X+width+8 < d.Max.X {
			style.XAlign, style.YAlign, at.X = draw.XLeft, draw.YCenter, at.X+8
		}
		d.dot(ink, 2, x, y)
		d.FillText(style, at, name)
	}
}
