// Package manifest finds and decodes the JSON file that says what a folder of this tool's making is.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Kind is one kind of folder.
type Kind struct {
	File   string // the manifest's name
	Noun   string // what users call the folder
	Format int    // the newest that this build reads
}

// Folder takes the path of a folder, or of the manifest in one.
func (k Kind) Folder(path string) string {
	if filepath.Base(path) == k.File {
		return filepath.Dir(path)
	}
	return path
}

// Path is that of the manifest. It takes what Folder does.
func (k Kind) Path(path string) string { return filepath.Join(k.Folder(path), k.File) }

// Is reports whether a path is such a folder, or the manifest in one.
func (k Kind) Is(path string) bool {
	_, err := os.Stat(k.Path(path))
	return err == nil
}

// Decode fills a manifest, to whose version format points. A newer one is named
// as such even if the rest does not decode.
func (k Kind) Decode(path string, data []byte, manifest any, format *int) error {
	switch err := json.Unmarshal(data, manifest); {
	case *format > k.Format:
		return fmt.Errorf("%s has format %d, and this mpistalls reads up to %d; install a newer one", path, *format, k.Format)
	case err != nil:
		return k.Damaged(path, err)
	case *format < 1:
		return k.Damaged(path, errors.New("it has no format version"))
	}
	return nil
}

// Damaged is the error for any file of the folder that cannot be right.
func (k Kind) Damaged(path string, why error) error {
	return fmt.Errorf("%s is damaged: %w; copy the %s again", path, why, k.Noun)
}
