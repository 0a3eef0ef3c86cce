package csource

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func stepOf(subtype string, pass traffic.Pass) *traffic.Step {
	return &traffic.Step{Ranks: 2, Unit: traffic.Nanoseconds, Subtypes: []string{subtype}, Pass: func(int) (*traffic.Pass, error) { return &pass, nil }}
}

var message = []traffic.Message{{Dst: 1, Tag: 7, Size: 4096, Send: traffic.End{Posted: 2500}, Recv: traffic.End{Posted: 500}}}

func oneMessage(subtype string) *traffic.Step {
	return stepOf(subtype, traffic.Pass{Messages: message})
}

func TestTable(t *testing.T) {
	for limit, call := range map[int64]string{0: "ISEND", 4095: "ISEND", 4096: "ISSEND"} {
		var out strings.Builder
		if err := Write(&out, oneMessage("xv"), Options{SyncLimit: limit}); err != nil {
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
	for want, c := range map[string]struct {
		step *traffic.Step
		o    Options
	}{
		"no partner":  {stepOf("xv", traffic.Pass{Lone: message}), Options{}},
		"no messages": {stepOf("xv", traffic.Pass{}), Options{}},
		"--pace log":  {oneMessage("xv"), Options{Pace: "causal"}},
		"positive":    {oneMessage("xv"), Options{Speed: -1}},
	} {
		var out strings.Builder
		if err := Write(&out, c.step, c.o); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("got %v and %d bytes, want an error with %q", err, out.Len(), want)
		}
	}
}
