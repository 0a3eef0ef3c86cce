package summary

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/place"
	"github.com/mpistalls/mpistalls/internal/words"
)

// The text lists the layout only while that fits a screen.
const (
	listedNodes = 16
	listedRanks = 256
)

// WritePlan prints the figures before and after, and a small layout in full.
func WritePlan(w io.Writer, p *place.Plan) error {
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
		for n, ranks := range p.ByNode() {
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

// WritePlanUsage says how to launch with whichever of the two files was written.
func WritePlanUsage(w io.Writer, p *place.Plan, rankfile, hostfile string) error {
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
