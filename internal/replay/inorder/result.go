package inorder

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/traffic"
)

// A result is a recording with these files added.
const (
	originName = "replayed.json"
	gaveUpName = "gave-up-%v.json" // by rank: a count
)

func writeOrigin(dir string, o predict.Origin) error {
	data, _ := json.MarshalIndent(o, "", " ") // It holds nothing that can fail.
	return os.WriteFile(filepath.Join(dir, originName), append(data, '\n'), 0o666)
}

func noteGaveUp(dir string, rank int, count int64) error {
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf(gaveUpName, rank)), fmt.Appendln(nil, count), 0o666)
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

// Open reads a result. Each rank's records are saved by a process of their own, so
// it gives those that are still running a moment to finish.
func Open(dir string) (*traffic.Step, error) {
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
