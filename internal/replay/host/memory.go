package host

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// A Claim is the memory that a process is about to take.
type Claim struct {
	Where Info
	Need  int64
}

// CheckMemory refuses claims that together need more than a machine or a cgroup has.
func CheckMemory(claims []Claim, advice string) error {
	needs := map[[2]string]float64{}
	for _, c := range claims {
		for _, pool := range c.Where.Memory {
			needs[[2]string{c.Where.Machine, pool.Name}] += float64(c.Need)
		}
	}
	for _, c := range claims {
		for _, pool := range c.Where.Memory {
			if total := needs[[2]string{c.Where.Machine, pool.Name}]; total > float64(pool.Available) {
				return fmt.Errorf("the ranks on %s need %s of memory, but %s leaves %s; %s", c.Where.Name,
					humanize.IBytes(uint64(min(total, 1<<63))), pool.Name, humanize.IBytes(uint64(pool.Available)), advice)
			}
		}
	}
	return nil
}
