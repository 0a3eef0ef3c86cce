package plots

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// maxCells bounds the side of the heat map.
const maxCells = 128

func heatmapFigure(v *view.View) (*figure, error) {
	g := groupRanks(v.Step.Ranks, maxCells)
	worst := newHeat(g.count, g.count, func(t float64) string { return v.Step.Unit.Format(traffic.Time(t + 0.5)) })
	volume := newHeat(g.count, g.count, func(n float64) string { return humanize.Bytes(uint64(n + 0.5)) })
	open := map[int]bool{}
	for _, m := range v.Pass.All() {
		column, row := int(m.Dst)/g.size, int(m.Src)/g.size
		if stall := view.Recv.Stall(v.Step, m); stall != traffic.Never {
			*worst.at(column, row) = max(*worst.at(column, row), float64(stall))
		}
		if view.Open(m) {
			open[row*g.count+column] = true
		}
		*volume.at(column, row) = max(0, *volume.at(column, row)) + float64(m.Size)
	}
	f := &figure{title: "Stalls and traffic between ranks", panelsHeight: 205, footnote: "White: no messages, or none delivered."}
	if g.size > 1 {
		f.footnote += fmt.Sprintf(" Each cell holds %d senders and %[1]d receivers.", g.size)
	}
	if len(open) > 0 {
		f.legend = []key{{text: "a request never finished", fill: vermilion}}
	}
	x, y := g.axis("Receiving rank"), g.axis("Sending rank")
	stalls := newPanel("Worst stall", x, y, func(d pen) {
		worst.paint(d)
		radius := min(5, max(1.2, d.Size().X/vg.Length(g.count)/3))
		for _, cell := range sortedKeys(open) {
			centre := func(i int) float64 { return (float64(i)+0.5)*float64(g.size) - 0.5 }
			d.dot(white, radius*1.25, centre(cell%g.count), centre(cell/g.count))
			d.dot(vermilion, radius, centre(cell%g.count), centre(cell/g.count))
		}
	})
	f.panels = [][]*plot.Plot{{worst.addColourBar(stalls), volume.addColourBar(newPanel("Bytes", x, y, volume.paint))}}
	return f, nil
}
