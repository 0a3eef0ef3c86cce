//go:build linux && cgo

package control

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/traffic"
)

func TestABusyMachineCannotInflateTheIdlePath(t *testing.T) {
	const slice = 4_000_000
	samples := map[int64][]traffic.Time{
		8:   {slice, 400, 450},
		32:  {slice, slice, slice},
		128: {500, slice, 600},
		512: {slice, slice, slice},
	}
	got := curve([]int64{8, 32, 128, 512}, func(size int64) traffic.Time {
		next := samples[size][0]
		samples[size] = samples[size][1:]
		return next
	})
	want := traffic.Curve{{Size: 8, Time: 400}, {Size: 32, Time: 500}, {Size: 128, Time: 500}, {Size: 512, Time: 10_000}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
