package interval

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func TestSortPointsAgreesWithASortByComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		points, spread := make([]Point, random.IntN(3000)), int64(1)<<random.IntN(62)
		for i := range points {
			points[i] = Point{traffic.Time(random.Int64N(spread) - spread/2), traffic.Time(random.IntN(50))}
			if random.IntN(100) == 0 {
				points[i].At = traffic.Never
			}
		}
		want := slices.SortedFunc(slices.Values(points), func(a, b Point) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Value, b.Value)) })
		if SortPoints(points); !slices.Equal(points, want) {
			t.Fatalf("%d points within %d are out of order", len(points), spread)
		}
	}
}
