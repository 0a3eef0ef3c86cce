package place

import (
	"errors"

	"github.com/mpistalls/mpistalls/traffic"
)

// NewProblem returns a problem that lacks only its nodes. A rank's load is the
// bytes that it sends and receives.
func NewProblem(ranks int, volumes []traffic.Volume) (Problem, error) {
	if len(volumes) == 0 {
		return Problem{}, errors.New("there are no messages to place ranks by; choose a busier step")
	}
	p := Problem{Loads: make([]int64, ranks), Links: make([]Link, 0, len(volumes))}
	for _, v := range volumes {
		p.Loads[v.Src] += v.Bytes
		p.Loads[v.Dst] += v.Bytes
		p.Links = append(p.Links, Link{v.Src, v.Dst, v.Bytes})
	}
	return p, nil
}
