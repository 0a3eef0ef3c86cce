package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
)

func TestARecording(t *testing.T) {
	s := viewtest.Recording(2, 10)
	r := viewtest.Analyze(t, s)
	var messages, calls, trace bytes.Buffer
	if CSV(&messages, s, r, nil) != nil || Calls(&calls, s, r) != nil || Perfetto(&trace, s, r) != nil {
		t.Fatal("an export failed")
	}
	for _, c := range []struct {
		text *bytes.Buffer
		rows int
		late string
	}{
		{&messages, 10, ",1,1,0,world,7,64,complete,ns,30750000,30755000,730000,30760000,30750000,30020000,0,10000,"},
		{&calls, 40, ",730000,30760000,30025000,5000,1,late-sender\n"},
	} {
		text := c.text.String()
		if rows, err := csv.NewReader(c.text).ReadAll(); err != nil || len(rows) != c.rows+1 || !strings.Contains(text, c.late) {
			t.Errorf("want %d well-formed rows, one with %q:\n%s", c.rows, c.late, text)
		}
	}
	var parsed struct {
		TraceEvents []struct {
			Cat, Name string
			Dur       float64
		}
	}
	if err := json.Unmarshal(trace.Bytes(), &parsed); err != nil {
		t.Fatal(err)
	}
	count, waited := map[string]int{}, 0.0
	for _, e := range parsed.TraceEvents {
		if count[e.Cat]++; e.Cat == "wait" {
			waited += e.Dur
		}
	}
	if count["call"] != 40 || count["message"] != 20 || count["path"] == 0 || waited != 30_250 {
		t.Errorf("the trace has %v, and %g µs of waiting", count, waited)
	}
}
