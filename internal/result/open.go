package result

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

// A replay is an open result.
type replay struct {
	*Manifest
	owners    []int             // the process of each rank
	traces    []*tracefile.File // by process; nil where missing
	silent    []int             // from the Failure
	seenDying []int
	gaveUp    bool // there is a Failure

	// ends says where each request of each process lies among the messages.
	messages int32
	ends     [][]end
	// passes lists the stored passes as a Step numbers them: the timed ones, then the warm-ups.
	passes []int
	timed  int
	// loaded lets a view have the pass that the analysis has just left, without keeping it alive.
	loaded sync.Map // of weak.Pointer[traffic.Pass], by number
}

// An end is twice its message's number, and one more for a send.
type end uint32

func endOf(message int32, send bool) end {
	if send {
		return end(message)<<1 | 1
	}
	return end(message) << 1
}

func (e end) message() int32 { return int32(e >> 1) }
func (e end) send() bool     { return e&1 == 1 }

// Open reads a result. Several folders are the parts of one launch, as hosts
// without a shared file system leave them when a replay dies.
func Open(dirs ...string) (*traffic.Step, error) {
	r, err := open(dirs)
	if err != nil {
		return nil, err
	}
	step := &traffic.Step{
		Number: r.Step, Ranks: r.Ranks, Unit: traffic.Nanoseconds, Subtypes: r.Subtypes, Synthetic: r.Synthetic,
		ClockError: traffic.Time(r.Clocks.Error()), Notes: r.Notes, Doubts: r.doubts(),
		Passes: r.timed, Warmups: len(r.passes) - r.timed, Pass: r.pass, Original: r.original,
		Replay: &traffic.Replay{Setup: r.Setup, Idle: r.Idle, Processes: r.endings(), Corruptions: r.corruptions()},
	}
	for rank, process := range r.owners {
		step.Hosts = append(step.Hosts, r.Setup.Processes[process].Host)
		if r.traces[process] == nil {
			step.Silent = append(step.Silent, rank)
		}
	}
	return step, nil
}

func open(dirs []string) (*replay, error) {
	r := &replay{}
	for _, dir := range dirs {
		if err := r.add(kind.Folder(dir)); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(r.traces, func(f *tracefile.File) bool { return f != nil }) {
		return nil, fmt.Errorf("%q holds no process-N.rec file; give the whole result folder", dirs)
	}
	if err := r.pair(); err != nil {
		return nil, fmt.Errorf("the records in %q are damaged: %w; copy the result again", dirs, err)
	}
	r.choosePasses()
	return r, nil
}

func (r *replay) add(dir string) error {
	m, err := ReadManifest(dir)
	switch {
	case err != nil:
		return err
	case r.Manifest == nil:
		r.Manifest, r.traces = m, make([]*tracefile.File, len(m.Setup.Processes))
		r.owners, _ = m.placement()
	case m.Setup.Launch != r.Setup.Launch || len(m.Setup.Processes) != len(r.traces):
		return fmt.Errorf("%s is from another launch; analyze one result at a time, or use 'mpistalls compare'", dir)
	case len(m.Clocks) > len(r.Clocks):
		r.Clocks = m.Clocks
	}
	r.seenDying = append(r.seenDying, firstToDie(dir)...)
	if f, ok := readFailure(dir); ok && r.gaveUp {
		r.silent = slices.DeleteFunc(r.silent, func(p int) bool { return !slices.Contains(f.Silent, p) })
	} else if ok {
		r.silent, r.gaveUp = f.Silent, true
	}
	for process, have := range r.traces {
		if have != nil {
			continue
		}
		path := filepath.Join(dir, tracefile.Name(process))
		f, err := tracefile.Open(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case tracefile.Text(f.Launch[:]) != r.Setup.Launch || f.Process != int64(process):
			return fmt.Errorf("%s is from another launch or process; remove it", path)
		default:
			r.traces[process] = f
		}
	}
	return nil
}

// choosePasses picks the timed passes, or the last warm-up if the replay got no
// further. If no pass began, there is one in which nothing happened.
func (r *replay) choosePasses() {
	var longest []tracefile.PassHeader
	for _, f := range r.traces {
		if f != nil && len(f.Summaries) > len(longest) {
			longest = f.Summaries
		}
	}
	for i, h := range longest {
		if h.Warmup == 0 {
			r.passes = append(r.passes, i)
		}
	}
	if len(r.passes) == 0 {
		r.passes = []int{max(0, len(longest)-1)}
	}
	r.timed = len(r.passes)
	for i := range r.passes[0] {
		r.passes = append(r.passes, i)
	}
}

func (r *replay) doubts() (doubts []any) {
	if ppm, plusMinus := r.Clocks.Drift(); r.Clocks.Error() != 0 {
		doubts = append(doubts, traffic.ClocksDrifted{PPM: ppm, PlusMinus: plusMinus, Unknown: len(r.Clocks) == 1})
	}
	dropped := func(h tracefile.PassHeader) bool { return h.Counters[tracefile.EventsDropped] > 0 }
	if slices.ContainsFunc(r.traces, func(f *tracefile.File) bool { return f != nil && slices.ContainsFunc(f.Summaries, dropped) }) {
		doubts = append(doubts, traffic.EventsDropped{})
	}
	return doubts
}
