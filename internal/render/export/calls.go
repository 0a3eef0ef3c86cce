package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

var callColumns = strings.Split("step,rank,thread,function,site,enter,exit,waiting,mpi,waited_for,cause", ",")

// siteNames starts with a blank for traffic.None.
func siteNames(p *traffic.Program) []string {
	names := []string{""}
	for _, site := range p.Sites {
		names = append(names, site.String())
	}
	return names
}

// Calls writes a table with a row for each call of a recording, or run of tests.
func Calls(w io.Writer, s *traffic.Step, r *analysis.Report) (failed error) {
	if s.Program == nil {
		return errors.New("only a recording has calls; make one with 'mpistalls record', or use --format csv for the messages")
	}
	_, failed = io.WriteString(w, strings.Join(callColumns, ",")+"\n")
	sites := cells(siteNames(s.Program))
	from, to := view.Range(r)
	var b row
	_, err := analysis.Analyze(s, analysis.Options{Threshold: time.Duration(r.Threshold), States: func(c waits.State) {
		if failed != nil || c.From < from || c.From >= to {
			return
		}
		peer := traffic.Time(c.Peer)
		if c.Peer == traffic.None {
			peer = traffic.Never
		}
		b = b[:0].numbers(traffic.Time(view.StepAt(r, c.From)), traffic.Time(c.Rank), traffic.Time(c.Thread)).text(c.Function.String()).text(sites[c.Site+1]).
			numbers(c.From, c.To, c.Ready-c.From, c.To-c.Ready, peer).text(string(c.Cause))
		_, failed = w.Write(b.end())
	}})
	return cmp.Or(err, failed)
}

// calls writes a recording's calls as the slices of its threads, each with its
// waiting inside it. Messages become flows, and the critical path a track on each rank.
func (t *tracer) calls(s *traffic.Step, r *analysis.Report) error {
	var sites [][]byte
	for _, name := range siteNames(s.Program) {
		sites = append(sites, quote(name))
	}
	// Threads are numbered on from the processes, whose own numbers the messages' tracks have.
	first := make([]int, s.Ranks+1)
	for rank, described := range s.Program.Ranks {
		first[rank+1] = first[rank] + described.Threads
		for thread := range described.Threads {
			t.onThread(1+s.Ranks+first[rank]+thread).emit('M', rank, t.origin, "thread_name", `"args":{"name":"calls of thread %d"}`, thread)
		}
	}
	slice := func(c *waits.State, name string, to traffic.Time, format string, args ...any) {
		from, to := max(c.From, t.origin), min(to, t.end)
		t.onThread(1+s.Ranks+first[c.Rank]+int(c.Thread)).emit('X', int(c.Rank), from, name, `"dur":%d.%03d,`+format,
			append([]any{(to - from) / 1000, (to - from) % 1000}, args...)...)
	}
	sends, receives := t.flowNames(view.Send, s), t.flowNames(view.Recv, s)
	path, messages := map[track][]stretch{}, 0
	_, err := analysis.Analyze(s, analysis.Options{Threshold: time.Duration(r.Threshold),
		States: func(c waits.State) {
			if c.To < t.origin || c.From > t.end {
				return
			}
			slice(&c, c.Function.String(), c.To, `"cat":"call","args":{"site":%s}`, sites[c.Site+1])
			if c.Ready > max(c.From, t.origin) {
				slice(&c, "waiting", c.Ready, `"cat":"wait","args":{"for_rank":%d,"cause":"%s"}`, c.Peer, c.Cause)
			}
		},
		Messages: func(send, receive *traffic.Op) {
			if send != nil && receive.Done >= t.origin && receive.Done <= t.end {
				m := traffic.MessageOf(send, receive)
				t.line = t.flow(t.flow(t.line[:0], view.Send, sends[m.Subtype], &m, messages), view.Recv, receives[m.Subtype], &m, messages)
				t.write(t.line)
				messages++
			}
		},
		Legs: func(rank int32, from, to traffic.Time) {
			if on := (track{int(rank), "critical path"}); from < to && to > t.origin && from < t.end {
				path[on] = append(path[on], stretch{from, to, 0})
			}
		}})
	t.tracks("path", path, func(b []byte, _ int) []byte { return b })
	if err != nil {
		return fmt.Errorf("reading the calls: %w", err)
	}
	return nil
}
