package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/synth"
)

type synthFlags struct {
	synth.Options
	in                 *input
	like, size, output string
	steps              int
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
		Use:   "synth {PATTERN | --like LOG}",
		Short: "Write a synthetic log",
		Long: `Write a made-up log in SWIFT's format, for replay, sweep and the other commands.
The same flags and seed always give the same log. The patterns are:

` + list.String() + `
With --like, the log keeps a real step's sizes, subtypes, bursts and peer counts
at another number of ranks or messages. Both default to the step's own.`,
		Example: `  mpistalls synth flood --messages 70000 --size 256 -o results/flood.dat.zst
  mpistalls synth halo --ranks 8 --size lognormal:6kB:1.5 --gap 25us -o results/halo.dat
  mpistalls synth --like my-run/ --step 14 --ranks 1024 --messages 58000 -o results/big.dat.zst`,
		ValidArgs: names,
		RunE:      f.run,
	}
	f.in = addInputFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.like, "like", "", "copy the traffic of a step of this `LOG`, instead of a pattern")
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
	build := f.pattern
	if cmd.Flags().Changed("like") {
		build = f.copyStep
	}
	log, err := build(cmd, args)
	if err != nil {
		return err
	}
	advance := newProgress(cmd.ErrOrStderr(), "writing", log.Ranks()*f.steps).advance
	if f.output == "-" {
		advance = nil // the log may be going to the same terminal
	}
	return writeOutput(cmd, f.output, nil, func(w io.Writer) error { return log.Write(w, f.steps, advance) })
}

// copyStep takes args as more logs, since a shell expands --like *.dat so.
func (f *synthFlags) copyStep(cmd *cobra.Command, args []string) (*synth.Log, error) {
	if err := refuse(cmd, "--%s does not go with --like, which keeps the step's own; leave it out", "size", "gap"); err != nil {
		return nil, err
	}
	if len(args) > 0 && slices.Contains(cmd.ValidArgs, args[0]) {
		return nil, errors.New("give a pattern or --like, not both")
	}
	src, step, err := f.in.openStep(append([]string{f.like}, args...))
	if err != nil {
		return nil, err
	}
	s, err := src.Load(step)
	if err != nil {
		return nil, err
	}
	if s.Program != nil && f.in.chosen() != nil {
		return nil, errors.New("a recording's traffic is taken whole; leave --step out")
	}
	printNotes(cmd, prose.Notes(s))
	if !cmd.Flags().Changed("ranks") {
		f.Ranks = 0
	}
	if !cmd.Flags().Changed("messages") {
		f.Messages = 0
	}
	return synth.Like(s, f.Options)
}

func (f *synthFlags) pattern(cmd *cobra.Command, args []string) (log *synth.Log, err error) {
	if len(args) != 1 {
		return nil, errors.New("give --like LOG or one pattern: " + strings.Join(cmd.ValidArgs, ", "))
	}
	if err := refuse(cmd, "--%s goes only with --like; leave it out", "step", "tick-rate", "swift-output"); err != nil {
		return nil, err
	}
	if f.size != "" {
		if f.Size, err = synth.ParseSizes(f.size); err != nil {
			return nil, err
		}
	}
	return synth.New(args[0], f.Options)
}
