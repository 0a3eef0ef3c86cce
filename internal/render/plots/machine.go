package plots

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/traffic"
)

// MachineKinds lists the figures of a benchmark.
var MachineKinds = []Kind{"latency", "bandwidth", "collectives", "queues", "pairs"}

func machineFigures(kinds []Kind, r *bench.Result, caption string) (figures []*figure, err error) {
	tests := func(families ...string) []bench.Test {
		return slices.DeleteFunc(slices.Clone(r.Tests), func(t bench.Test) bool { return len(t.Rows) == 0 || !slices.Contains(families, t.Family()) })
	}
	all := []*figure{
		tailsFigure("Latency, one way", tests(bench.Latency)),
		bandwidthFigure(tests(bench.Bandwidth, bench.MessageRate)),
		tailsFigure("Collectives, on their slowest rank", tests(bench.Collectives[1:]...)),
		tailsFigure("Latency behind a queue", tests(bench.MatchQueue, bench.Unexpected)),
		pairsFigure(tests(bench.Groups["pairs"]...), r.Hosts()),
	}
	for _, kind := range kinds {
		if i := slices.Index(MachineKinds, kind); i < 0 || all[i] == nil {
			return nil, fmt.Errorf("%s: %w to this result of bench", kind, errNotApplicable)
		}
	}
	for i, f := range all {
		if f != nil && (len(kinds) == 0 || slices.Contains(kinds, MachineKinds[i])) {
			f.name, f.caption, figures = MachineKinds[i], caption, append(figures, f)
		}
	}
	return figures, nil
}

// WriteMachine is WriteRun for a benchmark.
func WriteMachine(dir string, formats []string, kinds []Kind, r *bench.Result, caption string) ([]string, error) {
	figures, err := machineFigures(kinds, r, caption)
	if err == nil && len(figures) == 0 {
		err = fmt.Errorf("none of the result's tests has a plot; those that do are %s", strings.Join(MachineKinds, ", "))
	}
	if err != nil {
		return nil, err
	}
	return saveAll(dir, formats, figures)
}

// An Image is a figure for a page.
type Image struct {
	Title string
	SVG   []byte
}

// MachineImages draws every figure of a benchmark.
func MachineImages(r *bench.Result, caption string) (images []Image, err error) {
	figures, err := machineFigures(nil, r, caption)
	for _, f := range figures {
		var svg bytes.Buffer
		if err := f.encode(&svg, "svg"); err != nil {
			return nil, err
		}
		images = append(images, Image{f.title, svg.Bytes()})
	}
	return images, err
}

// across places a test's rows by their size, or by the depth of their queue.
func across(t bench.Test) (axis, func(bench.Row) float64) {
	if t.BySize() {
		return sizeAxis(t.Rows[0].Size, t.Rows[len(t.Rows)-1].Size), func(r bench.Row) float64 { return sizeAt(r.Size) }
	}
	at := func(r bench.Row) float64 { return math.Log2(float64(r.Depth + 1)) }
	a := axis{label: "Entries ahead in the queue", min: -0.7, max: at(t.Rows[len(t.Rows)-1]) + 0.7, grid: true}
	for _, row := range t.Rows {
		a.ticks = append(a.ticks, plot.Tick{Value: at(row), Label: humanize.Comma(int64(row.Depth))})
	}
	return a, at
}

// thinned labels every other tick that has a label, for a narrow panel.
func thinned(a axis) axis {
	labelled := 0
	for i := range a.ticks {
		if a.ticks[i].Label != "" {
			if labelled++; labelled%2 == 0 {
				a.ticks[i].Label = ""
			}
		}
	}
	return a
}

func (d pen) series(i int, xys plotter.XYs) {
	d.line(seriesStroke(i), xys)
	for _, p := range xys {
		d.dot(seriesStroke(i).Color, 1.6, p.X, p.Y)
	}
}

// tailsFigure has a panel for each test, on one scale.
func tailsFigure(title string, tests []bench.Test) *figure {
	if len(tests) == 0 {
		return nil
	}
	columns, extent := min(2, len(tests)), logTime{unit: traffic.Nanoseconds}
	f := &figure{title: title, footnote: "A percentile is left out where no sample lies beyond it."}
	enough, samples := []int{1, bench.EnoughForP99, bench.EnoughForP999, 1}, 0
	for _, t := range tests {
		for _, row := range t.Rows {
			extent.include(row.P50, row.Max)
			samples = max(samples, row.Samples)
		}
	}
	for i, name := range []string{"p50", "p99", "p99.9", "max"} {
		if samples >= enough[i] {
			f.legend = append(f.legend, key{text: name, line: seriesStroke(i)})
		}
	}
	scale := extent.scale(8)
	for group := range slices.Chunk(tests, columns) {
		var panels []*plot.Plot
		for _, t := range group {
			x, at := across(t)
			if columns > 1 && x.max-x.min > 8 && (t.BySize() || len(t.Rows) > 5) {
				x = thinned(x)
			}
			panels = append(panels, newPanel(t.Name, x, scale.axis("Time"), func(d pen) {
				for i := range enough {
					var xys plotter.XYs
					for _, row := range t.Rows {
						if row.Samples >= enough[i] {
							xys = append(xys, plotter.XY{X: at(row), Y: scale.at([]traffic.Time{row.P50, row.P99, row.P999, row.Max}[i])})
						}
					}
					d.series(i, xys)
				}
			}))
		}
		if len(panels) < columns {
			blank := plot.New()
			blank.HideAxes()
			panels = append(panels, blank)
		}
		f.panels, f.panelsHeight = append(f.panels, panels), f.panelsHeight+165
	}
	f.panelsHeight = max(f.panelsHeight, 220)
	return f
}

func bandwidthFigure(tests []bench.Test) *figure {
	f := &figure{title: "Bandwidth", panelsHeight: 220, footnote: "At the median time per message. That of message-rate is the sum over its pairs."}
	least, most, low, high := int64(math.MaxInt64), int64(0), math.Inf(1), 0.0
	lines := make([]plotter.XYs, len(tests))
	for i, t := range tests {
		f.legend = append(f.legend, key{text: t.Name, line: seriesStroke(i)})
		for _, row := range t.Rows {
			if y := math.Log10(float64(row.BytesPerSecond)); y > 0 {
				least, most, low, high = min(least, row.Size), max(most, row.Size), min(low, y), max(high, y)
				lines[i] = append(lines[i], plotter.XY{X: sizeAt(row.Size), Y: y})
			}
		}
	}
	if most == 0 {
		return nil
	}
	low, high = math.Floor(low), math.Floor(high)+1
	y := axis{label: "Bandwidth", min: low, max: high, grid: true, ticks: decadeTicks(low, high, 1, rateLabel)}
	f.panels = [][]*plot.Plot{{newPanel("", sizeAxis(least, most), y, func(d pen) {
		for i, xys := range lines {
			d.series(i, xys)
		}
	})}}
	return f
}

func rateLabel(n float64) string { return humanize.SIWithDigits(math.Round(n), 1, "B/s") }

// pairsFigure shows each pair of hosts, the slow ones dark. A cell of several pairs has their worst.
func pairsFigure(tests []bench.Test, hosts []string) *figure {
	const mostNamed = 24
	if len(tests) == 0 {
		return nil
	}
	g, number, names := groupRanks(len(hosts), maxCells), map[string]int{}, []string{}
	for i, name := range hosts {
		number[name], names = i, append(names, label(name, 14))
	}
	f := &figure{title: "All pairs of hosts", panelsHeight: 205, panels: [][]*plot.Plot{nil}, footnote: "Medians. Hosts count from 0, in the order of their ranks."}
	x, y := g.axis("To host"), g.axis("From host")
	if len(hosts) <= mostNamed {
		y.ticks = nil
		for i, name := range names {
			y.ticks = append(y.ticks, plot.Tick{Value: float64(i), Label: fmt.Sprintf("%s (%d)", name, i)})
		}
	}
	for _, t := range tests {
		name := func(v float64) string { return traffic.Nanoseconds.Format(traffic.Time(v + 0.5)) }
		if t.Name == bench.PairBandwidth {
			name = func(v float64) string { return rateLabel(1e9 * float64(t.Rows[0].Size) / v) }
		}
		h := newHeat(g.count, g.count, name)
		h.fromLeast = true
		for _, row := range t.Rows {
			from, to, took := number[row.Hosts[0]]/g.size, number[row.Hosts[1]]/g.size, float64(max(1, row.P50))
			if *h.at(to, from) = max(*h.at(to, from), took); t.Name == bench.PairLatency {
				*h.at(from, to) = max(*h.at(from, to), took)
			}
		}
		f.panels[0] = append(f.panels[0], h.addColourBar(newPanel(t.Name, x, y, h.paint)))
	}
	return f
}
