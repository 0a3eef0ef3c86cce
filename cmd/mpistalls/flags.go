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

// A parsed is a flag whose text a function reads. Its default is what value holds.
type parsed[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func (p parsed[T]) Type() string   { return p.kind }
func (p parsed[T]) String() string { return fmt.Sprint(*p.value) }

func (p parsed[T]) Set(text string) error {
	v, err := p.parse(text)
	if err == nil {
		*p.value = v
	}
	return err
}

func choose[T ~string](text string, allowed []T) (T, error) {
	if word := T(strings.ToLower(strings.TrimSpace(text))); slices.Contains(allowed, word) {
		return word, nil
	}
	return "", fmt.Errorf("choose one of %s", strings.Join(texts(allowed), ", "))
}

func texts[T ~string](words []T) (all []string) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all
}

// addChoice adds a flag that takes one of a few words, with shell completion.
func addChoice[T ~string](cmd *cobra.Command, value *T, name, usage string, allowed ...T) {
	cmd.Flags().Var(parsed[T]{value, strings.Join(texts(allowed), "|"), func(text string) (T, error) { return choose(text, allowed) }}, name, usage)
	completeFrom(cmd, name, texts(allowed))
}

// addChoices adds one that takes any of them, with commas between or by repeating it.
func addChoices[T ~string](cmd *cobra.Command, values *[]T, name, usage string, allowed []T) {
	cmd.Flags().Func(name, usage, func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			word, err := choose(text, allowed)
			if *values = append(*values, word); err != nil {
				return err
			}
		}
		return nil
	})
	completeFrom(cmd, name, texts(allowed))
}

func completeFrom(cmd *cobra.Command, flag string, allowed []string) {
	// This fails only if the flag does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func positiveDuration(value *time.Duration) pflag.Value {
	return parsed[time.Duration]{value, "duration", func(text string) (time.Duration, error) {
		if d, err := time.ParseDuration(text); err == nil && d > 0 && d <= 24*time.Hour {
			return d, nil
		}
		return 0, errors.New("give a time with its unit, above 0 and up to 24h, such as 500us or 2ms")
	}}
}

func byteCount(value *int64) pflag.Value {
	return parsed[int64]{value, "bytes", func(text string) (int64, error) {
		if n, err := humanize.ParseBytes(text); err == nil && n <= math.MaxInt64 {
			return int64(n), nil
		}
		return 0, errors.New("give a number of bytes, such as 4096 or 16KiB")
	}}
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

// refuse fails if one of the named flags was given. The format takes its name.
func refuse(cmd *cobra.Command, format string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf(format, names[i])
	}
	return nil
}

// besides names all other flags of a command.
func besides(cmd *cobra.Command, names ...string) (others []string) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(names, f.Name) {
			others = append(others, f.Name)
		}
	})
	return others
}

// forward repeats those of the named flags that were given, for another command.
func forward(cmd *cobra.Command, names ...string) (args []string) {
	for _, name := range names {
		if f := cmd.Flags().Lookup(name); f.Changed {
			values := []string{f.Value.String()}
			if list, ok := f.Value.(pflag.SliceValue); ok {
				values = list.GetSlice()
			}
			for _, value := range values {
				args = append(args, "--"+name+"="+value)
			}
		}
	}
	return args
}

// lenientFlags returns a set that picks a few flags out of a command line.
func lenientFlags() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.ParseErrorsAllowlist.UnknownFlags = true
	set.SetOutput(io.Discard)
	return set
}
