package inorder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/traffic"
)

// A result is a recording with these files added.
const (
	originName     = record.ReplayedName
	predictionName = "prediction.json"
	gaveUpName     = "gave-up-%v.json" // by rank: a count
)

func save(dir, name string, value any) error {
	data, _ := json.MarshalIndent(value, "", " ") // It holds nothing that can fail.
	return os.WriteFile(filepath.Join(dir, name), append(data, '\n'), 0o666)
}

// ReadOrigin tells what a result is a replay of. The error is fs.ErrNotExist if the replay never began.
func ReadOrigin(dir string) (o predict.Origin, err error) {
	read := func(name string, into any) error {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil && json.Unmarshal(data, into) != nil {
			return fmt.Errorf("%s is damaged; copy the result again", filepath.Join(dir, name))
		}
		return err
	}
	err = read(originName, &o)
	names, _ := fs.Glob(os.DirFS(dir), fmt.Sprintf(gaveUpName, "*"))
	for i := 0; i < len(names) && err == nil; i++ {
		var count int64
		err = read(names[i], &count)
		o.GaveUp += count
	}
	return o, err
}

// Results are those of one or more replays of the same recording.
type Results struct {
	predict.Origin
	Last  *traffic.Step
	spans []traffic.Time
}

// ErrNotBegun says that a job left no result on this host.
var ErrNotBegun = errors.New("the replay did not begin")

// Open reads results.
func Open(dirs ...string) (*Results, error) {
	r := &Results{}
	for _, dir := range dirs {
		step, unread := openSaved(dir)
		origin, err := ReadOrigin(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, ErrNotBegun
		} else if err = cmp.Or(unread, err); err != nil {
			return nil, err
		}
		origin.GaveUp += r.GaveUp
		r.Origin, r.Last, r.spans = origin, step, append(r.spans, predict.Span(step.Program))
	}
	return r, nil
}

// openSaved gives the ranks a moment to finish, since each saves its own records.
func openSaved(dir string) (*traffic.Step, error) {
	const longest = 10 * time.Second
	unfinished := func(r traffic.Rank) bool {
		return r.Ending.State == traffic.Running || r.Ending.State == traffic.Missing
	}
	for end := time.Now().Add(longest); ; time.Sleep(20 * time.Millisecond) {
		if s, err := record.Open(dir); err != nil || !slices.ContainsFunc(s.Program.Ranks, unfinished) || time.Now().After(end) {
			return s, err
		}
	}
}

// Discard removes the folder of a replay that was refused. It holds only the replay's own set-up.
func Discard(dir string) error {
	if !record.Is(dir) {
		return nil
	}
	return os.RemoveAll(dir)
}

// Predict takes the analysis of the last result, and saves the prediction in dir if there is one.
func (r *Results) Predict(dir string, last *analysis.Report) (predict.Prediction, error) {
	p := predict.Predict(r.Origin, r.spans, last.Findings)
	if p.Library, p.Failed = r.Last.Program.Setup.MPI.Version, last.Failed() || !last.Complete; p.Failed || p.Hung || p.GaveUp > 0 {
		return p, nil
	}
	return p, save(dir, predictionName, p)
}
