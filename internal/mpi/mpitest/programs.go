package mpitest

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Program builds a C or Fortran file of e2e/testdata/programs, with debug information.
func (m MPI) Program(t *testing.T, name string) string {
	t.Helper()
	compiler := m.CC
	if filepath.Ext(name) == ".f90" {
		compiler = strings.Replace(m.CC, "mpicc", "mpif90", 1)
		Need(t, compiler)
	}
	return build(t, name+"."+m.Name, func(out string) *exec.Cmd {
		return exec.Command(compiler, "-O2", "-g", "-pthread", "-o", out, Source(name))
	})
}

// Source is the path of a file in e2e/testdata/programs.
func Source(name string) string { return filepath.Join(Root(), "e2e", "testdata", "programs", name) }

// Recorder is the command line that records into dir. It keeps the probe out of the user's cache.
func Recorder(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	return slices.Concat(Cached(t), []string{"record", "-o", dir}, args)
}

// Cached is the start of a command line that keeps the probe out of the user's own cache.
func Cached(t *testing.T) []string {
	t.Helper()
	return []string{"env", "XDG_CACHE_HOME=" + filepath.Join(scratch, "cache"), Binary(t)}
}

// Record runs a program as n ranks under record, and returns the recording's folder.
// The arguments are any of record's flags, and then the program with its own.
func (m MPI) Record(t *testing.T, n int, args ...string) (Outcome, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	return Start(t, m.Launch(n, Recorder(t, dir, args...)...)...).Wait(), dir
}
