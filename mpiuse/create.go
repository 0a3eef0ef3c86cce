package mpiuse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// WriteFile creates a file, and the folders above it, and fills it by calling
// write. A name that ends in .gz or .zst is compressed accordingly. WriteFile
// never overwrites a file, and leaves none behind if it fails.
func WriteFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe) != 0 {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return fill(f, write)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it or choose another name", path)
	}
	if err != nil {
		return err
	}
	if err := fill(f, write); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// fill writes and closes f.
func fill(f *os.File, write func(io.Writer) error) error {
	var z io.WriteCloser
	switch filepath.Ext(f.Name()) {
	case ".gz":
		z = gzip.NewWriter(f)
	case ".zst", ".zstd":
		z, _ = zstd.NewWriter(f, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is valid
	default:
		return cmp.Or(write(f), f.Close())
	}
	return cmp.Or(write(z), z.Close(), f.Close())
}
