package report

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/mpistalls/mpistalls/traffic"
)

// A browser is one tab of headless Chromium, which notes all that a page must not do.
type browser struct {
	*testing.T
	ctx    context.Context
	faults *faults
}

type faults struct {
	sync.Mutex
	page string // the one address that may be requested
	seen []string
}

func (f *faults) watch(event any) {
	f.Lock()
	defer f.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		f.seen = append(f.seen, "exception: "+e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		f.seen = append(f.seen, fmt.Sprint("console.", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			f.seen = append(f.seen, "console error: "+e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, f.page) && !strings.HasPrefix(url, "data:") {
			f.seen = append(f.seen, "request for "+url)
		}
	}
}

// take returns the faults so far, and expects page next.
func (f *faults) take(page string) []string {
	f.Lock()
	defer f.Unlock()
	seen := f.seen
	f.page, f.seen = cmp.Or(page, f.page), nil
	return seen
}

func findBrowser(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("MPISTALLS_BROWSER"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = "no browser; install chromium, or set MPISTALLS_BROWSER to one"
	if os.Getenv("CI") != "" {
		t.Fatal(advice)
	}
	t.Skip(advice)
	return ""
}

func startBrowser(t *testing.T) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1280, 1000))
	ctx, stop := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := browser{t, ctx, &faults{}}
	if err := chromedp.Listen(ctx, b.faults.watch); err != nil {
		t.Fatal(err)
	}
	return b
}

// with runs a subtest on a step's page, and fails it on any fault.
func (b browser) with(name string, s *traffic.Step, test func(browser)) {
	b.on(name, pageOf(b.T, s), test)
}

func (b browser) on(name string, page []byte, test func(browser)) {
	b.Run(name, func(t *testing.T) {
		b := browser{t, b.ctx, b.faults}
		file := filepath.Join(t.TempDir(), "report.html")
		if err := os.WriteFile(file, page, 0o600); err != nil {
			t.Fatal(err)
		}
		b.faults.take("file://" + file)
		b.replace(chromedp.Navigate("file://" + file))
		test(b)
		b.text("h1") // lets the last events arrive
		for _, fault := range b.faults.take("") {
			t.Error(fault)
		}
	})
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func eval[T any](b browser, script string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	if err != nil {
		b.Fatalf("%s: %v; faults: %q", script, err, b.faults.take(""))
	}
	return value
}

func (b browser) text(selector string) string {
	b.Helper()
	return eval[string](b, `document.querySelector(%q).textContent`, selector)
}

func (b browser) expect(selector, want string) {
	b.Helper()
	if got := b.text(selector); got != want {
		b.Errorf("%s says %q, want %q", selector, got, want)
	}
}

func (b browser) await(condition string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](condition, chromedp.WithPollingInterval(10*time.Millisecond))); err != nil {
		b.Fatalf("%s: %v", condition, err)
	}
}

func (b browser) choose(id string, value any) {
	b.Helper()
	eval[bool](b, `(s => { s.value = "%v"; return s.dispatchEvent(new Event("change", {bubbles: true})) })(document.getElementById(%q))`, value, id)
}

func (b browser) press(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

func (b browser) prefer(scheme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.Fatal(err)
	}
	b.await(fmt.Sprintf(`getComputedStyle(document.documentElement).colorScheme === %q`, scheme))
}

func (b browser) holds(condition string, args ...any) {
	b.Helper()
	if !eval[bool](b, condition, args...) {
		b.Errorf("it is not so that "+condition, args...)
	}
}

func (b browser) reload() {
	b.Helper()
	b.replace(chromedp.Reload())
}

// replace waits for a new document. The action alone may return at the old one's last change of its URL.
func (b browser) replace(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	eval[bool](b, `window.replaced = true`)
	for b.do(action); b.ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		// It fails while there is no document.
		if loaded, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.replaced && document.readyState === "complete"`)); loaded {
			return
		}
	}
	b.Fatal("the page did not load")
}

func (b browser) resize(width int64) {
	b.Helper()
	if _, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 900, DeviceScaleFactor: 1}); err != nil {
		b.Fatal(err)
	}
	b.await(fmt.Sprintf(`innerWidth === %d && timelineChart.plot.width === timelineChart.box.clientWidth`, width))
}
