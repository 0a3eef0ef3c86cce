// Package report writes an analysis as one HTML page that needs no network.
package report

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
)

//go:embed page third_party
var files embed.FS

// These keep the page of one step under 5 MB, and that of a whole run under 10 MB.
const (
	maxRows, maxStepBytes = 24_000, 4_400_000
	// A step among many gets a third of that, until the page is full.
	maxParts, maxRunBytes = 40, 7_000_000
	// A call, with its share of the messages, the path and the columns, takes about 17 bytes.
	maxCalls = 400_000
	maxBars  = 1000
)

// A page is what page/page.html shows.
type page struct {
	Title, Caption string
	Pass           string // that is shown, if there are several
	Top            overview
	Parts          []overview // of a run's logged steps
	Steps          []stepRow
	Sites          []siteRow
	Ranks          []rankRow
	HasCalls       bool
	Trust          []string
	Setup          []fact

	Data, Library, Script template.JS
	Style                 template.CSS
}

// WriteRun writes the page of any run.
func WriteRun(w io.Writer, run *view.Run) error {
	r := run.Report
	p := &page{Title: "MPI stalls in this run", Caption: run.Caption(), Top: newOverview(r), HasCalls: run.HasCalls(), Trust: trust(r), Setup: setup(run)}
	if r.Step != analysis.AllSteps {
		p.Title = fmt.Sprintf("MPI stalls in step %d", r.Step)
	}
	d := data{Unit: r.Unit, Threshold: r.Threshold, BinWidth: view.BinWidth, SizeLimits: sizeLimits, Causes: finding.Causes, Bars: bars(run)}
	addParts := p.addSteps
	if run.HasCalls() {
		addParts = p.addCalls
	}
	if err := addParts(run, &d); err != nil {
		return err
	}
	p.Steps = stepRows(run, p.Parts)
	return p.write(w, d)
}

func (p *page) addCalls(run *view.Run, d *data) error {
	t, err := view.CallTimeline(run.Step, run.Report, maxCalls)
	if err != nil {
		return err
	}
	p.Sites, p.Ranks = siteRows(run.Report), rankRows(run.Report)
	encoded, err := json.Marshal(part{Step: run.Report.Step, Start: t.Start, End: t.End, Hosts: hosts(run.Step),
		Findings: marksOf(run.Report.Findings, t.End), Timeline: encodeTimeline(t, run.Step)})
	d.Parts = append(d.Parts, encoded)
	return err
}

func (p *page) addSteps(run *view.Run, d *data) error {
	size, share := 0, 1
	if run.Step == nil {
		share = 3
	}
	for v, err := range run.Views {
		if err != nil {
			return err
		}
		own := newOverview(v.Report)
		encoded, err := encodeStep(v, &own, maxRows/share, maxStepBytes/share)
		if err != nil {
			return err
		}
		if d.Parts = append(d.Parts, encoded); run.Step != nil {
			if p.Top, p.Caption = own, v.Caption(); len(v.Report.Passes) > 1 {
				p.Pass = v.PassName()
			}
			break
		}
		own.Trust = slices.DeleteFunc(trust(v.Report), func(line string) bool { return slices.Contains(p.Trust, line) })
		p.Parts, size = append(p.Parts, own), size+len(encoded)+bytesOfFinding*len(own.Findings)
		if len(p.Parts) == maxParts || size > maxRunBytes {
			break
		}
	}
	slices.SortFunc(p.Parts, func(a, b overview) int { return cmp.Compare(a.Step, b.Step) })
	return nil
}

// bytesOfFinding is roughly what one takes as HTML.
const bytesOfFinding = 700

func (p *page) write(w io.Writer, d data) error {
	// Marshal escapes <, so no name can end the script element.
	encoded, err := json.Marshal(d)
	if err != nil {
		return err
	}
	colours := ""
	for _, cause := range finding.Causes {
		colours += fmt.Sprintf("--%s: #%06x; ", cause, view.CauseColours[cause])
	}
	p.Data, p.Style = template.JS(encoded), template.CSS(join("third_party/uplot/uPlot.min.css", "page/page.css")+":root { "+colours+"}")
	p.Library = template.JS("/*!\n" + join("third_party/uplot/LICENSE") + "*/\n" + join("third_party/uplot/uPlot.iife.min.js"))
	p.Script = template.JS(join("page/model.js", "page/state.js", "page/chart.js", "page/charts.js", "page/lanes.js", "page/timeline.js",
		"page/story.js", "page/messages.js", "page/page.js"))
	return execute(w, "page/page.html", p)
}

// execute writes a page, and ends it with its seal.
func execute(w io.Writer, name string, page any) error {
	sealed := &outfile.Sealer{W: w}
	if err := template.Must(template.ParseFS(files, name)).Execute(sealed, page); err != nil {
		return err
	}
	return sealed.End("<!-- ", " -->\n</html>\n")
}

func join(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			panic(err) // the files are built in
		}
		all.Write(text)
		all.WriteByte('\n')
	}
	return all.String()
}
