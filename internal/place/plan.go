package place

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/mpistalls/mpistalls/internal/words"
)

// A Plan is a solved problem. Its JSON form is part of the user interface.
type Plan struct {
	Format int      `json:"format"`
	Ranks  int      `json:"ranks"`
	Nodes  int      `json:"nodes"`
	Hosts  []string `json:"hosts,omitempty"` // by node
	Bytes  int64    `json:"bytes"`
	Before Score    `json:"before"` // the block layout
	After  Score    `json:"after"`
	Node   []int32  `json:"node_of_rank"`
	Loads  []int64  `json:"load_of_rank"`
}

// NewPlan solves p. hosts is nil, or names each node.
func NewPlan(p Problem, hosts []string) (*Plan, error) {
	ranks := len(p.Loads)
	if p.Nodes > ranks {
		return nil, fmt.Errorf("the log has only %d ranks for %d nodes; use at most %[1]d nodes", ranks, p.Nodes)
	}
	node, err := p.Solve()
	if err != nil {
		return nil, err
	}
	return &Plan{Format: 1, Ranks: ranks, Nodes: p.Nodes, Hosts: hosts, Bytes: sum(p.Loads) / 2,
		Before: p.Score(Block(ranks, p.Nodes)), After: p.Score(node), Node: node, Loads: p.Loads}, nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// ParseHosts reads host names with commas or white space between them. A name
// that repeats, as in a scheduler's node file, counts once.
func ParseHosts(list string) ([]string, error) {
	var hosts []string
	seen := map[string]bool{}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if !hostName.MatchString(name) {
			return nil, fmt.Errorf(`%q is not a host name; give plain names, as in --hosts n1,n2 or --hosts "$(scontrol show hostnames)"`, name)
		}
		if !seen[name] {
			seen[name] = true
			hosts = append(hosts, name)
		}
	}
	return hosts, nil
}

// ByNode lists the ranks of each node.
func (p *Plan) ByNode() [][]int {
	ranks := make([][]int, p.Nodes)
	for r, n := range p.Node {
		ranks[n] = append(ranks[n], r)
	}
	return ranks
}

// host falls back on Open MPI's name for the nth node of a batch job.
func (p *Plan) host(n int32) string {
	if p.Hosts == nil {
		return fmt.Sprintf("+n%d", n)
	}
	return p.Hosts[n]
}

// Rankfile returns the plan as an Open MPI rankfile. A node's cores, which must
// not be fewer than its ranks, are shared out evenly. With 0, each rank may use
// the whole node: a rankfile must bind, and one core would choke SWIFT's threads.
func (p *Plan) Rankfile(cores int) []byte {
	slots := make([]string, p.Ranks)
	for _, ranks := range p.ByNode() {
		for i, r := range ranks {
			slots[r] = "S*" // Open MPI 4 reads * as core 0, and *:* as socket 0
			if cores > 0 {
				slots[r] = words.Range(i*cores/len(ranks), (i+1)*cores/len(ranks)-1)
			}
		}
	}
	var b bytes.Buffer
	for r, n := range p.Node {
		fmt.Fprintf(&b, "rank %d=%s slot=%s\n", r, p.host(n), slots[r])
	}
	return b.Bytes()
}

// Hostfile returns each rank's host on a line, as SLURM_HOSTFILE wants. Slurm
// needs the plan to have Hosts.
func (p *Plan) Hostfile() []byte {
	var b bytes.Buffer
	for _, n := range p.Node {
		fmt.Fprintln(&b, p.host(n))
	}
	return b.Bytes()
}
