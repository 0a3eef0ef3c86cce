package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A progress shows how far a long job has come: a bar on a terminal, which it
// clears at the end, and in a file a line for each tenth. A short job shows nothing.
type progress struct {
	w           io.Writer
	what        string
	done, total int
	quietUntil  time.Time
	bar         *progressbar.ProgressBar // nil unless w is a terminal
}

func newProgress(w io.Writer, what string, total int) *progress {
	p := &progress{w: w, what: what, total: total, quietUntil: time.Now().Add(time.Second)}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(what),
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

// showAtOnce is for a job that is known to be long.
func (p *progress) showAtOnce() { p.quietUntil = time.Time{} }

// reach advances to the share that done is of all.
func (p *progress) reach(done, all int64) {
	for int64(p.done)*all < min(done, all)*int64(p.total) {
		p.advance()
	}
}

// advance counts one more part of the job as done.
func (p *progress) advance() {
	p.done++
	switch {
	case time.Now().Before(p.quietUntil):
	case p.bar != nil:
		_ = p.bar.Set(p.done) // a lost bar is no reason to stop
	case 10*p.done/p.total > 10*(p.done-1)/p.total:
		fmt.Fprintf(p.w, "%s: %d%%\n", p.what, 100*p.done/p.total)
	}
}
