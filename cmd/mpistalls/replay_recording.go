package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/wrap"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/summary"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
	"github.com/mpistalls/mpistalls/internal/source"
)

// Each rank of a replay in call order records this program's callsCommand.
const callsCommand = "replay-calls"

// inOrderFlags are those that a replay in call order understands. The others shape the injector and its pollers.
var inOrderFlags = []string{"pace", "speed", "step", "from", "to", "warmup", "repeat", "timeout", "without", inorder.UnorderedFlag, "threshold",
	"launcher", "launcher-arg", "env", "processes", "output", "mpi-lib", "quiet", "fail-if", "junit"}

// inOrder reports whether the command replays a recording's calls in order.
func (r *replayer) inOrder(paths []string) (inOrder bool, err error) {
	if len(paths) > 0 && record.Is(paths[0]) && (r.options.Pace == inject.Causal || !r.cmd.Flags().Changed("pace") && !r.options.Fold) {
		return true, refuse(r.cmd, "--%s does not apply to a recording's calls in order; add --pace log to replay only its messages", besides(r.cmd, inOrderFlags...)...)
	}
	return false, refuse(r.cmd, "--%s needs a recording, replayed at --pace causal", "without", inorder.UnorderedFlag)
}

// openLog opens what the injector is to replay.
func (r *replayer) openLog(paths []string) (*source.Source, int, error) {
	if !record.Is(paths[0]) {
		return r.in.openStep(paths)
	}
	recording, err := record.Open(paths...)
	if err != nil {
		return nil, 0, err
	}
	step, pass, err := inorder.MessagesOnly(recording, r.in.chosen())
	if err != nil {
		return nil, 0, err
	}
	log, err := swiftout.Reopen(step, pass)
	return log, step.Number, err
}

func (r *replayer) runInOrder(paths []string) error {
	recording, err := record.Open(paths...)
	if err != nil {
		return err
	}
	if _, err := inorder.Whole(recording.Program); err != nil {
		return err
	}
	place, launched := launch.Current()
	if !launched {
		return r.launchInOrder(recording.Ranks)
	}
	own := os.Getenv(launchedVariable) != ""
	if r.options.Repeat > 1 && !own {
		return errors.New("a recording is replayed once in a launch; for --repeat, run mpistalls outside the launcher")
	}
	if !r.cmd.Flags().Changed("output") {
		r.options.Dir = filepath.Join("results", "replay-"+launch.JobID()[:8])
	}
	if err := cmp.Or(r.launcher.adopt(r.cmd), inorder.CheckSize(recording.Ranks, cmp.Or(place.Size, recording.Ranks))); err != nil {
		return err
	}
	outcome, err := r.recordCalls(paths, recording.Program.Setup.Launch)
	if err != nil {
		return err
	}
	if !own && place.Rank == 0 {
		if err = r.predict(outcome.Status.ExitStatus(), r.options.Dir); !outcome.Hung && outcome.Status == 0 {
			return err
		}
		explain(err, r.cmd.ErrOrStderr())
	}
	os.Exit(exitAs(outcome)) // An error would wait for rank 0 to speak.
	return nil
}

func (r *replayer) recordCalls(paths []string, name string) (wrap.Outcome, error) {
	o := inorder.Options{Recording: paths, Dir: r.options.Dir, Speed: r.options.Speed, Threshold: r.in.threshold, Timeout: r.options.Timeout,
		Libraries: libraries(r.library), Without: r.without, Unordered: r.unordered,
		Selection: inorder.Selection{Step: r.in.chosen(), From: r.options.From, To: r.options.To}}
	if r.cmd.Flags().Changed("warmup") || r.in.step > 0 || o.From > 0 { // The program itself began cold.
		o.Warmup = r.options.Warmup
	}
	self, err := os.Executable()
	if err != nil {
		return wrap.Outcome{}, err
	}
	return inorder.Record(o, wrap.Options{Version: version(), Stderr: r.cmd.ErrOrStderr(),
		Command: []string{self, callsCommand, fmt.Sprint(name, r.in.chosen() != nil, r.in.step, o.From, o.To)}, Keeper: []string{callsCommand, keeperCommand}})
}

func newCallsCommand() *cobra.Command {
	return &cobra.Command{Use: callsCommand, Hidden: true, RunE: func(cmd *cobra.Command, args []string) error {
		if slices.Equal(args, []string{keeperCommand}) { // The replay reports a hang itself.
			return wrap.Keep(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr(), func(string) {})
		}
		return inorder.RunRecorded(func(err error) {
			explain(err, cmd.ErrOrStderr())
			os.Exit(exitFailed)
		})
	}}
}

// launchInOrder runs this same command line as an MPI job, once for each repeat.
func (r *replayer) launchInOrder(ranks int) error {
	job, err := r.launcher.job(r.cmd, r.options.Dir)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(r.cmd)
	defer stop()
	dirs, code, err := inorder.Launch(ctx, job, ranks, r.options.Repeat, r.options.Dir)
	if err != nil {
		return err
	}
	return r.predict(code, dirs...)
}

// predict sets the results beside their recording, and analyses the last. code is how its job ended.
func (r *replayer) predict(code int, dirs ...string) error {
	results, err := inorder.Open(dirs...)
	switch {
	case errors.Is(err, inorder.ErrNotBegun) && code == exitUsage: // Rank 0 has said what was wrong.
		return exitError{code, inorder.Discard(dirs[len(dirs)-1])}
	case errors.Is(err, inorder.ErrNotBegun):
		return fmt.Errorf("the job ended with status %d and left no result on this host; see its message above", code)
	case err != nil:
		return err
	}
	report, err := prose.Analyze(results.Last, r.in.stallOptions())
	if err != nil {
		return err
	}
	prediction, err := results.Predict(r.options.Dir, report)
	if !r.quiet || prediction.Failed {
		err = errors.Join(err, summary.WritePrediction(r.cmd.OutOrStdout(), prediction))
	}
	if err = cmp.Or(err, r.present(dirs[len(dirs)-1], results.Last, report, prediction.Failed)); prediction.Failed && !report.Failed() {
		return exitError{code: exitFailed}
	}
	return err
}
