package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/place"
	"github.com/mpistalls/mpistalls/internal/render/summary"
	"github.com/mpistalls/mpistalls/internal/source"
)

type placeFlags struct {
	nodes, perNode, cores int
	steps                 []int
	hosts                 []string
	rankfile, hostfile    string
	json                  bool
}

func newPlaceCommand() *cobra.Command {
	var f placeFlags
	cmd := &cobra.Command{
		Use:   "place PATH... [--nodes K | --hosts A,B,...]",
		Short: "Spread ranks over nodes by their traffic",
		Long: `Place spreads the ranks of a recording or log over nodes, so that every node sends and
receives about the same number of bytes. Where it can, it keeps heavy partners together.

It compares that with the launcher's block layout, and writes the layout for mpirun
or srun. It needs no MPI.`,
		Example: `  mpistalls place my-run/ --nodes 4
  mpistalls place my-run/ --step 6 --hosts n1,n2 --max-per-node 16 --rankfile ranks.txt
  mpistalls place my-run/ --hosts "$(scontrol show hostnames)" --hostfile hosts.txt`,
		Args: needPaths,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&f.nodes, "nodes", 0, "number of nodes (default: as many as the run had, and at least 2)")
	flags.StringArrayVar(&f.hosts, "hosts", nil, "the nodes' `names`, with commas or white space between")
	flags.IntVar(&f.perNode, "max-per-node", 0, "the most ranks on one node (default: no limit)")
	flags.IntSliceVar(&f.steps, "step", nil, "the `steps` whose traffic counts (default: all)")
	flags.StringVar(&f.rankfile, "rankfile", "", "write an Open MPI rankfile to `file`")
	flags.IntVar(&f.cores, "cores-per-node", 0, "share these out among a node's ranks in the rankfile (default: each may use all)")
	flags.StringVar(&f.hostfile, "hostfile", "", "write each rank's host to `file`, for SLURM_HOSTFILE")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *placeFlags) run(cmd *cobra.Command, paths []string) error {
	hosts, err := f.check(cmd.Flags().Changed("nodes") || cmd.Flags().Changed("hosts"))
	if err != nil {
		return err
	}
	src, err := source.Open(paths, source.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return err
	}
	printNotes(cmd, src.Notes())
	ranks, volumes, err := src.Volumes(f.steps)
	if err != nil {
		return err
	}
	problem, err := place.NewProblem(ranks, volumes)
	if err != nil {
		return err
	}
	if f.nodes == 0 {
		used := slices.Compact(slices.Sorted(slices.Values(src.Hosts(slices.Max(src.Steps())))))
		f.nodes = max(2, len(used))
		cmd.PrintErrf("Placing on %d nodes; --nodes or --hosts picks others.\n", f.nodes)
	}
	problem.Nodes, problem.Cap = f.nodes, f.perNode
	plan, err := place.NewPlan(problem, hosts)
	if err != nil {
		return err
	}
	if err := errors.Join(writeLayout(f.rankfile, plan.Rankfile(f.cores)), writeLayout(f.hostfile, plan.Hostfile())); err != nil {
		return err
	}
	if f.json {
		return writeJSON(cmd.OutOrStdout(), plan)
	}
	return errors.Join(summary.WritePlan(cmd.OutOrStdout(), plan), summary.WritePlanUsage(cmd.OutOrStdout(), plan, f.rankfile, f.hostfile))
}

// check settles the nodes and their cap before the log is read, and returns the hosts.
// Unless they were given, the nodes stay 0.
func (f *placeFlags) check(given bool) ([]string, error) {
	hosts, err := place.ParseHosts(strings.Join(f.hosts, ","))
	if f.nodes == 0 {
		f.nodes = len(hosts)
	}
	if f.cores > 0 && (f.perNode == 0 || f.perNode > f.cores) {
		f.perNode = f.cores
	}
	switch {
	case err != nil:
		return nil, err
	case f.nodes < 0 || f.nodes == 0 && given:
		return nil, errors.New("say where the ranks go, with --nodes 4 or --hosts n1,n2")
	case f.perNode < 0 || f.cores < 0:
		return nil, errors.New("--max-per-node and --cores-per-node must be at least 1")
	case hosts != nil && f.nodes != len(hosts):
		return nil, fmt.Errorf("--nodes is %d, but --hosts names %d; give only --hosts", f.nodes, len(hosts))
	case hosts == nil && f.hostfile != "":
		return nil, errors.New(`--hostfile needs the nodes' names; add --hosts "$(scontrol show hostnames)"`)
	}
	return hosts, nil
}

// writeLayout never replaces a file, but is content with one that is the same.
func writeLayout(path string, layout []byte) error {
	if path == "" {
		return nil
	}
	return outfile.Renew(path, nil, func(w io.Writer) error {
		_, err := w.Write(layout)
		return err
	})
}
