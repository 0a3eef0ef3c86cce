package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/internal/replay/balance"
)

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

// addChoice adds such a flag, with shell completion. Its default is what value holds.
func addChoice[T ~string](cmd *cobra.Command, value *T, name, usage string, allowed ...T) {
	c := choice[T]{value: value}
	for _, a := range allowed {
		c.allowed = append(c.allowed, string(a))
	}
	cmd.Flags().Var(c, name, usage)
	completeFrom(cmd, name, c.allowed)
}

func completeFrom(cmd *cobra.Command, flag string, allowed []string) {
	// This fails only if the flag does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice[T]) Set(s string) error {
	if s = strings.ToLower(s); !slices.Contains(c.allowed, s) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(s)
	return nil
}

// A choices is a flag that takes any of a few words, with commas between or by repeating it.
type choices struct {
	values  *[]string
	allowed []string
}

// addChoices adds such a flag, with shell completion. values stays empty unless it is given.
func addChoices(cmd *cobra.Command, values *[]string, name, usage string, allowed []string) {
	cmd.Flags().Var(choices{values, allowed}, name, usage)
	completeFrom(cmd, name, allowed)
}

func (c choices) String() string { return strings.Join(*c.values, ",") }
func (c choices) Type() string   { return "strings" }

func (c choices) Set(list string) error {
	for s := range strings.SplitSeq(list, ",") {
		if err := (choice[string]{&s, c.allowed}).Set(strings.TrimSpace(s)); err != nil {
			return err
		}
		*c.values = append(*c.values, s)
	}
	return nil
}

// A positiveDuration is a flag that takes a time above 0.
type positiveDuration time.Duration

func (d *positiveDuration) String() string { return time.Duration(*d).String() }
func (d *positiveDuration) Type() string   { return "duration" }

func (d *positiveDuration) Set(s string) error {
	v, err := time.ParseDuration(s)
	if err != nil || v <= 0 || v > 24*time.Hour {
		return errors.New("give a time with its unit, above 0 and up to 24h, such as 500us or 2ms")
	}
	*d = positiveDuration(v)
	return nil
}

// A byteCount is a flag that takes a size. It is negative until it is set.
type byteCount int64

func (b *byteCount) Type() string { return "bytes" }

func (b *byteCount) String() string {
	if *b < 0 {
		return ""
	}
	return fmt.Sprint(int64(*b))
}

func (b *byteCount) Set(s string) error {
	n, err := humanize.ParseBytes(s)
	if err != nil || n > math.MaxInt64 {
		return errors.New("give a number of bytes, such as 4096 or 16KiB")
	}
	*b = byteCount(n)
	return nil
}

// pollerLimits is a flag that takes MIN:MAX:STEP.
type pollerLimits balance.Limits

func (l *pollerLimits) Type() string   { return "MIN:MAX:STEP" }
func (l *pollerLimits) String() string { return fmt.Sprintf("%d:%d:%d", l.Min, l.Max, l.Step) }

func (l *pollerLimits) Set(s string) error {
	if _, err := fmt.Sscanf(s+"\n", "%d:%d:%d\n", &l.Min, &l.Max, &l.Step); err != nil {
		return errors.New("give the fewest pollers, the most, and how many may move at once, such as 1:3:1")
	}
	return nil
}

// lenientFlags returns a set that picks a few flags out of a command line.
func lenientFlags() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.ParseErrorsAllowlist.UnknownFlags = true
	set.SetOutput(io.Discard)
	return set
}
