// Package host asks the operating system about cores, memory and clocks.
package host

import (
	"strings"

	"github.com/mpistalls/mpistalls/internal/words"
)

// Info describes where a process runs.
type Info struct {
	Name string
	// Machine is the same for processes that share cores and memory, and Clock
	// for those that also read the same monotonic clock.
	Machine, Clock string
	CPUs           []int // those that the process may use
	Online         int   // all of the machine's
	Memory         []Pool
}

// A Pool is memory that processes draw on together: a machine's or a cgroup's.
type Pool struct {
	Name      string
	Available int64
}

// Cores returns each process's share of the CPUs that it may use. A CPU that
// several processes of one machine may use counts as a fraction for each.
func Cores(all []Info) []float64 {
	type cpu struct {
		machine string
		number  int
	}
	users := map[cpu]float64{}
	for _, p := range all {
		for _, n := range p.CPUs {
			users[cpu{p.Machine, n}]++
		}
	}
	shares := make([]float64, len(all))
	for i, p := range all {
		for _, n := range p.CPUs {
			shares[i] += 1 / users[cpu{p.Machine, n}]
		}
		shares[i] = float64(int(shares[i]*1000+0.5)) / 1000
	}
	return shares
}

// Binding writes the CPUs as ranges, such as "0-3,8".
func (i Info) Binding() string { return strings.Join(words.Runs(i.CPUs), ",") }
