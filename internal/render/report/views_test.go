package report

import (
	"bytes"
	"strings"

	printing "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

func (b browser) open(path string) *source.Source {
	src, err := source.Open([]string{path}, source.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return src
}

func (b browser) load(src *source.Source, step int) *traffic.Step {
	s, err := src.Load(step)
	if err != nil {
		b.Fatal(err)
	}
	return s
}

func (b browser) stored(name string) *traffic.Step {
	src := b.open(mpitest.Stored(b.T, name))
	return b.load(src, src.Steps()[0])
}

func (b browser) contains(selector string, wants ...string) {
	b.Helper()
	for _, want := range wants {
		if got := b.text(selector); !strings.Contains(got, want) {
			b.Errorf("%s lacks %q: %.400s", selector, want, got)
		}
	}
}

// testViews covers the ways of looking at one step.
func testViews(b browser, cases map[string]*traffic.Step) {
	s := cases["replay"]
	b.with("the URL holds the view", s, func(b browser) {
		b.choose("subtype", 2)
		b.choose("order", "lateSender")
		b.press("#chart-flight", "+")
		b.press("#chart-tail", "+")
		b.press("#rows button", kb.Enter)
		const all = `JSON.stringify([state, subtype.value, byId("order").value, charts.tail.range, rows.textContent, story.open, story.textContent])`
		before := eval[string](b, all)
		if b.reload(); eval[string](b, all) != before || !eval[bool](b, `story.open`) {
			b.Errorf("after a reload the view is %.300s; it was %.300s", eval[string](b, all), before)
		}
		eval[bool](b, `history.go(-4), true`)
		b.await(`location.hash === "#subtype=2" && !story.open && byId("order").value === "worst"`)
		b.expectFigures(s, func(m *traffic.Message) bool { return m.Subtype == 2 })
		b.choose("order", "openFor")
		b.holds(`rows.tBodies[0].rows.length === 15`)
		eval[bool](b, `location.hash = "window=x~1&story=-5&order=constructor&lanes=9~99&step=3&rank=zz", true`)
		b.await(`state.rank === "zz"`)
	})
	b.with("a double-click leaves the story open", s, func(b browser) {
		worst := worstMessage(b, s)
		x, y := b.onScreen(worst.Ready(), s.Stall(worst))
		b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
		b.expectStory(s, worst)
	})
	b.with("dots that overlap are listed", cases["zero"], func(b browser) {
		b.do(chromedp.MouseClickXY(b.onScreen(0, 0)))
		b.holds(`story.querySelectorAll("button.link").length === 19`)
	})
	slow := b.stored("slow-call")
	b.with("a finding leads to its messages", slow, func(b browser) {
		b.press(".findings button", kb.Enter)
		worst := view.Longest(&viewtest.Analyze(b, slow).Findings[0])
		b.holds(`timeWindow()[0] <= %d && timeWindow()[1] >= %d && document.activeElement === timelineChart.box`, worst.Start, worst.End)
		b.contains("#rows tbody tr", "slow-call")
	})
	hung := b.stored("hang-drop")
	b.with("the hung message is the worst", hung, func(b browser) {
		r := viewtest.Analyze(b, hung)
		b.expect("#figure-stalled", humanize.Comma(r.Stalls.Count))
		b.expect("#figure-worst", r.Unit.Format(r.Stalls.Max))
		b.contains("#rows tbody tr", "open for", "hang, rank")
	})
	b.with("a dump leads to the rank at fault", b.load(b.open(mpitest.Testdata("dump-4")), 14), func(b browser) {
		b.contains("#rows tbody button", "3")
		b.contains("#rows tbody tr", "hang, rank 3")
		b.expect(".waits tbody td:nth-child(2)", "rank 3")
		testSmallWindowAndPaper(b)
	})
	sends := viewtest.Log(2, 1, 1)
	m := &viewtest.Pass(sends, 0).Messages[0]
	m.Recv.Done, m.Send.Done = m.Ready()+10, m.Ready()+58e6
	b.with("a stalled send is told as one", sends, func(b browser) {
		b.press("#rows button", kb.Enter)
		b.contains("#story", "The send stalled for 58 ms")
	})
}

func testSmallWindowAndPaper(b browser) {
	const outside = `[...document.querySelectorAll("main td, main canvas, .verdict")].filter(e => e.getBoundingClientRect().right > %d || e.scrollWidth > e.clientWidth + 1).length === 0`
	b.resize(683)
	b.holds(outside, 683)
	b.holds(`document.documentElement.scrollWidth <= 683 && (!byId("filters") || getComputedStyle(byId("filters")).position === "static")`)
	b.resize(1280)
	eval[bool](b, `addEventListener("beforeprint", () => { window.printed = all("canvas").map(c => c.getBoundingClientRect().width) }), true`)
	if _, err := chromedp.Call(b.ctx, printing.PrintToPDF, printing.PrintToPDFParams{}); err != nil {
		b.Fatal(err)
	}
	b.holds(`printed.length > 1 && printed.every(width => width > 300 && width <= 680)`)
	b.await(`timelineChart.plot.width > 1000`)
}

// colourAt is the script that names the colour of a rank's lane at a time.
const colourAt = `((t, y) => { const u = timelineChart.plot, [r, g, b] = u.ctx.getImageData(u.valToPos(t, "x", true), u.valToPos(y, "y", true), 1, 1).data
	return ["computing", "waiting", "mpi", "ink"].find(name => colour(name) === "#" + [r, g, b].map(v => v.toString(16).padStart(2, "0")).join("")) ?? "" })(%d, %g)`

// testRuns covers the pages of whole runs.
func testRuns(b browser) {
	s := viewtest.Recording(3, 2000)
	r := viewtest.Analyze(b, s)
	b.with("a recording", s, func(b browser) {
		b.expect("#verdict", r.Verdict)
		b.contains("#budget", r.Unit.Format(r.Budget.Compute), r.Unit.Format(r.Budget.Waiting), r.Unit.Format(r.Budget.MPI))
		b.contains("#sites tbody tr", "MPI_Recv", "2,000", r.Unit.Format(r.Recording.Sites[0].Waiting))
		b.press(".findings button", kb.Enter)
		const late = viewtest.Late*viewtest.Round + viewtest.Delay/2
		for y, want := range map[float64]string{2.2: "waiting", 1.5: "computing", 1.96: "ink"} {
			if got := eval[string](b, colourAt, late, y); got != want {
				b.Errorf("at height %g the long wait is %q, want %s", y, got, want)
			}
		}
		b.do(chromedp.KeyEvent(kb.Enter))
		b.contains("#timeline .readout", "Rank 0: MPI_Recv", "waited 30 ms for rank 1 (late-sender)")
		b.press("#chart-timeline", "0"+strings.Repeat("+", 11))
		b.holds(`(range => range[1] - range[0] < 2e5 && arrowsIn(range).every(m => m.src === 1 && m.size === 64 && m.arrived - m.sent === 1e4) && arrowsIn(range).length > 0)(timeWindow())`)
		window := eval[string](b, `state.window`)
		b.reload()
		b.holds(`timelineChart.range.join("~") === %q`, window)
		b.press("#steps tbody button", kb.Enter)
		worst := analysis.RunOf(r, nil).Steps[0]
		b.holds(`state.window === "%d~%d"`, worst.From, worst.From+worst.Span)
		testSmallWindowAndPaper(b)
	})
	src := b.open(mpitest.Testdata("gravity-2"))
	run, err := view.RunOfSteps(src.Steps(), nil, func(step int) (*traffic.Step, *analysis.Report, error) {
		s := b.load(src, step)
		return s, viewtest.Analyze(b, s), nil
	}, func() {})
	var html bytes.Buffer
	if err != nil || WriteRun(&html, run) != nil {
		b.Fatal("no page of the run: ", err)
	}
	b.on("logs of several steps", html.Bytes(), func(b browser) {
		b.contains("#caption", "4 steps", "6,345 messages")
		b.expectFigures(b.load(src, 14), everyMessage)
		b.press(`[data-open="6"]`, kb.Enter)
		b.reload()
		b.expectFigures(b.load(src, 6), everyMessage)
		b.holds(`all("section[data-part]:not([hidden])").map(s => s.dataset.part).join() === "6"`)
		b.press("#findings button", kb.Enter)
		b.holds(`data.step === 14 && timeWindow() !== null && chosenFinding() !== undefined`)
	})
}
