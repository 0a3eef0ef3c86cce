package analysis

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func TestOpenRequests(t *testing.T) {
	awaits := func(rank, peer int) traffic.Message { return message(peer, rank, never, ms, never) }
	done := func(from, to int) traffic.Message { return message(from, to, 0, 0, 10*us) }
	for _, c := range []struct {
		name, want string
		messages   []traffic.Message
	}{
		{"a rank wrote nothing", "[hang 2]", []traffic.Message{done(0, 1), awaits(0, 1), awaits(0, 1), awaits(1, 2)}},
		{"the end of a line waits for nobody", "[hang 2]", []traffic.Message{done(2, 1), awaits(0, 1), awaits(0, 1), awaits(1, 2)}},
		{"a cycle", "[hang 1]", []traffic.Message{done(0, 1), awaits(0, 1), awaits(2, 1), awaits(1, 0)}},
		{"both ends posted", "[hang 1]", []traffic.Message{done(0, 1),
			{Src: 0, Dst: 1, Send: traffic.End{Posted: 0, Done: us}, Recv: traffic.End{Posted: 0, Done: never}}}},
		{"a file is missing", "[incomplete 2]", []traffic.Message{done(0, 1), message(2, 1, never, 0, us)}},
		{"a schedule", "[]", []traffic.Message{message(0, 1, 50*ms, 0, never), awaits(0, 2)}},
	} {
		r := analyze(t, logged(t, 3, c.messages))
		var got []string
		for _, f := range r.Findings {
			got = append(got, fmt.Sprint(f.Cause, " ", f.Rank))
		}
		if fmt.Sprint(got) != c.want || r.Schedule != (c.want == "[]") || r.Complete && !r.Schedule {
			t.Errorf("%s: got %v, schedule %v, complete %v; want %s", c.name, got, r.Schedule, r.Complete, c.want)
		}
		checkJSON(t, r)
	}
}

func checkJSON(t *testing.T, r *Report) {
	t.Helper()
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	for _, bad := range []string{"922337203", `"findings":null`, ":-", "%!"} {
		if strings.Contains(string(text), bad) {
			t.Errorf("%s holds %s", text, bad)
		}
	}
}
