package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/synth"
	"github.com/mpistalls/mpistalls/mpiuse"
)

func init() { register(newSynthCommand) }

type synthFlags struct {
	synth.Options
	size, output string
	steps        int
}

func newSynthCommand() *cobra.Command {
	var f synthFlags
	var names []string
	var list strings.Builder
	for _, p := range synth.Patterns {
		names = append(names, p.Name)
		fmt.Fprintf(&list, "  %-14s %s\n", p.Name, p.Summary)
	}
	cmd := &cobra.Command{
		Use:   "synth PATTERN",
		Short: "Write a synthetic log",
		Long: `Write a made-up log in SWIFT's format, for replay, sweep and the other commands.
The same flags and seed always give the same log. The patterns are:

` + list.String(),
		Example: `  mpistalls synth flood --messages 70000 --size 256 -o results/flood.dat.zst
  mpistalls synth halo --ranks 8 --size lognormal:6kB:1.5 --gap 25us -o results/halo.dat`,
		ValidArgs: names,
		RunE:      func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.Ranks, "ranks", 2, "number of ranks")
	flags.IntVar(&f.Messages, "messages", 1000, "messages that each sending rank sends in a step")
	flags.StringVar(&f.size, "size", "", "a `size` such as 4KiB, or choice:A:B:..., uniform:MIN:MAX, loguniform:MIN:MAX, lognormal:MEDIAN:SIGMA (default: the pattern's own)")
	flags.DurationVar(&f.Gap, "gap", time.Microsecond, "time between the posts of a rank")
	flags.Uint64Var(&f.Seed, "seed", 1, "seed of the random choices")
	flags.IntVar(&f.steps, "steps", 1, "number of steps")
	flags.StringVarP(&f.output, "output", "o", "-", "new `file` to write, compressed if it ends in .gz or .zst; - is standard output")
	return cmd
}

func (f *synthFlags) run(cmd *cobra.Command, args []string) error {
	const maxSteps = 1_000_000
	if f.steps < 1 || f.steps > maxSteps {
		return fmt.Errorf("--steps is %d; expected 1 to %d", f.steps, maxSteps)
	}
	log, err := f.pattern(cmd, args)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return log.Write(w, f.steps, nil) }
	if f.output == "-" {
		return write(cmd.OutOrStdout())
	}
	return mpiuse.WriteFile(f.output, write)
}

func (f *synthFlags) pattern(cmd *cobra.Command, args []string) (log *synth.Log, err error) {
	if len(args) != 1 {
		return nil, errors.New("name one pattern: " + strings.Join(cmd.ValidArgs, ", "))
	}
	if f.size != "" {
		if f.Size, err = synth.ParseSizes(f.size); err != nil {
			return nil, err
		}
	}
	return synth.New(args[0], f.Options)
}
