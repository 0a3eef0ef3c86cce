package plots

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/traffic"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// svgText checks that a file is well formed, and returns its text, a line each.
func svgText(t *testing.T, file string) string {
	t.Helper()
	svg := must(os.ReadFile(file))
	if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) || bytes.Contains(svg, []byte("e+1")) {
		t.Errorf("%s draws off the page", file)
	}
	var text strings.Builder
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if chars, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(chars)) > 0 {
			text.WriteString(string(chars) + "\n")
		}
	}
}

func TestEveryKindOfStep(t *testing.T) {
	want := map[string]map[Kind][]string{
		"empty":   {Stalls: {"no requests"}, Tail: {"no messages"}},
		"one":     {Stalls: {"of 1 stalled"}},
		"ticks":   {Stalls: {"Stall (ticks)"}, Timeline: {"Time (Gticks)"}},
		"zero":    {Stalls: {"\n0\n", "0 of 20 stalled"}},
		"lone":    {Stalls: {"1 unfinished", "Not drawn: 1 request", "\nnever\n"}},
		"hostile": {Subtypes: {"\n<script>\n"}},
		"wide":    {Subtypes: {"kind0\n", "kind35\n"}, Heatmap: {"8 senders"}},
		"replay":  {Size: {"idle path between hosts"}, Timeline: {"pool resized", "pollers moved to sends"}, Original: {"original, span"}},
		"broken":  {Stalls: {"pass 3 of 3", "\nnever\n"}, Heatmap: {"never finished"}},
	}
	for name, s := range viewtest.Cases() {
		t.Run(name, func(t *testing.T) {
			files := must(WriteRun(t.TempDir(), []string{"svg"}, nil, view.RunOf(s, viewtest.Analyze(t, s))))
			if original := len(files) == len(builders); original != (s.Replay != nil) || len(files) < len(builders)-1 {
				t.Errorf("wrote %q", files)
			}
			for _, file := range files {
				text := svgText(t, file)
				for _, words := range want[name][strings.TrimSuffix(filepath.Base(file), ".svg")] {
					if !strings.Contains(text, words) {
						t.Errorf("%s lacks %q", filepath.Base(file), words)
					}
				}
			}
		})
	}
}

func TestARecording(t *testing.T) {
	s := viewtest.Recording(3, 2000)
	r := viewtest.Analyze(t, s)
	files := must(WriteRun(t.TempDir(), []string{"svg"}, nil, view.RunOf(s, r)))
	want := []string{"rank 2", "Step", "6,000 calls", "critical path"}
	if len(files) != len(want) {
		t.Fatalf("wrote %q", files)
	}
	for i, file := range files {
		if text := svgText(t, file); !strings.Contains(text, want[i]) || !strings.Contains(text, "2,000 messages") {
			t.Errorf("%s lacks %q, or its caption: %s", filepath.Base(file), want[i], text)
		}
	}
	if text := svgText(t, must(WriteRun(t.TempDir(), []string{"svg"}, []Kind{Tail}, view.RunOf(s, r)))[0]); !strings.Contains(text, "max 10 µs") {
		t.Errorf("the tail says: %s", text)
	}
}

func TestHistogramDropsNothingAndAgreesWithTheAnalysis(t *testing.T) {
	s := viewtest.Break(viewtest.Log(4, 3, 5000), 15e8)
	r := viewtest.Analyze(t, s)
	v := must(view.Load(s, r))
	for _, threshold := range []traffic.Time{3, 777_000, r.Threshold} {
		r.Threshold = threshold
		stalls, extent, left := stallsBy(v, 1, func(*traffic.Message) int { return 0 })
		h := newHistogram(stalls[0][view.Recv], extent.scale(12), threshold)
		x := h.scale.axis("")
		drawn, red, want := 0, 0, 0
		for bin, n := range h.counts {
			if c := h.centre(bin); c-view.BinWidth/2 < x.min-1e-9 || c+view.BinWidth/2 > x.max+1e-9 {
				t.Errorf("bin %d lies off the axis", bin)
			}
			if drawn += n; bin > 0 && bin != neverBin {
				red += n
			}
		}
		for _, m := range v.Pass.Messages {
			if m.Delivered() && m.Transit() > threshold {
				want++
			}
		}
		if drawn != 5000 || left != 0 || red != want || h.stalled != want || h.counts[lowestBin] == 0 || h.counts[neverBin] == 0 {
			t.Errorf("threshold %d: drew %d of 5000 and left %d; %d red and %d stalled, want %d", threshold, drawn, left, red, h.stalled, want)
		}
	}
}

func TestTailKeepsItsEnds(t *testing.T) {
	times := transits(viewtest.Pass(viewtest.Log(2, 1, 50_000), 0))
	steps := newTail(times).steps
	if last := steps[len(steps)-1]; len(steps) > 2000 || steps[0].atLeast != len(times) || last.time != slices.Max(times) {
		t.Fatalf("%d steps, from %v to %v", len(steps), steps[0], last)
	}
	for _, step := range steps {
		if below, _ := slices.BinarySearch(times, step.time); step.atLeast != len(times)-below {
			t.Fatalf("%v, but %d are that slow", step, len(times)-below)
		}
	}
}

func TestFlightAddsUpToTheTimeInFlight(t *testing.T) {
	s := viewtest.Log(3, 1, 300)
	v := must(view.Load(s, viewtest.Analyze(t, s)))
	var want, got float64
	for _, m := range v.Pass.Messages {
		if m.Dst == 1 {
			want += float64(m.Recv.Done - m.Recv.Posted)
		}
	}
	for _, n := range flights(v, groupRanks(3, maxLanes))[1].posted[view.Recv] {
		got += n * float64(v.End-v.Start) / columns
	}
	if math.Abs(got/want-1) > 1e-6 {
		t.Errorf("the area is %g, want %g", got, want)
	}
}

func TestFormats(t *testing.T) {
	s, dir := viewtest.Log(2, 1, 300), t.TempDir()
	file := func(format string) string {
		path := filepath.Join(dir, "figure."+format)
		if err := WriteFile(path, Stalls, s, viewtest.Analyze(t, s)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	if image := must(png.Decode(bytes.NewReader(must(os.ReadFile(file("png")))))); image.Bounds().Dx() != 1400 {
		t.Errorf("the PNG is %v", image.Bounds())
	}
	if !strings.Contains(svgText(t, file("svg")), "10 µs") {
		t.Error("the SVG lacks µ")
	}
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("pdftotext, from poppler-utils, checks the PDF")
	}
	if text := string(must(exec.Command("pdftotext", file("pdf"), "-").Output())); !strings.Contains(text, "10 µs") {
		t.Errorf("the PDF lacks µ:\n%s", text)
	}
}

func TestOverlay(t *testing.T) {
	a := Series{"before", []*traffic.Step{viewtest.Replay(2, 1, 200), viewtest.Break(viewtest.Replay(2, 1, 200), 1e9)}}
	b := Series{viewtest.Hostile, []*traffic.Step{viewtest.Log(2, 1, 0)}}
	files := must(Overlay(t.TempDir(), []string{"svg"}, []Series{a, b}))
	if len(files) != 3 {
		t.Fatalf("wrote %q", files)
	}
	for _, file := range files {
		if text := svgText(t, file); !strings.Contains(text, "before") || !strings.Contains(text, "7 passes") {
			t.Errorf("%s says:\n%s", file, text)
		}
	}
	if spans := must(newPool(a)).spans; len(spans[0]) != 3 || len(spans[1]) != 2 {
		t.Errorf("a broken pass must have no span: %v", spans)
	}
	b.Steps[0].Unit = traffic.Ticks
	if _, err := Overlay(t.TempDir(), nil, []Series{a, b}); err == nil {
		t.Error("ticks were drawn on an axis of nanoseconds")
	}
}

func TestTheTimelineOfAHangSaysWhereEachRankWas(t *testing.T) {
	s := viewtest.Recording(2, 10)
	r := viewtest.Analyze(t, s)
	r.Positions = []finding.Position{{Ranks: []int{0}, Function: "MPI_Recv", Site: "halo.c:7"}, {Ranks: []int{1}, Function: "MPI_Send", Outside: true}}
	text := svgText(t, must(WriteRun(t.TempDir(), []string{"svg"}, []Kind{Timeline}, view.RunOf(s, r)))[0])
	if !strings.Contains(text, "last seen in MPI_Recv  halo.c:7") || !strings.Contains(text, "last seen outside MPI") {
		t.Errorf("it says: %s", text)
	}
}
