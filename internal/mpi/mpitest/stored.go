package mpitest

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// StoredPath is the archive of a real replay's result. TestStoreResults in e2e made
// each, and lists the fault that it holds.
func StoredPath(name string) string {
	return filepath.Join(Root(), "internal", "mpi", "mpitest", "testdata", "results", name+".zip")
}

// StoredNames lists the stored results: one or more for each cause and failure.
func StoredNames() []string {
	names, _ := filepath.Glob(StoredPath("*"))
	for i, path := range names {
		names[i] = strings.TrimSuffix(filepath.Base(path), ".zip")
	}
	return names
}

// Stored returns a folder with a copy of a stored result.
func Stored(t testing.TB, name string) string {
	t.Helper()
	return Unzip(t, StoredPath(name))
}

// Unzip returns a new folder with the content of an archive.
func Unzip(t testing.TB, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close() //nolint:errcheck // it is only read
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}
