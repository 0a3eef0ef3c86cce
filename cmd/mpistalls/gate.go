package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/outfile"
)

// gates holds --fail-if and --junit. Both are checked as the flags are parsed,
// so a mistake in one costs no run.
type gates struct {
	cmd *cobra.Command
	limitsFlag
	junit    junitFlag
	outcomes []gate.Outcome
	unread   error // of the first step that could not be read
}

func addGateFlags(cmd *cobra.Command) *gates {
	g := &gates{cmd: cmd}
	cmd.Flags().Var(&g.limitsFlag, "fail-if", "exit 1 if `EXPR` holds, such as 'stalls.max>5ms' or 'hang' (repeatable)")
	cmd.Flags().Var(&g.junit, "junit", "write each --fail-if as a test case to this JUnit XML `FILE`")
	return g
}

// checkReplay is all that a replay needs after printing its summary: it returns
// the command's error, which is exit 3 if the replay failed.
func (g *gates) checkReplay(r *analysis.Report) error {
	g.check(r)
	if !r.Failed() {
		return g.finish()
	}
	f := r.Findings[0]
	g.outcomes = append(g.outcomes, gate.Outcome{Step: r.Step, Name: "the replay finishes", Verdict: r.Verdict,
		Err: fmt.Errorf("%s on rank %d", f.Cause, f.Rank)})
	return exitError{exitFailed, g.writeJUnit()}
}

// check holds one step against every limit.
func (g *gates) check(r *analysis.Report) {
	g.checkEach(gate.Outcome{Step: r.Step, Verdict: r.Verdict}, func(limit *gate.Expr) (bool, string, error) { return limit.Eval(r) })
}

// checkEach adds an outcome of one subject for each limit.
func (g *gates) checkEach(o gate.Outcome, eval func(*gate.Expr) (bool, string, error)) {
	for _, limit := range g.limits {
		o.Name = limit.String()
		o.Crossed, o.Detail, o.Err = eval(limit)
		g.outcomes = append(g.outcomes, o)
	}
	if len(g.limits) == 0 && g.junit != "" {
		o.Name, o.Detail = "no limit set", o.Verdict
		g.outcomes = append(g.outcomes, o)
	}
}

// unreadable records a step that could not be checked.
func (g *gates) unreadable(step int, err error) {
	g.unread = cmp.Or(g.unread, err)
	g.outcomes = append(g.outcomes, gate.Outcome{Step: step, Name: "the step can be read", Err: err})
}

// finish writes the JUnit file, prints the limits that were crossed and returns
// the command's error.
func (g *gates) finish() error {
	const printed = 10
	var unchecked error
	crossed := 0
	for _, o := range g.outcomes {
		if o.Err != nil && unchecked == nil {
			unchecked = fmt.Errorf("%s: %w", o.Subject(), o.Err)
		}
		if o.Crossed {
			if crossed++; crossed <= printed {
				fmt.Fprintf(g.cmd.ErrOrStderr(), "mpistalls: %s crossed --fail-if '%s': %s\n", o.Subject(), o.Name, o.Detail)
			}
		}
	}
	if crossed > printed {
		fmt.Fprintf(g.cmd.ErrOrStderr(), "mpistalls: and %d more; --junit lists them all\n", crossed-printed)
	}
	if err := errors.Join(g.unread, g.writeJUnit()); err != nil || crossed == 0 {
		return cmp.Or(err, unchecked)
	}
	return exitError{exitLimit, unchecked}
}

func (g *gates) writeJUnit() error {
	if g.junit == "" {
		return nil
	}
	return gate.JUnitFile(g.junit).Write(g.outcomes)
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

type limitsFlag struct {
	vocabulary gate.Vocabulary
	limits     []*gate.Expr
}

func (l *limitsFlag) Type() string { return "EXPR" }

func (l *limitsFlag) String() string {
	var texts []string
	for _, e := range l.limits {
		texts = append(texts, e.String())
	}
	return strings.Join(texts, " || ")
}

func (l *limitsFlag) Set(text string) error {
	e, err := l.vocabulary.Parse(text)
	if err == nil {
		l.limits = append(l.limits, e)
	}
	return err
}

type junitFlag string

func (j *junitFlag) Type() string   { return "FILE" }
func (j *junitFlag) String() string { return string(*j) }

// Set accepts a new file, an empty one, or one that an earlier run wrote.
func (j *junitFlag) Set(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() || outfile.Check(path, outfile.StartsWith(gate.JUnitPrefix)) != nil {
		return errors.New("it exists and is not a JUnit file from mpistalls; give another name")
	}
	*j = junitFlag(path)
	return nil
}
