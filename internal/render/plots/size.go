package plots

import (
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// sizeAt places a size on a binary logarithmic axis, with empty messages before 1 byte.
func sizeAt(size int64) float64 {
	if size <= 0 {
		return -2
	}
	return math.Log2(float64(size))
}

func sizeAxis(least, most int64) axis {
	low, high := math.Floor(sizeAt(least)), math.Ceil(sizeAt(most))
	a := axis{label: "Message size", min: low - 0.7, max: high + 0.7, grid: true}
	nth := int(high-low)/11 + 1
	if least == 0 {
		a.ticks = []plot.Tick{{Value: sizeAt(0), Label: "0"}}
	}
	for power := max(0, int(low)); power <= min(62, int(high)); power++ {
		tick := plot.Tick{Value: float64(power)}
		if (power-10)%nth == 0 {
			tick.Label = byteLabel(float64(uint64(1) << power))
		}
		a.ticks = append(a.ticks, tick)
	}
	return a
}

func byteLabel(n float64) string {
	return strings.Replace(humanize.IBytes(uint64(n+0.5)), ".0 ", " ", 1)
}

// A cloud counts points in cells smaller than a dot. Each cell is drawn once,
// where its first point lies, so a million messages cost no more ink than a
// thousand and no outlier is lost.
type cloud struct {
	x, y  axis
	cells map[[3]int32]int // indexes spots
	spots []spot
}

type spot struct {
	x, y  float64
	class int32
	count int
}

func (c *cloud) add(x, y float64, class int32) {
	cell := [3]int32{int32(200 * (x - c.x.min) / (c.x.max - c.x.min)), int32(110 * (y - c.y.min) / (c.y.max - c.y.min)), class}
	i, ok := c.cells[cell]
	if !ok {
		i, c.cells[cell] = len(c.spots), len(c.spots)
		c.spots = append(c.spots, spot{x: x, y: y, class: class})
	}
	c.spots[i].count++
}

// The classes of a message in the cloud.
const (
	classFine = iota
	classStalled
	classNever
)

func (c *cloud) paint(d pen) {
	slices.SortStableFunc(c.spots, func(a, b spot) int { return a.count - b.count })
	for _, s := range c.spots {
		density := math.Log(float64(s.count)) / math.Log(float64(max(2, c.spots[len(c.spots)-1].count)))
		if len(c.spots) < 50 {
			density = 1
		}
		colour := [...]color.RGBA{classFine: blue, classStalled: vermilion, classNever: ink}[s.class]
		d.dot(blend(white, colour, 0.55+0.45*density), 1.4, s.x, s.y)
	}
}

func sizeFigure(v *view.View) (*figure, error) {
	messages := v.Pass.Messages
	extent, least, most := logTime{unit: v.Step.Unit}, int64(math.MaxInt64), int64(0)
	for i := range messages {
		extent.include(view.Transit(&messages[i]))
		least, most = min(least, messages[i].Size), max(most, messages[i].Size)
	}
	least = min(least, most)
	paths := idlePaths(v.Step)
	for _, path := range paths {
		extent.need(path.At(least))
		extent.need(path.At(most))
	}
	scale := extent.scale(12)
	dots := &cloud{x: sizeAxis(least, most), y: scale.axis("Transit"), cells: map[[3]int32]int{}}
	for i := range messages {
		class := int32(classFine)
		if stall := view.Recv.Stall(v.Step, &messages[i]); stall == traffic.Never {
			class = classNever
		} else if stall > v.Report.Threshold {
			class = classStalled
		}
		dots.add(sizeAt(messages[i].Size), scale.at(view.Transit(&messages[i])), class)
	}
	f := stallFrame(v, "Transit against message size", extent, 0)
	f.legend, f.panelsHeight = f.legend[:len(f.legend)-1], 250
	f.footnote = "Transit: from when both ends were posted until the receive completed. Darker dots stand for more messages."
	for _, path := range paths {
		f.legend = append(f.legend, path.key)
	}
	f.panels = [][]*plot.Plot{{newPanel("", dots.x, dots.y, func(d pen) {
		dots.paint(d)
		for _, path := range paths {
			var xys plotter.XYs
			for x := max(0, dots.x.min); x <= dots.x.max; x += 0.1 {
				xys = append(xys, plotter.XY{X: x, Y: math.Log10(float64(max(1, path.At(int64(math.Exp2(x))))))})
			}
			d.line(path.line, xys)
		}
		d.sayIf(len(messages) == 0, "no messages")
	})}}
	return f, nil
}

type idlePath struct {
	traffic.Curve
	key
}

func idlePaths(s *traffic.Step) (paths []idlePath) {
	if !s.HasIdle() {
		return nil
	}
	if c := s.Replay.Idle.Local; len(c) > 0 {
		paths = append(paths, idlePath{c, key{text: "idle path within a host", line: stroke(ink, 1.1)}})
	}
	if c := s.Replay.Idle.Remote; len(c) > 0 {
		paths = append(paths, idlePath{c, key{text: "idle path between hosts", line: stroke(ink, 1.1, dashed...)}})
	}
	return paths
}
