package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/launch"
)

// gates holds --fail-if and --junit. Both are checked as the flags are parsed,
// so a mistake in one costs no run.
type gates struct {
	gate.Tally
	cmd        *cobra.Command
	vocabulary gate.Vocabulary
}

func addGateFlags(cmd *cobra.Command) *gates {
	g := &gates{cmd: cmd}
	cmd.Flags().Func("fail-if", "exit 1 if `EXPR` holds, such as 'stalls.max>5ms' or 'hang' (repeatable)", func(text string) error {
		limit, err := g.vocabulary.Parse(text)
		g.Limits = append(g.Limits, limit)
		return err
	})
	cmd.Flags().Func("junit", "write each --fail-if as a test case to this JUnit XML `FILE`", func(path string) error {
		g.JUnit = gate.JUnitFile(path)
		return g.JUnit.Check()
	})
	return g
}

// finish prints the limits that were crossed, and returns the command's error.
func (g *gates) finish() error {
	const printed = 10
	crossed, unchecked, err := g.Finish()
	for _, o := range crossed[:min(len(crossed), printed)] {
		g.cmd.PrintErrf("mpistalls: %s crossed --fail-if '%s': %s\n", o.Subject(), o.Name, o.Detail)
	}
	if len(crossed) > printed {
		g.cmd.PrintErrf("mpistalls: and %d more; --junit lists them all\n", len(crossed)-printed)
	}
	if err != nil || len(crossed) == 0 {
		return cmp.Or(err, unchecked)
	}
	return exitError{exitLimit, unchecked}
}

// guardJUnit finds --junit by itself, since a mistake in another flag ends the parsing.
func guardJUnit(root *cobra.Command, args []string) (finish func(error)) {
	set := lenientFlags()
	path, help := set.String("junit", "", ""), set.BoolP("help", "h", false, "")
	_ = set.Parse(args)
	cmd, _, _ := root.Find(args)
	if place, _ := launch.Current(); *path == "" || *help || cmd.Flags().Lookup("junit") == nil || place.Rank > 0 {
		return func(error) {}
	}
	return gate.JUnitFile(*path).Guard()
}
