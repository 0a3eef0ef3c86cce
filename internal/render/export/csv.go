// Package export writes a step's messages for other tools: pandas, spreadsheets
// and Perfetto.
package export

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// The columns are the same for logs and replays. docs/views.md describes them.
var columns = strings.Split("step,pass,src,dst,subtype,tag,bytes,status,unit,"+
	"send_posted,send_done,recv_posted,recv_done,ready,late_sender,late_receiver,transit,idle,stall,send_stall,"+
	"stalled,cause,cause_rank,src_host,dst_host,call,"+
	"send_due,send_returned,send_missed,send_tested,send_tests,"+
	"recv_due,recv_returned,recv_missed,recv_tested,recv_tests", ",")

// CSV writes a header, and a row for each message and lone request of the given passes.
func CSV(w io.Writer, s *traffic.Step, r *analysis.Report, passes []int) error {
	out := csv.NewWriter(w)
	if err := out.Write(columns); err != nil {
		return err
	}
	for _, pass := range passes {
		shown, err := view.Show(s, r, pass)
		if err != nil {
			return err
		}
		p, err := s.Pass(pass)
		if err != nil {
			return err
		}
		v := &view.View{Step: s, Report: shown, Pass: p}
		var row record
		for i := range p.All() {
			if err := out.Write(row.fill(v, i)); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// A record is a row under construction.
type record []string

func (r *record) fill(v *view.View, i int) []string {
	s, m := v.Step, v.Pass.At(i)
	*r = (*r)[:0]
	r.numbers(traffic.Time(s.Number), traffic.Time(v.Report.Shown+1), traffic.Time(m.Src), traffic.Time(m.Dst))
	r.text(s.Subtypes[m.Subtype])
	r.numbers(traffic.Time(m.Tag), traffic.Time(m.Size))
	r.text(status(m, i >= len(v.Pass.Messages)), string(s.Unit))

	lateSender, lateReceiver := view.Lateness(m)
	stall, idle := view.Recv.Stall(s, m), traffic.Never
	if s.HasIdle() {
		idle = s.Idle(m)
	}
	r.numbers(m.Send.Posted, m.Send.Done, m.Recv.Posted, m.Recv.Done, m.Ready(), lateSender, lateReceiver,
		view.Transit(m), idle, stall, view.Send.Stall(s, m))
	r.text(strconv.FormatBool(stall != traffic.Never && stall > v.Report.Threshold))
	if f := v.Cause(m); f != nil {
		r.text(string(f.Cause))
		r.numbers(traffic.Time(f.Rank))
	} else {
		r.text("", "")
	}
	if s.Hosts != nil {
		r.text(s.Hosts[m.Src], s.Hosts[m.Dst])
	} else {
		r.text("", "")
	}
	if i < len(v.Pass.Details) {
		r.text(sendCall(m))
		for _, c := range [...]traffic.Calls{v.Pass.Details[i].Send, v.Pass.Details[i].Recv} {
			r.numbers(c.Due, c.Returned, c.Missed, c.Tested, traffic.Time(c.Tests))
		}
	}
	for len(*r) < len(columns) {
		r.text("")
	}
	return *r
}

// numbers leaves the cell of Never empty.
func (r *record) numbers(values ...traffic.Time) {
	for _, v := range values {
		if v == traffic.Never {
			*r = append(*r, "")
		} else {
			*r = append(*r, strconv.FormatInt(int64(v), 10))
		}
	}
}

// text puts an apostrophe before whatever a spreadsheet would run as a formula.
func (r *record) text(values ...string) {
	for _, v := range values {
		if v != "" && strings.IndexByte("=+-@\t\r\n", v[0]) >= 0 {
			v = "'" + v
		}
		*r = append(*r, v)
	}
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
