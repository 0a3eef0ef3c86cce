// Package demo holds the recording that the demo command replays.
package demo

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// files is a recording of testdata/pipeline.c on two ranks of Open MPI.
//
//go:embed recording
var files embed.FS

// Recording returns a folder that holds the recording. It lies in the user's
// cache, since every rank and every launch of a sweep reads it.
func Recording() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	manifest, _ := files.ReadFile("recording/recording.json") // Each recording has a job of its own in it.
	dir := filepath.Join(cache, "mpistalls", fmt.Sprintf("demo-%.4x", sha256.Sum256(manifest)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	staged, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staged) //nolint:errcheck // gone, unless another rank was quicker
	recording, _ := fs.Sub(files, "recording")
	if err := os.CopyFS(staged, recording); err != nil {
		return "", err
	}
	if err := os.Rename(staged, dir); err != nil && !os.IsExist(err) {
		return "", err
	}
	return dir, nil
}
