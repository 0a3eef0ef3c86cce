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
// or until one fails. It returns the folders, and how the last job ended.
func Launch(ctx context.Context, job launch.Job, ranks, repeat int, dir string) (dirs []string, code int, err error) {
	job.Processes, job.Plain = cmp.Or(job.Processes, ranks), true
	err = errors.Join(CheckSize(ranks, job.Processes), record.CheckFree(dir))
	args := slices.Clip(job.Args)
	for err == nil && code == 0 && len(dirs) < repeat {
		own := dir
		if repeat > 1 {
			own = filepath.Join(dir, fmt.Sprintf("run-%d", len(dirs)+1))
		}
		// The last -o counts.
		job.Args, dirs = slices.Insert(args, slices.Index(append(args, "--"), "--"), "-o", own), append(dirs, own)
		code, err = job.Run(ctx)
	}
	return dirs, code, err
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
