// Package csource writes a step's traffic as one C program, which replays it
// with nothing but an MPI library.
package csource

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/mpistalls/mpistalls/traffic"
)

// Options become the program's settings. They mean what replay's flags mean.
type Options struct {
	SyncLimit int64         // sends up to this size use Issend; 0: none does; negative: as each was sent
	Pace      string        // "log" (or empty) or "asap"
	Speed     float64       // 0: 1
	Poll      string        // "test" (or empty) or "testsome"
	Threads   string        // "auto" (or empty), "own" or "shared"
	Cold      bool          // no untimed pass comes first
	Warmup    int           // untimed passes, unless Cold; 0: 1
	Repeat    int           // timed passes; 0: 1
	Threshold time.Duration // 0: 1 ms
	Timeout   time.Duration // 0: 30 s
	// CountBacklog makes a wait in a burst a stall, even if the burst drains at the normal rate.
	CountBacklog bool
}

//go:embed program.c.tmpl
var programText string

func program() *template.Template {
	return template.Must(template.New("program").Funcs(template.FuncMap{"quote": quote}).Parse(programText))
}

// A view is what the template fills in.
type view struct {
	Options
	Step, Ranks, Messages, Rows int
	AssumedGHz                  float64
	Subtypes                    []string
}

// Write writes the program of a step's first pass. It writes nothing if the step cannot be replayed.
func Write(w io.Writer, s *traffic.Step, o Options) error {
	v := view{Step: s.Number, Ranks: s.Ranks, AssumedGHz: s.AssumedTickRate / 1e9}
	var err error
	if v.Options, err = o.complete(); err != nil {
		return err
	}
	pass, err := s.Pass(0)
	switch {
	case err != nil:
		return err
	case len(pass.Lone) > 0:
		return fmt.Errorf("step %d has %d requests with no partner, so its program would hang; give the logs of every rank", s.Number, len(pass.Lone))
	case len(pass.Messages) == 0:
		return errors.New("the step has no messages; pick another with --step")
	}
	t, err := newTable(s, pass.Messages, v.Options)
	if err != nil {
		return err
	}
	v.Messages, v.Rows, v.Subtypes = len(pass.Messages), 2*len(pass.Messages), t.names

	out := bufio.NewWriter(w)
	if err := program().Execute(out, v); err != nil {
		return err
	}
	t.write(out)
	return out.Flush()
}

// complete fills in the defaults and checks the rest.
func (o Options) complete() (Options, error) {
	o.Speed = cmp.Or(o.Speed, 1)
	o.Pace, o.Poll, o.Threads = cmp.Or(o.Pace, "log"), cmp.Or(o.Poll, "test"), cmp.Or(o.Threads, "auto")
	o.Warmup, o.Repeat = cmp.Or(o.Warmup, 1), cmp.Or(o.Repeat, 1)
	o.Threshold, o.Timeout = cmp.Or(o.Threshold, time.Millisecond), cmp.Or(o.Timeout, 30*time.Second)
	if o.Cold {
		o.Warmup = 0
	}
	switch {
	case o.Pace != "log" && o.Pace != "asap":
		return o, fmt.Errorf("the C program has no %q pace; use --pace log or --pace asap", o.Pace)
	case o.Poll != "test" && o.Poll != "testsome":
		return o, fmt.Errorf("the C program cannot poll by %q; use --poll test or --poll testsome", o.Poll)
	case !slices.Contains([]string{"auto", "own", "shared"}, o.Threads):
		return o, fmt.Errorf("the C program has no %q threads; use --threads auto, own or shared", o.Threads)
	case !(o.Speed > 0) || math.IsInf(o.Speed, 0) || o.Warmup < 0 || o.Repeat < 0 || o.Threshold < 0 || o.Timeout < 0:
		return o, errors.New("the speed, pass counts, threshold and timeout must be positive")
	}
	return o, nil
}

// quote makes a C string that is also safe to print on a terminal.
func quote(name string) string {
	printable := strconv.QuoteToASCII(name)
	printable = strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(printable[1 : len(printable)-1])
	// A question mark could start a trigraph.
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `?`, `\?`).Replace(printable) + `"`
}
