package payload

import (
	"math"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/transport"
)

func TestBuffersAreApart(t *testing.T) {
	var requests []transport.Request
	for i, size := range []int64{0, 1, 63, 64, 65, 0, 70_000, 8, 1 << 16, 0} {
		requests = append(requests, transport.Request{Size: size, Op: transport.Op(i % 3)})
	}
	a, err := NewArena(requests, false)
	if err != nil {
		t.Fatal(err)
	}
	for id := range requests {
		Seed(id).Fill(a.Buffer(transport.ID(id)))
	}
	for id, r := range requests {
		if b := a.Buffer(transport.ID(id)); int64(len(b)) != r.Size || Seed(id).Check(b) >= 0 || a.offsets[id]%64 != 0 {
			t.Errorf("buffer %d has the wrong length, was overwritten, or is not on a cache line", id)
		}
	}
	if need := Need(requests, false); need != int64(len(a.memory)) {
		t.Errorf("Need says %d bytes, and the arena has %d", need, len(a.memory))
	}
}

func TestReuseSharesPagesWithinASide(t *testing.T) {
	requests := []transport.Request{{Size: window}, {Size: 8, Op: transport.Isend}, {Size: 100}}
	a, err := NewArena(requests, true)
	if err != nil {
		t.Fatal(err)
	}
	first, send, second := a.Buffer(0), a.Buffer(1), a.Buffer(2)
	first[5] = 7
	if &first[5] == &second[5] || second[5] != 7 || send[5] != 0 {
		t.Errorf("want distinct addresses, and one page behind the receives alone; the other receive has %d and the send %d", second[5], send[5])
	}
}

func TestNeedOfHugeSteps(t *testing.T) {
	if need := Need(slices.Repeat([]transport.Request{{Size: 1 << 30}}, 100), true); need < window || need > 1<<29 {
		t.Errorf("100 GiB of reused buffers need %d bytes", need)
	}
	absurd := slices.Repeat([]transport.Request{{Size: math.MaxInt64}}, 100)
	if _, err := NewArena(absurd, false); err == nil || Need(absurd, false) < 1<<60 {
		t.Errorf("the sizes overflowed: Need is %d, and the error %v", Need(absurd, false), err)
	}
}
