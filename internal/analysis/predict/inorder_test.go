package predict

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestPredict(t *testing.T) {
	starved := []finding.Finding{{Cause: finding.Starved, Time: 70}, {Cause: finding.LateSender, Time: 500}}
	for name, c := range map[string]struct {
		origin   Origin
		spans    []traffic.Time
		findings []finding.Finding
		want     Range
	}{
		"no change":                        {Origin{Span: 1000}, []traffic.Time{1000}, nil, Range{970, 1030}},
		"three runs":                       {Origin{Span: 1000}, []traffic.Time{1200, 900, 1000}, nil, Range{870, 1230}},
		"a cure":                           {Origin{Span: 2000}, []traffic.Time{1000}, nil, Range{970, 1030}},
		"many bytes":                       {Origin{Span: 1000, Moved: 2000}, []traffic.Time{1000}, nil, Range{670, 1330}},
		"a scheduler could fill its waits": {Origin{Span: 2000, Completions: 9, Chosen: 5, Computing: 700}, []traffic.Time{1000}, nil, Range{570, 1130}},
		"as far as its work goes":          {Origin{Span: 2000, Completions: 9, Chosen: 5, Computing: 100}, []traffic.Time{1000}, nil, Range{770, 1130}},
		"but it did not on its own set-up": {Origin{Span: 1000, Concurrent: true, Computing: 700}, []traffic.Time{1000}, nil, Range{970, 1030}},
		"skipped calls":                    {Origin{Span: 1000, Skipped: map[string]Skipped{"MPI_Put": {Time: 100}}}, []traffic.Time{1000}, nil, Range{870, 1130}},
		"new communicators":                {Origin{Span: 1000, Noting: 400}, []traffic.Time{1000}, nil, Range{570, 1030}},
		"too many threads":                 {Origin{Span: 1000, Contended: 2000}, []traffic.Time{1000}, nil, Range{0, 3030}},
		"shared work":                      {Origin{Span: 1000, Removed: 200}, []traffic.Time{1000}, nil, Range{970, 1230}},
		"a stolen core":                    {Origin{Span: 1000}, []traffic.Time{1000}, starved, Range{900, 1030}},
	} {
		if p := Predict(c.origin, c.spans, c.findings); p.Time != 1000 || p.Range != c.want {
			t.Errorf("%s: %d in %v, want %v", name, p.Time, p.Range, c.want)
		}
	}
}
