package report

import (
	"encoding/base64"
	"html/template"
	"io"

	"github.com/mpistalls/mpistalls/internal/render/machine"
	"github.com/mpistalls/mpistalls/internal/render/plots"
)

// A machinePage is what page/machine.html shows.
type machinePage struct {
	*machine.Report
	Images []machineImage
	Facts  []fact
	Style  template.CSS
}

type machineImage struct {
	Title  string
	Source template.URL
}

// WriteMachine writes the page of a benchmark.
func WriteMachine(w io.Writer, r *machine.Report) error {
	p := machinePage{Report: r, Style: template.CSS(join("page/page.css"))}
	p.Facts = known(append([]fact{{Name: "Hosts", Value: some(r.Hosts())}}, setupFacts(&r.Setup)...))
	images, err := plots.MachineImages(r.Result, r.Title())
	if err != nil {
		return err
	}
	for _, image := range images {
		p.Images = append(p.Images, machineImage{image.Title, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(image.SVG))})
	}
	return execute(w, "page/machine.html", p)
}
