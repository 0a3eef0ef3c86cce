// Package outfile writes files whole or not at all.
package outfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// Renew is Write for a path that a user typed. It replaces a file only if that is
// empty or starts with the signature, so that no log or result is ever lost. The
// signature "" matches nothing.
func Renew(path, signature string, fill func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !startsWith(path, signature) {
		return fmt.Errorf("%s exists and may be your data; remove it or choose another name with -o", path)
	}
	return Write(path, fill)
}

// Write creates or replaces the file at path, and its folder, with what fill
// writes. If anything fails, whatever was at path stays as it was. A name that
// ends in .gz or .zst is compressed.
func Write(path string, fill func(io.Writer) error) error {
	buffered := func(w io.Writer) error { return Stream(w, fill) }
	switch info, err := os.Stat(path); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	case !info.Mode().IsRegular():
		return mpiuse.WriteFile(path, buffered) // a pipe or a device
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	folder := filepath.Dir(path)
	partial := filepath.Join(folder, ".partial-"+rand.Text()+filepath.Ext(path))
	err := mpiuse.WriteFile(partial, buffered)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && (failed.Path == partial || failed.Op == "mkdir") {
		return fmt.Errorf("cannot write %s: %w; choose another place", path, failed.Err)
	} else if err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}

// Stream buffers what fill writes to w.
func Stream(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

func startsWith(path, signature string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start := make([]byte, len(signature))
	_, err = io.ReadFull(f, start)
	return err == nil && signature != "" && string(start) == signature
}
