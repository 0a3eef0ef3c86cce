package inorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/wrap"
)

// Launch runs a replay's command line as a job of a recording's ranks, once for each repeat
// or until one fails. It returns the folders, and how the last job ended. If threads cannot keep
// their order, the program cannot have depended on it, and all starts again without that order.
func Launch(ctx context.Context, job launch.Job, ranks, repeat int, dir string) (dirs []string, code int, err error) {
	job.Processes, job.Plain = cmp.Or(job.Processes, ranks), true
	err = errors.Join(CheckSize(ranks, job.Processes), record.CheckFree(dir))
	args := job.Args
	for err == nil && code == 0 && len(dirs) < repeat {
		own := dir
		if repeat > 1 {
			own = filepath.Join(dir, fmt.Sprintf("run-%d", len(dirs)+1))
		}
		job.Args, dirs = withFlags(args, "-o", own), append(dirs, own) // The last -o counts.
		if code, err = job.Run(ctx); code != 0 {
			break
		}
		if o, _ := ReadOrigin(own); o.LostOrder() {
			for _, tried := range dirs {
				_, _ = openSaved(tried) // A rank that is still saving would leave its files behind.
				err = cmp.Or(err, Discard(tried))
			}
			args, dirs = withFlags(args, "--"+UnorderedFlag), nil
		}
	}
	return dirs, code, err
}

// UnorderedFlag is the replay command's name for Options.Unordered.
const UnorderedFlag = "unordered"

func withFlags(args []string, flags ...string) []string {
	return slices.Insert(slices.Clone(args), slices.Index(append(slices.Clone(args), "--"), "--"), flags...)
}

// optionsVariable carries the Options from Record to RunRecorded.
const optionsVariable = "MPISTALLS_CALLS"

// Record is one rank of the job. It records the command that w names, which must call RunRecorded.
func Record(o Options, w wrap.Options) (wrap.Outcome, error) {
	text, _ := json.Marshal(o) // It holds nothing that can fail.
	if err := os.Setenv(optionsVariable, string(text)); err != nil {
		return wrap.Outcome{}, err
	}
	w.Dir, w.Timeout, w.MaxSize, w.Explains = o.Dir, o.Timeout, math.MaxInt64, true
	return wrap.Run(w)
}

// RunRecorded is Run in the process that Record started.
func RunRecorded(failed func(error)) error {
	var o Options
	if err := json.Unmarshal([]byte(os.Getenv(optionsVariable)), &o); err != nil {
		return errors.New("only replay starts this command")
	}
	return Run(o, failed)
}
