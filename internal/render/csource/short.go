package csource

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// A Check is what a short program tests.
type Check int

// The checks.
const (
	CheckStall Check = iota // the time lost is within the threshold
	CheckSpan               // the whole time is
	CheckHang               // it ends within the timeout
	CheckNone               // for a run that is recorded: MPI_Pcontrol ends its set-up, and no other call is added
)

// ErrTooLarge says that a short program cannot hold a message.
var ErrTooLarge = errors.New("a message is over 2 GiB, which is more than MPI's counts hold")

//go:embed short.c.tmpl
var shortText string

func short() *template.Template {
	return template.Must(template.New("short").Funcs(template.FuncMap{"contains": strings.Contains}).Parse(shortText))
}

// shortestWork is the least computing that is repeated. Less is the cost of the program's own loop.
const shortestWork traffic.Time = 1000

// WriteShort writes a program that holds only what the step's traffic needs, with
// repeats as loops. It has one thread a rank. A recording's ranks compute between
// their calls, as they did; a log's poll.
func WriteShort(w io.Writer, s *traffic.Step, o Options, check Check) error {
	o, err := o.complete()
	p, polled := s.Program, s.Program == nil
	if err == nil && polled {
		p, err = postsOf(s, o)
	}
	if err != nil {
		return err
	}
	n := &needs{program: p, blocks: map[meeting]int64{}}
	calls, threaded := make([][]traffic.Call, len(p.Ranks)), polled
	var planned traffic.Time
	for rank, r := range p.Ranks {
		if calls[rank], err = p.Merged(rank); err != nil {
			return err
		}
		if last := len(calls[rank]) - 1; last >= 0 {
			planned = max(planned, calls[rank][last].Enter-r.Start)
		}
		threaded = threaded || r.Threads > 1
		n.write(int32(rank), calls[rank]) // to settle the sizes of the collectives
	}
	if n.Bytes > math.MaxInt32 {
		return ErrTooLarge
	}
	var text, comms strings.Builder
	out := printer{&text, "compute", shortestWork}
	if polled {
		out.pause, out.leastGap = "poll_for", 1
	}
	for rank := range p.Ranks {
		fmt.Fprintf(out, "\nstatic void rank%d(void) {\n", rank)
		out.print(n.write(int32(rank), calls[rank]), 0)
		fmt.Fprintln(out, "}")
	}
	printer{Writer: &comms, leastGap: 1}.print(n.makeComms(), 0)
	passes := 1
	if polled {
		passes = o.Warmup + o.Repeat
	}
	return short().Execute(w, map[string]any{"Ranks": p.Ranks, "Slots": max(1, n.Slots), "Bytes": max(1, n.Bytes),
		"Comms": len(n.comms), "MakeComms": comms.String(), "Calls": text.String(), "Polled": polled, "Threaded": threaded,
		"Testsome": o.Poll == "testsome", "Passes": passes, "Threshold": o.Threshold.Nanoseconds(), "Timeout": math.Ceil((o.Timeout + time.Duration(planned)).Seconds()),
		"Timed": check <= CheckSpan, "Span": check == CheckSpan, "Watched": check != CheckNone})
}

// postsOf makes a program of a log's posts, with a communicator for each subtype.
func postsOf(s *traffic.Step, o Options) (*traffic.Program, error) {
	pass, err := s.Pass(0)
	if err != nil {
		return nil, err
	}
	t, err := newTable(s, pass.Messages, o)
	if err != nil {
		return nil, err
	}
	posting, _ := traffic.Lookup("MPI_Start")
	kinds := map[transport.Op]traffic.RequestKind{transport.Isend: traffic.StandardSend, transport.Issend: traffic.SynchronousSend}
	calls, world, end := make([][]traffic.Call, s.Ranks), traffic.Comm{}, traffic.Time(0)
	for i, r := range t.rows {
		at := traffic.Time(float64(r.at) / o.Speed)
		request := traffic.Request{ID: traffic.RequestID(i + 1), Kind: cmp.Or(kinds[r.op], traffic.Receive),
			Comm: int32(r.subtype) + 1, Peer: r.Src + r.Dst - r.rank, Tag: r.Tag, Size: r.Size}
		calls[r.rank] = append(calls[r.rank], traffic.Call{Enter: at, Exit: at, Function: posting, Site: traffic.None, Posted: []traffic.Request{request}})
		end = max(end, at)
	}
	for rank := range s.Ranks {
		world.Members = append(world.Members, int32(rank))
	}
	// Every rank polls to the end of the schedule, so that waiting for a later post is no stall.
	rank := traffic.Rank{Threads: 1, End: end, Ending: traffic.Ending{State: traffic.Finished}}
	return &traffic.Program{Ranks: slices.Repeat([]traffic.Rank{rank}, s.Ranks), Comms: slices.Repeat([]traffic.Comm{world}, len(t.names)+1),
		Calls: traffic.CallsOf(calls)}, nil
}
