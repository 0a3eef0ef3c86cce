package swiftout

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func matched(t *testing.T, logs *mpiuse.Logs, step int) string {
	t.Helper()
	var b strings.Builder
	if err := Match(&b, logs, step); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func run(name string) *mpiuse.Logs {
	return must(mpiuse.Open([]string{"../../../testdata/" + name}, mpiuse.Options{}))
}

func TestMatchAgreesWithSWIFTsScript(t *testing.T) {
	packed := must(os.ReadFile("../../../testdata/sedov-4/match_mpireports-step16.txt.zst"))
	want := slices.Sorted(strings.Lines(string(must(must(zstd.NewReader(nil)).DecodeAll(packed, nil)))))
	got := slices.Sorted(strings.Lines(matched(t, run("sedov-4"), 16)))
	if len(want) != 6720 || !slices.Equal(want, got) {
		t.Errorf("%d rows differ from the script's %d", len(got), len(want))
	}
}

func TestMatchKeepsRepeatedEnvelopes(t *testing.T) {
	sends, recvs := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(matched(t, run("rt-4"), 2)) {
		f := strings.Fields(line)
		if len(f) != 28 || f[4] != f[19] || f[5] != f[18] || f[8] != f[22] || f[11] != f[25] || "-"+f[12] != f[26] {
			t.Fatalf("not one message: %s", line)
		}
		sends[strings.Join(f[:14], " ")], recvs[strings.Join(f[14:], " ")] = true, true
	}
	if len(sends) != 4904 || len(recvs) != 4904 {
		t.Errorf("%d sends and %d receives, want 4904", len(sends), len(recvs))
	}
}

func TestAPassBecomesALog(t *testing.T) {
	never := traffic.End{Posted: traffic.Never, Done: traffic.Never}
	pass := &traffic.Pass{
		Messages: []traffic.Message{
			{Send: traffic.End{Posted: 50, Done: 60}, Recv: traffic.End{Posted: -10, Done: 70}, Size: 8, Dst: 1, Tag: 3},
			{Send: traffic.End{Posted: 20, Done: traffic.Never}, Recv: never, Size: 9, Dst: 1, Tag: 4},
		},
		Events: []traffic.Event{
			{Kind: traffic.TestCall, Rank: 1, End: 200_000},
			{Kind: traffic.PostCall, End: 199_999},
			{Kind: traffic.Compute, End: 900_000},
		},
	}
	s := &traffic.Step{Number: 7, Ranks: 3, Unit: traffic.Nanoseconds, Subtypes: []string{"xv"}}
	var log, direct bytes.Buffer
	if err := Write(&log, s, pass); err != nil {
		t.Fatal(err)
	}
	logs := must(mpiuse.Open([]string{"-"}, mpiuse.Options{Stdin: &log}))
	if diff := cmp.Diff([]mpiuse.Hold{{Rank: 1, From: 10, To: 200_010}}, must(logs.Read(7)).Holds); diff != "" || logs.Run.Ranks != 3 {
		t.Errorf("%d ranks; holds: %s", logs.Run.Ranks, diff)
	}
	if err := MatchPass(&direct, s, pass); err != nil {
		t.Fatal(err)
	}
	const want = `# ERROR: missing recv key:  1/0/xv/4/9
60 60 0 7 0 1 send 23 xv 0 1 3 8 17 80 80 80 7 1 0 recv 24 xv 0 0 3 -8 0
`
	for _, got := range []string{direct.String(), matched(t, logs, 7)} {
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
