package plots

import (
	"math"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/traffic"
)

var poolKeys = map[traffic.EventKind]key{
	traffic.MoveToRecv: {text: "pollers moved to receives", line: stroke(ink, 0.8)},
	traffic.MoveToSend: {text: "pollers moved to sends", line: stroke(ink, 0.8, dashed...)},
	traffic.Resize:     {text: "pool resized", line: stroke(ink, 0.8, dotted...)},
}

// poolChanges rules a line at each move and resize, with the number of pollers
// after it where there is room.
func (t *timeline) poolChanges() painter {
	var changes []traffic.Event
	seen := map[traffic.EventKind]bool{}
	for _, e := range t.Pass.Events {
		if k, ok := poolKeys[e.Kind]; ok {
			if !seen[e.Kind] {
				seen[e.Kind], t.legend = true, append(t.legend, k)
			}
			changes = append(changes, e)
		}
	}
	return func(d pen) {
		ruled, numbered := map[int32]vg.Length{}, map[int32]vg.Length{}
		for _, e := range changes {
			x := t.place(d, e.Start)
			if x < ruled[e.Rank]+0.8 {
				continue
			}
			bottom, top := t.band(int(e.Rank))
			if t.Step.Ranks <= maxLanes {
				bottom, top = math.Floor(bottom), bottom
				if x > numbered[e.Rank]+9 {
					numbered[e.Rank] = x
					d.tag(vg.Point{X: x + 1, Y: d.y(top)}, strconv.Itoa(int(e.Value)))
				}
			}
			ruled[e.Rank] = x
			d.StrokeLine2(stroke(white, 1.6), x, d.y(bottom), x, d.y(top))
			d.StrokeLine2(poolKeys[e.Kind].line, x, d.y(bottom), x, d.y(top))
		}
	}
}

// tag writes on a white patch that hangs from its top left corner.
func (d pen) tag(corner vg.Point, text string) {
	style := lettering(6.5, ink, draw.XLeft, draw.YBottom)
	d.SetColor(white)
	d.Fill(box(corner.X-0.5, corner.Y-7.5, corner.X+style.Width(text)+1.5, corner.Y))
	d.FillText(style, vg.Point{X: corner.X + 0.5, Y: corner.Y - 6}, text)
}
