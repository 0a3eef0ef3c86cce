package plots

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

var stateColours = map[string]color.RGBA{"computing": rgb(0xd5d9de), "waiting": orange, "mpi": blue, "outside": muted}

// budgetKeys leaves out the shares that an input cannot show.
func budgetKeys(r *analysis.Report) (keys []key) {
	for _, share := range view.Budget(r) {
		if share.Time > 0 || r.Evidence.Program {
			keys = append(keys, key{text: share.Name, fill: stateColours[share.State]})
		}
	}
	return keys
}

// stack calls part with each share's colour and ends, and returns their sum. Computing
// comes last, so that the shares which matter can be compared from one base.
func stack(shares []view.Share, part func(c color.RGBA, from, to float64)) (sum float64) {
	for _, s := range slices.Concat(shares[1:3], shares[:1], shares[3:]) {
		if part != nil && s.Time > 0 {
			part(stateColours[s.State], sum, sum+float64(s.Time))
		}
		sum += float64(s.Time)
	}
	return sum
}

// barsFigure draws a named bar for each budget, with a text after it.
func barsFigure(title string, unit traffic.Unit, names []string, budgets [][]view.Share, after func(i int) string) *figure {
	longest := 1.0
	for _, b := range budgets {
		longest = max(longest, stack(b, nil))
	}
	x, y := timeAxis("Time", unit, 0, traffic.Time(1.3*longest), 8), laneAxis("", names)
	return &figure{title: title, panelsHeight: 44 + 16*vg.Length(len(names)), panels: [][]*plot.Plot{{newPanel("", x, y, func(d pen) {
		for i, b := range budgets {
			middle := y.max - float64(i) - 0.5
			end := stack(b, func(c color.RGBA, from, to float64) { d.rect(c, from, middle-0.35, to, middle+0.35) })
			d.write(lettering(7.5, muted, draw.XLeft, draw.YCenter), end+0.01*longest, middle, after(i))
		}
	})}}}
}

// mostBars is what fits a page.
const mostBars = 24

func budgetFigure(run *view.Run) (*figure, error) {
	r := run.Report
	if !run.HasCalls() && run.Steps == nil {
		return nil, fmt.Errorf("%w: it needs a recording, or the logs of several steps", errNotApplicable)
	}
	names, reports := []string{"mean"}, []analysis.Report{*r}
	if !run.HasCalls() {
		names[0] = "all steps"
	}
	for _, rank := range view.Extremes(r, mostBars) {
		names, reports = append(names, "rank "+strconv.Itoa(rank.Rank)), append(reports, analysis.Report{Evidence: r.Evidence, Budget: rank.Budget})
	}
	var budgets [][]view.Share
	for i := range reports {
		budgets = append(budgets, view.Budget(&reports[i]))
	}
	f := barsFigure("Where the time went", r.Unit, names, budgets, func(i int) string {
		b := reports[i].Budget
		if !run.HasCalls() {
			return "at most " + prose.Percent(b.Waiting, r.Span+r.Outside) + " waiting"
		}
		return prose.Percent(b.Waiting, r.Span) + " waiting, " + prose.Percent(b.MPI, r.Span) + " MPI"
	})
	if f.legend = budgetKeys(r); r.Recording != nil && r.Ranks > mostBars {
		f.footnote = "Only the ranks that compute most and least are shown."
	}
	return f, nil
}

func sitesFigure(run *view.Run) (*figure, error) {
	r := run.Report
	if r.Recording == nil {
		return nil, fmt.Errorf("%w: it needs a whole recording; make one with 'mpistalls record'", errNotApplicable)
	}
	const mostSites = 15
	rows := r.Recording.Sites[:min(len(r.Recording.Sites), mostSites)]
	var names []string
	var budgets [][]view.Share
	for _, row := range rows {
		names = append(names, callLabel(row.Function, row.Site))
		budgets = append(budgets, view.Budget(&analysis.Report{Evidence: r.Evidence, Budget: analysis.Budget{Waiting: row.Waiting, MPI: row.MPI}}))
	}
	f := barsFigure("The call sites that took longest", r.Unit, names, budgets, func(i int) string { return words.Count(rows[i].Calls, "call") })
	f.legend, f.footnote = budgetKeys(r)[1:], "Times are means over ranks."
	return f, nil
}

func callLabel(function, site string) string {
	return strings.TrimSpace(function + "  " + siteLabel(site))
}

// siteLabel keeps the end of a long site, which names the function or line, but not the library after an offset.
func siteLabel(site string) string {
	const room = 40
	if offset := strings.LastIndex(site, "+0x"); offset > 0 && len(site) > room {
		digits, _, _ := strings.Cut(site[offset:], ",")
		site = site[:offset] + digits
	}
	if text := []rune(words.Printable(site)); len(text) > room {
		return "…" + string(text[len(text)-room:])
	}
	return words.Printable(site)
}

func stepsFigure(run *view.Run) (*figure, error) {
	bars := run.Bars(columns)
	if bars == nil {
		return nil, fmt.Errorf("%w: it needs a run of several steps", errNotApplicable)
	}
	longest := 1.0
	for _, b := range bars {
		longest = max(longest, stack(view.Budget(b.Report), nil))
	}
	x := linearAxis("Step", float64(bars[0].First)-0.7, float64(bars[len(bars)-1].Last)+0.7, 1, 10)
	x.grid = false
	f := &figure{title: "The time of each step", legend: budgetKeys(run.Report), panelsHeight: 220}
	if len(bars) < len(run.Steps) {
		f.footnote = fmt.Sprintf("Each bar shows the longest of %d steps.", (len(run.Steps)+columns-1)/columns)
	}
	half := 0.4
	if x.max-x.min > 100 {
		half = 0.5 // gaps would flicker
	}
	f.panels = [][]*plot.Plot{{newPanel("", x, timeAxis("Time", run.Report.Unit, 0, traffic.Time(1.03*longest), 6), func(d pen) {
		for _, b := range bars {
			stack(view.Budget(b.Report), func(c color.RGBA, from, to float64) { d.rect(c, float64(b.First)-half, from, float64(b.Last)+half, to) })
		}
	})}}
	return f, nil
}
