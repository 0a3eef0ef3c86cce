// Package export writes a step's messages and calls for other tools: pandas,
// spreadsheets and Perfetto.
package export

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"runtime"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// The columns are the same for every input. docs/formats.md describes them.
var columns = strings.Split("step,pass,src,dst,subtype,tag,bytes,status,unit,"+
	"send_posted,send_done,recv_posted,recv_done,ready,late_sender,late_receiver,transit,idle,stall,send_stall,"+
	"stalled,cause,cause_rank,src_host,dst_host,call,"+
	"send_due,send_returned,send_missed,send_tested,send_tests,"+
	"recv_due,recv_returned,recv_missed,recv_tested,recv_tests", ",")

// CSV writes a header, and a row for each message and lone request of the given passes.
func CSV(w io.Writer, s *traffic.Step, r *analysis.Report, passes []int) error {
	if _, err := io.WriteString(w, strings.Join(columns, ",")+"\n"); err != nil {
		return err
	}
	t := &sheet{View: &view.View{Step: s, Report: r}, subtypes: cells(s.Subtypes), hosts: cells(s.Hosts)}
	if s.Program != nil {
		return t.stream(w)
	}
	for _, pass := range passes {
		var err error
		t.Pass = nil // its memory can serve the next
		if t.Report, err = view.Show(s, r, pass); err != nil {
			return err
		}
		if t.Pass, err = s.Pass(pass); err != nil {
			return err
		}
		if err := inOrder(w, len(t.Pass.Messages)+len(t.Pass.Lone), t.passRow); err != nil {
			return err
		}
	}
	return nil
}

// inOrder writes items 0 to n-1. All cores format them, a few batches ahead of the writing.
func inOrder(w io.Writer, n int, format func(b []byte, i int) []byte) (err error) {
	const batch = 1024
	ahead := make(chan chan []byte, 2*runtime.GOMAXPROCS(0))
	for next := 0; next < n && err == nil || len(ahead) > 0; next += batch {
		var b []byte
		if len(ahead) == cap(ahead) || next >= n || err != nil {
			if b = <-<-ahead; err == nil {
				_, err = w.Write(b)
			}
		}
		if next < n && err == nil {
			done := make(chan []byte, 1)
			ahead <- done
			go func() {
				b = b[:0]
				for i := next; i < min(n, next+batch); i++ {
					b = format(b, i)
				}
				done <- b
			}()
		}
	}
	return err
}

// A sheet holds the users' texts as cells.
type sheet struct {
	*view.View
	subtypes, hosts []string
}

// stream writes a recording's messages as they end. A transit there is no stall,
// since its ranks may have been computing.
func (t *sheet) stream(w io.Writer) (failed error) {
	var b row
	from, to := view.Range(t.Report)
	err := t.Step.Program.EachMessage(from, to, func(m *traffic.Message, lone bool) {
		if failed == nil {
			b = t.start(b[:0], view.StepAt(t.Report, ended(m)), m, lone).blank(6)
			_, failed = w.Write(t.addHosts(b, m).blank(11).end())
		}
	})
	return cmp.Or(err, failed)
}

// ended places a message in a step, as the analysis does.
func ended(m *traffic.Message) traffic.Time {
	if m.Recv.Done != traffic.Never {
		return m.Recv.Done
	}
	return min(m.Send.Posted, m.Recv.Posted)
}

func (t *sheet) start(b row, step int, m *traffic.Message, lone bool) row {
	lateSender, lateReceiver := view.Lateness(m)
	return b.numbers(traffic.Time(step), traffic.Time(t.Report.Shown+1), traffic.Time(m.Src), traffic.Time(m.Dst)).text(t.subtypes[m.Subtype]).
		numbers(traffic.Time(m.Tag), traffic.Time(m.Size)).text(status(m, lone)).text(string(t.Step.Unit)).
		numbers(m.Send.Posted, m.Send.Done, m.Recv.Posted, m.Recv.Done, m.Ready(), lateSender, lateReceiver, view.Transit(m))
}

func (t *sheet) addHosts(b row, m *traffic.Message) row {
	if t.hosts == nil {
		return b.blank(2)
	}
	return b.text(t.hosts[m.Src]).text(t.hosts[m.Dst])
}

func (t *sheet) passRow(buffer []byte, i int) []byte {
	s, m := t.Step, t.Pass.At(i)
	stall, idle := view.Recv.Stall(s, m), traffic.Never
	if s.HasIdle() {
		idle = s.Idle(m)
	}
	b := t.start(buffer, s.Number, m, i >= len(t.Pass.Messages)).numbers(idle, stall, view.Send.Stall(s, m)).
		text(strconv.FormatBool(stall != traffic.Never && stall > t.Report.Threshold))
	if f := t.Cause(m); f != nil {
		b = b.text(string(f.Cause)).numbers(traffic.Time(f.Rank))
	} else {
		b = b.blank(2)
	}
	if b = t.addHosts(b, m); i >= len(t.Pass.Details) {
		return b.blank(11).end()
	}
	b = b.text(sendCall(m))
	for _, c := range [...]*traffic.Calls{&t.Pass.Details[i].Send, &t.Pass.Details[i].Recv} {
		b = b.numbers(c.Due, c.Returned, c.Missed, c.Tested, traffic.Time(c.Tests))
	}
	return b.end()
}

// A row has a comma after each cell until it ends.
type row []byte

// numbers leaves the cell of Never empty.
func (r row) numbers(values ...traffic.Time) row {
	for _, v := range values {
		if v != traffic.Never {
			r = strconv.AppendInt(r, int64(v), 10)
		}
		r = append(r, ',')
	}
	return r
}

// text takes a word of ours, or what cells made of a user's text.
func (r row) text(cell string) row { return append(append(r, cell...), ',') }

func (r row) blank(n int) row { return append(r, ",,,,,,,,,,,"[:n]...) }

func (r row) end() []byte { return append(r[:len(r)-1], '\n') }

// cells quotes texts, and puts an apostrophe before whatever a spreadsheet would run as a formula.
func cells(texts []string) (quoted []string) {
	var b bytes.Buffer
	out := csv.NewWriter(&b)
	for _, text := range texts {
		if text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0 {
			text = "'" + text
		}
		b.Reset()
		_ = out.WriteAll([][]string{{text}}) // a buffer never fails
		quoted = append(quoted, strings.TrimSuffix(b.String(), "\n"))
	}
	return quoted
}

func status(m *traffic.Message, lone bool) string {
	switch {
	case lone && m.Send.Posted != traffic.Never:
		return "lone-send"
	case lone:
		return "lone-recv"
	case !m.Delivered() || m.Send.Done == traffic.Never:
		return "incomplete"
	}
	return "complete"
}

func sendCall(m *traffic.Message) string {
	if m.Sync {
		return "Issend"
	}
	return "Isend"
}
