// Package report writes a step's analysis as one HTML page that needs no network.
package report

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

//go:embed page third_party
var files embed.FS

const (
	// maxRows is the most messages that a page holds.
	maxRows = 24_000
	// maxBytes leaves the page under 5 MB.
	maxBytes = 4_800_000
)

// Write writes the page for the pass that r.Shown names.
func Write(w io.Writer, s *traffic.Step, r *analysis.Report) error {
	v, err := view.Load(s, r)
	if err != nil {
		return err
	}
	data := newData(v)
	var out bytes.Buffer
	for rows := maxRows; ; rows = rows * 2 / 3 {
		out.Reset()
		if err := render(&out, v, data, choose(v, rows)); err != nil {
			return err
		}
		if out.Len() <= maxBytes || rows < maxRows/10 {
			sealed := &outfile.Sealer{W: w}
			_, err := out.WriteTo(sealed)
			return errors.Join(err, sealed.End("<!-- ", " -->\n</html>\n"))
		}
	}
}

func render(w io.Writer, v *view.View, d data, kept sample) error {
	d.Rows, d.Weight = encodeRows(v, kept), kept.weight
	// Marshal escapes <, so no name can end the script element.
	encoded, err := json.Marshal(d)
	if err != nil {
		return err
	}
	t, err := pageTemplate()
	if err != nil {
		return err
	}
	return t.Execute(w, map[string]any{
		"View": v, "Report": v.Report, "Pass": v.Report.Shown + 1,
		"Findings": findingRows(v), "Hidden": max(0, len(v.Report.Findings)-maxFindings),
		"Trust": trust(v), "Setup": setup(v), "Sample": kept.describe(),
		"Data":    template.JS(encoded),
		"Style":   template.CSS(join("third_party/uplot/uPlot.min.css", "page/page.css")),
		"Library": template.JS("/*!\n" + join("third_party/uplot/LICENSE") + "*/\n" + join("third_party/uplot/uPlot.iife.min.js")),
		"Script":  template.JS(join("page/model.js", "page/chart.js", "page/charts.js", "page/story.js", "page/page.js")),
	})
}

var pageTemplate = sync.OnceValues(func() (*template.Template, error) {
	return template.ParseFS(files, "page/page.html")
})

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
