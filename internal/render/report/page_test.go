package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestPage(t *testing.T) {
	b := startBrowser(t)
	cases := viewtest.Cases()
	for name, s := range cases {
		b.with(name, s, func(b browser) {
			b.expect("#verdict", viewtest.Analyze(b, s).Verdict)
			b.expectFigures(s, everyMessage)
			if n := eval[int](b, `document.querySelectorAll("canvas").length`); n != 6 {
				b.Errorf("%d charts", n)
			}
			// Whatever a message lacks, its story has no hole.
			if holes := eval[[]string](b, `messages.slice(0, 30).concat(messages.slice(-30)).map(m => {
				tell(m); const text = story.textContent; story.close(); return text
			}).filter(text => /null|undefined|NaN|Infinity|–/.test(text))`); len(holes) > 0 {
				b.Error(holes[0])
			}
		})
	}
	s := cases["replay"]
	testViews(b, cases)
	testRuns(b)
	b.with("filters", s, func(b browser) { testFilters(b, s) })
	b.with("story", s, func(b browser) { testStory(b, s) })
	b.with("zoom", s, func(b browser) { testZoom(b, s) })
	b.with("text stays text", cases["hostile"], testText)
	b.with("schemes", s, testSchemes)
	big := viewtest.Log(16, 6, 100_000)
	b.with("sample", big, func(b browser) { testSample(b, big) })
	b.with("the watch works", s, func(b browser) {
		eval[bool](b, `console.error("x"); document.body.append(Object.assign(new Image, {src: "missing.png"})); true`)
		b.await(`document.images[0].complete`)
		if seen := b.faults.take(""); len(seen) < 2 {
			b.Errorf("noticed only %q", seen)
		}
	})
}

func (b browser) expectFigures(s *traffic.Step, chosen func(*traffic.Message) bool) {
	b.Helper()
	want := count(s, viewtest.Analyze(b, s), chosen)
	b.expect("#figure-messages", humanize.Comma(int64(want.Messages)))
	b.expect("#figure-stalled", humanize.Comma(int64(want.Stalled)))
	if want.Delivered == 0 || s.Unit == traffic.Ticks {
		return
	}
	for i, name := range []string{"p50", "p90", "p99", "max", "worst"} {
		// Go and JavaScript may round a half differently.
		t := append(want.Transit[:], want.Worst)[i]
		if got := b.text("#figure-" + name); got != s.Unit.Format(t) && got != s.Unit.Format(t+1) && got != s.Unit.Format(t-1) {
			b.Errorf("%s is %s, want %s", name, got, s.Unit.Format(t))
		}
	}
}

func onRank1(m *traffic.Message) bool { return m.Src == 1 || m.Dst == 1 }

func testFilters(b browser, s *traffic.Step) {
	b.choose("rank", 1)
	b.expectFigures(s, onRank1)
	b.choose("subtype", 2)
	b.expectFigures(s, func(m *traffic.Message) bool { return onRank1(m) && m.Subtype == 2 })
	b.expect("#rows tbody td:nth-child(2)", "kind2")
	b.choose("size", 1)
	b.expectFigures(s, func(m *traffic.Message) bool { return onRank1(m) && m.Subtype == 2 && m.Size > 64 && m.Size <= 512 })
	b.press("#clear", kb.Enter)
	b.choose("from", 1)
	b.choose("to", 2)
	b.expectFigures(s, func(m *traffic.Message) bool { return m.Src == 1 && m.Dst == 2 })
	b.press("#clear", kb.Enter)
	b.expectFigures(s, everyMessage)
}

func worstMessage(b browser, s *traffic.Step) (worst *traffic.Message) {
	messages := viewtest.Pass(s, viewtest.Analyze(b, s).Shown).Messages
	for i := range messages {
		if worst == nil || s.Stall(&messages[i]) > s.Stall(worst) {
			worst = &messages[i]
		}
	}
	return worst
}

func (b browser) expectStory(s *traffic.Step, m *traffic.Message) {
	b.Helper()
	b.await(`story.open`)
	for _, want := range []string{fmt.Sprintf("tag %d ", m.Tag), fmt.Sprintf("From rank %d", m.Src), s.Unit.Format(s.Stall(m))} {
		if text := b.text("#story"); !strings.Contains(text, want) {
			b.Errorf("the story lacks %q: %s", want, text)
		}
	}
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`!story.open`)
}

// onScreen scrolls to the chart of stalls, and returns where it has a time and a stall.
func (b browser) onScreen(at, stall traffic.Time) (x, y float64) {
	xy := eval[[2]float64](b, `(u => { u.over.scrollIntoView({block: "center"}); const box = u.over.getBoundingClientRect()
		return [box.left + u.valToPos(%d, "x"), box.top + u.valToPos(stallAxis.at(%d), "y")] })(charts.stalls.plot)`, at, stall)
	return xy[0], xy[1]
}

func testStory(b browser, s *traffic.Step) {
	worst := worstMessage(b, s)
	b.do(chromedp.MouseClickXY(b.onScreen(worst.Ready(), s.Stall(worst))))
	b.expectStory(s, worst)
	b.press("#chart-stalls", kb.Enter)
	b.expectStory(s, worst)
	b.press("#rows button", kb.Enter)
	b.expectStory(s, worst)
	if !eval[bool](b, `document.activeElement === document.querySelector("#rows button")`) {
		b.Error("the focus did not come back")
	}
}

func testZoom(b browser, s *traffic.Step) {
	expectWindow := func() [2]float64 {
		b.await(`timeWindow() !== null`)
		window := eval[[2]float64](b, `timeWindow()`)
		b.expectFigures(s, func(m *traffic.Message) bool {
			return float64(max(m.Send.Done, m.Recv.Done)) >= window[0] && float64(min(m.Send.Posted, m.Recv.Posted)) <= window[1]
		})
		return window
	}
	x0, y := b.onScreen(5e8, 1e5)
	x1, _ := b.onScreen(1e9, 1e5)
	b.do(chromedp.DragAndDropXY(x0, y, x1, y))
	if w := expectWindow(); math.Abs(w[0]-5e8) > 1e7 || math.Abs(w[1]-1e9) > 1e7 || eval[bool](b, `story.open`) {
		b.Errorf("dragging from 0.5 to 1 s gave %v, or opened a story", w)
	}
	b.press("#chart-flight", "+"+kb.ArrowRight)
	if w := expectWindow(); math.Abs(w[0]-6.875e8) > 1e7 || math.Abs(w[1]-9.375e8) > 1e7 {
		b.Errorf("the keys gave %v", w)
	}
	b.press("#chart-flight", "0")
	b.expectFigures(s, everyMessage)
}

func testText(b browser) {
	b.choose("subtype", 1)
	b.expect("#subtype option:checked", "<script>")
	b.expect("#rows tbody td:nth-child(2)", "<script>")
	b.choose("subtype", 0)
	b.press("#rows button", kb.Enter)
	if !strings.Contains(b.text("#story"), viewtest.Hostile) {
		b.Error("the story lacks the subtype's name")
	}
	if !eval[bool](b, `window.ran === undefined && document.scripts.length === 3 && document.images.length === 0`) {
		b.Error("a name became markup")
	}
}

func testSchemes(b browser) {
	const background = `getComputedStyle(document.body).backgroundColor`
	b.prefer("dark")
	dark := eval[string](b, background)
	b.prefer("light")
	light := eval[string](b, background)
	b.press("#theme", kb.Enter)
	if switched := eval[string](b, background); dark == light || switched != dark {
		b.Errorf("dark is %s and light %s, and the button gave %s", dark, light, switched)
	}
}

func testSample(b browser, s *traffic.Step) {
	if text := b.text("#sample"); !strings.Contains(text, "24,000 of 100,000") {
		b.Errorf("the page says: %s", text)
	}
	b.expectFigures(s, everyMessage)
	b.press("#rows button", kb.Enter)
	b.expectStory(s, worstMessage(b, s))
	b.choose("rank", 1)
	b.expectFigures(s, onRank1)
	b.choose("subtype", 2)
	want := count(s, viewtest.Analyze(b, s), func(m *traffic.Message) bool { return onRank1(m) && m.Subtype == 2 }).Messages
	text, marked := strings.CutPrefix(b.text("#figure-messages"), "≈ ")
	if got, _ := strconv.Atoi(strings.ReplaceAll(text, ",", "")); !marked || math.Abs(float64(got-want)) > 0.15*float64(want) {
		b.Errorf("the estimate of %d is %s; marked: %t", want, text, marked)
	}
}
