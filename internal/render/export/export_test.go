package export

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/traffic"
)

// table returns the rows of every pass, by column name.
func table(t *testing.T, s *traffic.Step) (rows []map[string]string) {
	t.Helper()
	var out bytes.Buffer
	if err := CSV(&out, s, viewtest.Analyze(t, s), []int{0, 1, 2}[:s.Passes]); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(&out).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSVHoldsEveryRequest(t *testing.T) {
	cell := func(t traffic.Time) string { return strings.TrimPrefix(fmt.Sprint(t), fmt.Sprint(traffic.Never)) }
	for name, s := range viewtest.Cases() {
		rows, r := table(t, s), viewtest.Analyze(t, s)
		for pass := range s.Passes {
			stalled := int64(0)
			for i, m := range viewtest.Pass(s, pass).All() {
				row := rows[0]
				rows = rows[1:]
				want := map[string]string{
					"pass": fmt.Sprint(pass + 1), "src": fmt.Sprint(m.Src), "tag": fmt.Sprint(m.Tag), "bytes": fmt.Sprint(m.Size),
					"send_posted": cell(m.Send.Posted), "recv_done": cell(m.Recv.Done), "unit": string(s.Unit), "stall": "", "recv_tests": "",
				}
				if m.Delivered() {
					want["stall"] = cell(s.Stall(m))
				}
				if s.Replay != nil {
					want["recv_tests"] = "12"
				}
				for column, value := range want {
					if row[column] != value {
						t.Fatalf("%s, message %d: %s is %q, want %q", name, i, column, row[column], value)
					}
				}
				if row["stalled"] == "true" {
					stalled++
				}
			}
			if r.Complete && stalled != r.Passes[pass].Stalls.Count {
				t.Errorf("%s, pass %d: %d stalled, but the analysis has %d", name, pass, stalled, r.Passes[pass].Stalls.Count)
			}
		}
		if len(rows) > 0 {
			t.Errorf("%s: %d rows too many", name, len(rows))
		}
	}
}

func TestCSVStatusAndText(t *testing.T) {
	cases := viewtest.Cases()
	for _, c := range []struct{ step, column, value string }{
		{"lone", "status", "lone-send"}, {"lone", "status", "lone-recv"}, {"broken", "status", "incomplete"},
		{"hostile", "subtype", "'" + viewtest.Hostile}, {"hostile", "src_host", "'" + viewtest.Hostile}, {"wide", "cause", "unexplained"},
	} {
		if !slices.ContainsFunc(table(t, cases[c.step]), func(row map[string]string) bool { return row[c.column] == c.value }) {
			t.Errorf("%s has no row whose %s is %q", c.step, c.column, c.value)
		}
	}
}

type traceEvent struct {
	Ph, Name, Cat string
	Pid           int
	Ts            float64
	ID2           struct{ Local string }
	BindID        string `json:"bind_id"`
	FlowIn        bool   `json:"flow_in"`
	Args          struct{ Message int }
}

func TestPerfetto(t *testing.T) {
	for name, s := range viewtest.Cases() {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			r := viewtest.Analyze(t, s)
			if err := Perfetto(&out, s, r); err != nil {
				t.Fatal(err)
			}
			var file struct{ TraceEvents []traceEvent }
			if err := json.Unmarshal(out.Bytes(), &file); err != nil {
				t.Fatal(err)
			}
			slices.SortStableFunc(file.TraceEvents, func(a, b traceEvent) int { return cmp.Compare(a.Ts, b.Ts) }) // as Perfetto does
			checkTrace(t, viewtest.Pass(s, r.Shown), file.TraceEvents)
		})
	}
}

// checkTrace wants each request once, on its rank and at its times, and a flow for each delivery.
func checkTrace(t *testing.T, p *traffic.Pass, events []traceEvent) {
	t.Helper()
	open, departed, missing := map[string]traceEvent{}, map[string]float64{}, 0
	for _, m := range p.All() {
		for _, expected := range []bool{m.Send.Posted != traffic.Never, m.Recv.Posted != traffic.Never, m.Delivered()} {
			if expected {
				missing++
			}
		}
	}
	at := func(e traceEvent) traffic.Time { return traffic.Time(math.Round(1000 * e.Ts)) }
	for _, e := range events {
		switch begin, began := open[e.ID2.Local]; {
		case e.Ts < 0 || e.Pid < 1 || e.Ph == "b" && began || e.Ph == "e" && (!began || begin.Name != e.Name || e.Ts < begin.Ts):
			t.Fatalf("bad event %+v", e)
		case e.Ph == "b":
			open[e.ID2.Local] = e
		case e.Ph == "e" && e.Cat == "request":
			side := map[string]view.Side{"send": view.Send, "recv": view.Recv}[e.Name[:4]]
			end, rank := side.Of(p.At(begin.Args.Message))
			if e.Pid != rank+1 || at(begin) != end.Posted || end.Done != traffic.Never && at(e) != end.Done {
				t.Fatalf("%+v to %v is not %+v on rank %d", begin, e.Ts, end, rank)
			}
			missing--
			fallthrough
		case e.Ph == "e":
			delete(open, e.ID2.Local)
		case e.FlowIn:
			if ts, ok := departed[e.BindID]; !ok || ts > e.Ts {
				t.Fatalf("%+v has no departure before it", e)
			}
			missing--
		case e.Ph == "X":
			departed[e.BindID] = e.Ts
		}
	}
	if missing != 0 || len(open) > 0 {
		t.Errorf("%d requests and flows are missing, and %d slices never end", missing, len(open))
	}
}

type fullDisk struct{}

var errFull = errors.New("full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteErrorsAreReturned(t *testing.T) {
	s := viewtest.Log(2, 1, 1)
	r := viewtest.Analyze(t, s)
	for _, err := range []error{CSV(fullDisk{}, s, r, []int{0}), Perfetto(fullDisk{}, s, r)} {
		if !errors.Is(err, errFull) {
			t.Errorf("got %v", err)
		}
	}
}
