package plots

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// statesFigure stacks, for each thread, the shares of each moment that it waited and spent in MPI.
func statesFigure(run *view.Run) (*figure, error) {
	t, err := view.CallTimeline(run.Step, run.Report, 2*columns*min(maxCells, run.Report.Ranks))
	if err != nil {
		return nil, err
	}
	g := groupRanks(len(t.Lanes), maxCells)
	names := make([]string, g.count)
	for row := 0; row < g.count; row += (g.count + maxLanes - 1) / maxLanes {
		names[row] = t.Lanes[row*g.size].Name()
	}
	x, y := timeAxis("Time", run.Report.Unit, t.Start, t.End, 10), laneAxis("Rank", names)
	y.ticks, x.grid = slices.DeleteFunc(y.ticks, func(tick plot.Tick) bool { return tick.Label == "" }), false
	f := &figure{title: "The state of each rank", panelsHeight: 38 + vg.Length(min(420, 60+22*g.count)),
		legend:   append(budgetKeys(run.Report), key{text: "critical path", line: stroke(ink, 1.6)}),
		footnote: "Heights are shares of " + run.Report.Unit.Format(max(1, (t.End-t.Start)/traffic.Time(t.Columns))) + ". The path is drawn where a rank holds most of it."}
	ends := lastCalls(run.Report)
	at := func(column int) float64 { return x.min + (x.max-x.min)*float64(column)/float64(t.Columns) }
	f.panels = [][]*plot.Plot{{newPanel("", x, y, func(d pen) {
		for row := range g.count {
			first, last := row*g.size, min(len(t.Lanes), (row+1)*g.size)
			base, height := y.max-float64(row)-0.94, 0.88
			sum := func(column int, channels ...view.Channel) (share float64) {
				for lane := first; lane < last; lane++ {
					for _, c := range channels {
						share += t.Share(lane, c, column)
					}
				}
				return share
			}
			area := func(state string, channels ...view.Channel) {
				d.staircase(stateColours[state], base, t.Columns, func(column int) float64 {
					return base + height*min(1, sum(column, channels...)/float64(last-first))
				})
			}
			d.rect(stateColours["computing"], float64(max(t.Start, t.Lanes[first].From)), base, float64(max(t.Start, min(t.End, t.Lanes[first].To))), base+height)
			area("waiting", view.Waiting, view.InMPI)
			area("mpi", view.InMPI)
			for column := 0; column < t.Columns; column++ {
				from := column
				for column < t.Columns && sum(column, view.OnPath) > 0.5 {
					column++
				}
				if column > from {
					d.line(stroke(ink, 1.6), plotter.XYs{{X: at(from), Y: base + 0.8*height}, {X: at(column), Y: base + 0.8*height}})
				}
			}
			if text := ends[t.Lanes[first].Rank]; text != "" && len(t.Lanes) <= mostNamedEnds && t.Lanes[first].Thread <= 0 {
				d.tag(vg.Point{X: d.Max.X - lettering(6.5, ink, 0, 0).Width(text) - 6, Y: d.y(base+0.4*height) + 4}, text)
			}
		}
	})}}
	return f, nil
}

// mostNamedEnds is the most lanes that are high enough for a line of text.
const mostNamedEnds = 24

// lastCalls says where each rank was when the records of a failed run end.
func lastCalls(r *analysis.Report) map[int]string {
	ends := map[int]string{}
	for _, p := range r.Positions {
		for _, rank := range p.Ranks {
			ends[rank] = "last seen outside MPI"
			if !p.Outside && p.Function != "" {
				ends[rank] = "last seen in " + callLabel(p.Function, p.Site)
			}
		}
	}
	return ends
}
