package reduce

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// rounds has three ranks sum every 100 ns, after rank 0 has sent to rank 1.
// In a fourth round, rank 1 awaits a tag that is never sent, and the others its sum.
func rounds() *traffic.Step {
	s := script.New(3)
	for at := traffic.Time(0); at <= 300; at += 100 {
		s.Rank(0).Post("Send", at+10, at+11, 1, 7, 64)
		for _, rank := range []int{0, 2} {
			s.Rank(rank).Call("Allreduce", at+20, map[bool]traffic.Time{true: traffic.Never, false: at + 30}[at == 300])
		}
		if at < 300 {
			s.Rank(1).Post("Recv", at+12, at+13, 0, 7, 64)
			s.Rank(1).Call("Allreduce", at+25, at+30)
		}
	}
	s.Rank(1).Post("Recv", 312, traffic.Never, 0, 8, 64)
	return &traffic.Step{Program: s.End(400)}
}

func TestARecordingIsCutIntoWholeOperations(t *testing.T) {
	for name, c := range map[string]struct {
		from, to     traffic.Time
		hang         bool
		size, pinned Size
	}{
		"all of a hang":                 {0, traffic.Never, true, Size{5, 4, 3, 0}, Size{2, 1, 3, 0}},
		"what ended":                    {0, traffic.Never, false, Size{3, 3, 3, 0}, Size{}},
		"a window that splits two sums": {22, 222, false, Size{2, 1, 3, 0}, Size{}},
	} {
		r, err := readRecording(rounds(), c.from, c.to, c.hang)
		if err != nil {
			t.Fatal(err)
		}
		size, pinned := sizeOf(r.operations), sizeOf(r.operations.pinned())
		if size.Bytes, pinned.Bytes = 0, 0; size != c.size || pinned != c.pinned {
			t.Errorf("%s: %+v, of which %+v are pinned", name, size, pinned)
		}
	}
}

func TestACutOfRanksLeavesAProgramThatFinishes(t *testing.T) {
	r, err := readRecording(rounds(), 0, traffic.Never, false)
	if err != nil {
		t.Fatal(err)
	}
	small := r.step(r.operations.where(func(_ int, m *operation) bool { return m.Src != 0 }))
	again, err := readRecording(small, 0, traffic.Never, true)
	if err != nil {
		t.Fatal(err)
	}
	if size := sizeOf(again.operations); size.Collectives != 3 || size.Messages != 0 || size.Ranks != 2 || again.operations.pinned() != nil {
		t.Errorf("got %+v", again.operations)
	}
}
