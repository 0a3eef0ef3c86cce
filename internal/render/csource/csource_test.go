package csource

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func oneMessage(subtype string) *mpiuse.Step {
	return &mpiuse.Step{Subtypes: []mpiuse.Subtype{{Name: subtype}}, Files: []string{"log"}, Requests: [][]mpiuse.Request{
		{{Send: true, Peer: 1, Tag: 7, Size: 4096, Posted: 5000, Done: 6000}},
		{{Peer: 0, Tag: 7, Size: 4096, Posted: 1000, Done: 6000}},
	}}
}

func TestTable(t *testing.T) {
	for limit, call := range map[int64]string{0: "ISEND", 4095: "ISEND", 4096: "ISSEND"} {
		var out strings.Builder
		if err := Write(&out, oneMessage("xv"), Options{TickRate: 2e9, SyncLimit: limit}); err != nil {
			t.Fatal(err)
		}
		want := "{0," + call + ",1,0,7,4096,2000,1},{1,IRECV,0,0,7,4096,0,0},};"
		if got := strings.Join(strings.Fields(out.String()), ""); !strings.HasSuffix(got, want) {
			t.Errorf("limit %d: the table ends %s, want %s", limit, got[len(got)-len(want):], want)
		}
	}
}

func TestSubtypeStaysText(t *testing.T) {
	for name, want := range map[string]string{
		"*/ x":       `"*/ x"`,
		`a"); b\`:    `"a\"); b\\"`,
		"??/":        `"\?\?/"`,
		"\x1b[2J\né": `"\\x1b[2J\\n\\u00e9"`,
	} {
		var out strings.Builder
		if err := Write(&out, oneMessage(name), Options{}); err != nil {
			t.Fatal(err)
		}
		before, after, found := strings.Cut(out.String(), "[SUBTYPES] = {\n  "+want+",\n};")
		if !found || strings.Contains(before+after, name) {
			t.Errorf("%q should stand once, as %s", name, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	lone := oneMessage("xv")
	lone.Requests[1] = nil
	for want, c := range map[string]struct {
		step *mpiuse.Step
		o    Options
	}{
		"no partner":  {lone, Options{}},
		"no messages": {&mpiuse.Step{}, Options{}},
		"--pace log":  {oneMessage("xv"), Options{Pace: "causal"}},
		"positive":    {oneMessage("xv"), Options{Speed: -1}},
	} {
		var out strings.Builder
		if err := Write(&out, c.step, c.o); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("got %v and %d bytes, want an error with %q", err, out.Len(), want)
		}
	}
}
