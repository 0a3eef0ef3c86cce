package host

import (
	"slices"
	"testing"
)

func TestCoresAreSharedWithinAMachine(t *testing.T) {
	on := func(machine string, cpus ...int) Info { return Info{Machine: machine, CPUs: cpus} }
	got := Cores([]Info{on("a", 0, 1, 2), on("a", 0, 1, 2), on("a", 0, 1, 2), on("b", 0), on("b", 0, 1), on("c", 0, 1, 2)})
	if want := []float64{1, 1, 1, 0.5, 1.5, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBinding(t *testing.T) {
	if got := (Info{CPUs: []int{0, 1, 2, 3, 8, 10, 11}}).Binding(); got != "0-3,8,10-11" {
		t.Error(got)
	}
}
