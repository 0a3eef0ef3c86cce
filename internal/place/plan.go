package place

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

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

// byNode lists the ranks of each node.
func (p *Plan) byNode() [][]int {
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
	for _, ranks := range p.byNode() {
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

// The text lists the layout only while that fits a screen.
const (
	listedNodes = 16
	listedRanks = 256
)

// WriteText prints the figures before and after, and a small layout in full.
func (p *Plan) WriteText(w io.Writer) error {
	size := func(n int64) string { return humanize.Bytes(uint64(n)) }
	t := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(t, "%d ranks that exchange %s, on %s.\n\n", p.Ranks, size(p.Bytes), words.Count(p.Nodes, "node"))
	a, b := p.Before, p.After
	fmt.Fprintln(t, "\tbefore (block)\tafter")
	fmt.Fprintf(t, "imbalance (largest/mean)\t%.3f\t%.3f\n", a.Imbalance, b.Imbalance)
	fmt.Fprintf(t, "largest load\t%s\t%s\n", size(a.Largest), size(b.Largest))
	fmt.Fprintf(t, "bytes between nodes\t%s\t%s\n", size(a.Between), size(b.Between))
	fmt.Fprintf(t, "ranks per node\t%s\t%s\n\n", words.Range(a.MinRanks, a.MaxRanks), words.Range(b.MinRanks, b.MaxRanks))
	if p.Nodes <= listedNodes && p.Ranks <= listedRanks {
		for n, ranks := range p.byNode() {
			name := fmt.Sprint("node ", n)
			if p.Hosts != nil {
				name = p.Hosts[n]
			}
			fmt.Fprintf(t, "%s\t%s\n", name, strings.Trim(fmt.Sprint(ranks), "[]"))
		}
		fmt.Fprintln(t)
	}
	if a == b {
		fmt.Fprintln(t, "Nothing better than the block layout was found; keep the launcher's default.")
	}
	if b.Between > a.Between {
		fmt.Fprintln(t, "The load is more even, but more bytes cross the network; time both layouts before you switch.")
	}
	if b.MaxRanks > a.MaxRanks {
		fmt.Fprintf(t, "One node takes %d ranks. If each rank needs its own cores, add --max-per-node %d.\n", b.MaxRanks, a.MaxRanks)
	}
	return t.Flush()
}

// WriteUsage says how to launch with whichever of the two files was written.
func (p *Plan) WriteUsage(w io.Writer, rankfile, hostfile string) error {
	var b bytes.Buffer
	if rankfile != "" {
		where := ""
		if p.Hosts == nil {
			where = ", inside a batch job"
		}
		fmt.Fprintf(&b, "With Open MPI 4%s: mpirun -np %d --rankfile %s ...\n", where, p.Ranks, shellquote.Join(rankfile))
		// Open MPI 5 refuses ranks that share cores unless it is told to allow them.
		fmt.Fprintf(&b, "With Open MPI 5%s: mpirun -np %d --map-by %s --bind-to core:overload-allowed ...\n", where, p.Ranks, shellquote.Join("rankfile:file="+rankfile))
	}
	if hostfile != "" {
		fmt.Fprintf(&b, "With Slurm: SLURM_HOSTFILE=%s srun -n %d --distribution=arbitrary ...\n", shellquote.Join(hostfile), p.Ranks)
	}
	_, err := b.WriteTo(w)
	return err
}
