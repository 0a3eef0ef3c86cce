package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/result"
)

// A Replay makes one launch into dir. A hang or a crash is the launch's Failure.
// So is a refusal to start, which also returns all that was printed. An error ends
// the sweep.
type Replay func(ctx context.Context, args []string, dir string) (l compare.Launch, refusal string, err error)

// exitUsage is how replay refuses its flags or its input.
const exitUsage = 2

// Self returns the Replay that runs this binary, and keeps what it prints in a
// file beside the result. It ends a launch that takes longer than limit.
func Self(limit time.Duration, o analysis.Options) Replay {
	return func(ctx context.Context, args []string, dir string) (compare.Launch, string, error) {
		output, err := os.Create(dir + ".txt")
		if err != nil {
			return compare.Launch{}, "", err
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		exit, err := launch.Self(ctx, slices.Concat([]string{"replay", "--quiet", "-o", dir}, args), output, output)
		overran := ctx.Err() != nil && (err != nil || exit != 0)
		if overran {
			err = nil
		}
		if err := errors.Join(err, output.Close()); err != nil {
			return compare.Launch{}, "", err
		}

		l := compare.Launch{Path: dir}
		if result.Is(dir) {
			if l, err = compare.ReadLaunch(dir, o); err != nil {
				l = compare.Launch{Path: dir, Failure: err.Error()}
			}
		}
		printed, _ := os.ReadFile(output.Name())
		why := fmt.Sprintf("%s; its output is in %s", complaint(string(printed), exit), output.Name())
		switch {
		case overran:
			l.Failure = fmt.Sprintf("still running after --limit %v", limit)
		case exit == exitUsage:
			l.Failure = why
			return l, cmp.Or(strings.TrimSpace(string(printed)), why), nil
		case exit != 0 || len(l.Passes) == 0:
			l.Failure = cmp.Or(l.Failure, why)
		}
		return l, "", nil
	}
}

// complaint finds replay's own error among what the launcher and MPI printed, and
// drops its advice, which is for someone who ran replay.
func complaint(printed string, exit int) string {
	for line := range strings.Lines(printed) {
		if text, ok := strings.CutPrefix(line, "mpistalls: "); ok {
			text, _, _ = strings.Cut(text, "; see ")
			return strings.TrimSpace(text)
		}
	}
	return fmt.Sprintf("exit status %d", exit)
}

// launcherPath returns the program that a value of --launcher stands for.
func launcherPath(name string) string {
	if l, err := launch.Find(name); err == nil && name != "" {
		return l.Path
	}
	return "mpirun"
}
