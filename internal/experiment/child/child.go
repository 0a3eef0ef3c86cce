// Package child runs this program's own replay or record, and opens what it left.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// exitUsage is how a command refuses its flags or its input.
const exitUsage = 2

// ErrExit starts the error of a launch that went wrong. All that it printed follows.
var ErrExit = errors.New("exit status")

// Run makes one launch of a command, such as "replay LOG", into a new folder, and keeps
// what it prints in a file beside that. A hang or a crash gives a step as well as an error.
// A benchmark gives no step.
func Run(ctx context.Context, command []string, dir string) (*traffic.Step, error) {
	output, err := os.Create(dir + ".txt")
	if err != nil {
		return nil, err
	}
	exit, err := launch.Self(ctx, slices.Insert(slices.Clone(command), 1, "-o", dir), output, output)
	if err = errors.Join(err, output.Close()); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	if exit == 0 && bench.Is(dir) {
		return nil, nil
	}
	var step *traffic.Step
	src, err := source.Open([]string{dir}, source.Options{})
	if err == nil {
		step, err = src.Load(src.Steps()[0])
	}
	if err == nil && exit == 0 {
		return step, nil
	}
	if exit == exitUsage {
		step = nil
	}
	printed, _ := os.ReadFile(output.Name())
	return step, fmt.Errorf("%w %d: %s", ErrExit, exit, bytes.TrimSpace(printed))
}
