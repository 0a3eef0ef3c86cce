// Package record is the folder that a recorded run leaves: a manifest, and each
// rank's calls with what is known of its process. docs/recording-format.md describes it.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mpistalls/mpistalls/internal/source/manifest"
)

// Format is the version of the folder's layout and of the calls in it.
const Format = 1

const manifestName = "recording.json"

var kind = manifest.Kind{File: manifestName, Noun: "recording", Format: Format}

// A Manifest says which job a folder belongs to. The first rank on each file system writes it.
type Manifest struct {
	Format  int       `json:"format"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	Version string    `json:"version"` // of mpistalls
	Command []string  `json:"command"` // the program, and a fingerprint of its arguments
}

// Is reports whether path is a recording's folder, or the manifest in one.
func Is(path string) bool { return kind.Is(path) }

// ErrTaken says that a folder holds something else than this job's recording.
var ErrTaken = errors.New("is not empty, and a recording never overwrites anything; choose another folder with -o")

// CheckFree reports a folder that a new job may not use.
func CheckFree(dir string) error {
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(dir); len(entries) > 0 || err == nil && !info.IsDir() {
		return fmt.Errorf("%s %w", dir, ErrTaken)
	}
	return nil
}

// Claim makes dir the folder of the job, with a place for one rank. Every rank
// calls it, whether or not they share a file system.
func (m *Manifest) Claim(dir string, rank int) error {
	if CheckFree(dir) == nil {
		data, _ := json.MarshalIndent(m, "", " ") // It holds nothing that can fail.
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		if err := create(kind.Path(dir), append(data, '\n')); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	switch found, err := awaitManifest(dir); {
	case errors.Is(err, errUnwritten):
		return err
	case err != nil || found.Job != m.Job:
		return fmt.Errorf("%s %w", dir, ErrTaken)
	}
	err := create(rankPath(dir, rank), nil)
	if errors.Is(err, fs.ErrExist) { // Some launchers give no way to tell their jobs apart.
		return fmt.Errorf("%s %w", dir, ErrTaken)
	}
	return err
}

func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Once reports whether this process is the first of those that share dir to raise a topic.
// It fails if the folder can take no mark.
func Once(dir, topic string) (bool, error) {
	err := create(filepath.Join(dir, ".said-"+topic), nil)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

var errUnwritten = errors.New("is empty; the disk was probably full")

// awaitManifest gives another rank the time to fill a manifest that it has just created.
func awaitManifest(dir string) (*Manifest, error) {
	const longest = 2 * time.Second
	for end := time.Now().Add(longest); ; time.Sleep(5 * time.Millisecond) {
		if m, err := readManifest(dir); !errors.Is(err, errUnwritten) || time.Now().After(end) {
			return m, err
		}
	}
}

func readManifest(dir string) (*Manifest, error) {
	path := kind.Path(dir)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("%s %w", path, errUnwritten)
	}
	m := &Manifest{}
	if err := kind.Decode(path, data, m, &m.Format); err != nil {
		return nil, err
	}
	return m, nil
}
