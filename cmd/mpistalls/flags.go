package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/balance"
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
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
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
