// Package outfile writes files whole or not at all, and never over a user's own.
package outfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Write creates or replaces the file at path, and its folder, with what fill
// writes. If anything fails, whatever was at path stays as it was. A name that
// ends in .gz or .zst is compressed.
func Write(path string, fill func(io.Writer) error) error {
	ext := filepath.Ext(path)
	old, err := os.Stat(path)
	switch {
	case err != nil:
	case old.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	case !old.Mode().IsRegular(): // a pipe or a device
		return write(path, os.O_APPEND, ext, fill)
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	partial := filepath.Join(filepath.Dir(path), ".partial-"+rand.Text())
	defer func() { _ = os.Remove(partial) }() // gone already, if all went well
	err = os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = write(partial, os.O_CREATE|os.O_EXCL, ext, fill)
	}
	if err == nil && old != nil {
		err = os.Chmod(partial, old.Mode().Perm()) // a private file stays private
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && (failed.Path == partial || failed.Op == "mkdir") {
		return fmt.Errorf("cannot write %s: %w; choose another place", path, failed.Err)
	} else if err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// write opens a file, fills it with the compression that ext names, and closes it.
func write(path string, flag int, ext string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o666)
	if err != nil {
		return err
	}
	var z io.WriteCloser
	switch ext {
	case ".gz":
		z = gzip.NewWriter(f)
	case ".zst", ".zstd":
		z, _ = zstd.NewWriter(f, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is valid
	default:
		return cmp.Or(Stream(f, fill), f.Close())
	}
	return cmp.Or(Stream(z, fill), z.Close(), f.Close())
}

// Stream buffers what fill writes to w.
func Stream(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
