// Package outfile writes the files that views produce: whole or not at all, and
// never over an input.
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
)

// Write creates or replaces the file at path, and its folder, with what fill
// writes. If anything fails, whatever was at path stays as it was.
func Write(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		if info.IsDir() {
			return fmt.Errorf("%s is a folder; name a file", path)
		}
		// A pipe or a device must be written to, not replaced.
		return create(path, os.O_WRONLY, path, fill)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return cannotWrite(path, err)
	}
	partial := filepath.Join(filepath.Dir(path), ".partial-"+rand.Text())
	defer func() { _ = os.Remove(partial) }()
	if err := create(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, path, fill); err != nil {
		return err
	}
	return cannotWrite(path, os.Rename(partial, path))
}

// Stream buffers what fill writes to w.
func Stream(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

func create(file string, flag int, shownAs string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(file, flag, 0o666)
	if err != nil {
		return cannotWrite(shownAs, err)
	}
	err = errors.Join(Stream(f, fill), f.Close())
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == file {
		return cannotWrite(shownAs, failed)
	}
	return err
}

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w; choose another place with -o", path, err)
}
