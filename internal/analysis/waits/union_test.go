package waits

import (
	"math/rand/v2"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestUnionStaysNearTheExactOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var u union
	var exact interval.Builder
	for end := traffic.Time(1e6); end < 1e8; end += traffic.Time(random.IntN(2000)) {
		length := traffic.Time(1 + random.IntN(600))
		if random.IntN(1000) == 0 {
			length *= 1000 // reaches into the blurred blocks
		}
		u.add(end-length, end)
		exact.Add(end-length, end)
	}
	if want := exact.Set().Length(); max(u.total-want, want-u.total) > want/200 || len(u.blocks) > 300 {
		t.Errorf("got %d in %d blocks, want %d", u.total, len(u.blocks), want)
	}
}
