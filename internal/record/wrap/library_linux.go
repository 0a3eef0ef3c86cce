package wrap

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/probe"
)

//go:embed c/meet.c
var meetSource string

// library returns a probe that loads on this host: the release's, the cached one, or a new one.
func library(spool string) (string, error) {
	name := "probe-" + probe.Digest(meetSource) + ".so"
	self, _ := os.Executable()
	if path, err := usable(filepath.Join(self, "../../lib/mpistalls", name), spool); err == nil {
		return path, nil
	}
	var err error
	for _, dir := range cacheDirs(spool) { // A home may be read-only, over its quota, or mounted noexec.
		if !own(dir) {
			continue
		}
		var path string
		if path, err = cached(filepath.Join(dir, name), spool); err == nil || errors.Is(err, errNoCompiler) {
			return path, err
		}
	}
	return "", err
}

func cached(path, spool string) (string, error) {
	if path, err := usable(path, spool); err == nil {
		return path, nil
	}
	defer record.Turn(filepath.Dir(spool))() // One rank of a host builds it for all.
	if path, err := usable(path, spool); err == nil {
		return path, nil
	}
	if err := build(path); err != nil {
		return "", err
	}
	return usable(path, spool)
}

// cacheDirs lists the places to keep a probe in, the best first. The home has a folder
// for each kind of system, since hosts that share it may differ.
func cacheDirs(spool string) (dirs []string) {
	system, _ := os.ReadFile("/etc/os-release")
	if home, err := os.UserCacheDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, "mpistalls", fmt.Sprintf("%s-%.4x", runtime.GOARCH, sha256.Sum256(system))))
	}
	return append(dirs, filepath.Join(os.TempDir(), fmt.Sprint("mpistalls-cache-", os.Getuid())), spool)
}

// own makes a folder, and reports whether this user alone can put a library there.
func own(dir string) bool {
	_ = os.MkdirAll(dir, 0o700)
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() && info.Mode()&0o022 == 0
}

var errNoCompiler = errors.New("there is no C compiler to build the probe; set CC, or install the release archive, which has it built")

// build may run on many hosts at once. Each result is whole, and any will do.
func build(path string) error {
	const longest = 2 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	// Under Cray's modules cc links MPI, and the probe must bring none.
	compilers := []string{"gcc", "clang", "cc"}
	if named := strings.Fields(os.Getenv("CC")); len(named) == 1 && !strings.Contains(filepath.Base(named[0]), "mpi") && named[0] != "cc" {
		compilers = named
	}
	for _, name := range compilers {
		if cc, err := exec.LookPath(name); err == nil {
			partial := path + "." + rand.Text()
			defer os.Remove(partial) //nolint:errcheck // gone already, if all went well
			if err := probe.Build(ctx, cc, partial, meetSource); err != nil {
				return fmt.Errorf("%s cannot build the probe: %s", name, firstLine(err.Error()))
			}
			return os.Rename(partial, path)
		}
	}
	return errNoCompiler
}

// usable returns the path under which to preload a probe. A copy in the spool serves where
// a page fault would go over the network, or LD_PRELOAD would split the path.
func usable(path, spool string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if !record.Local(path) || strings.ContainsAny(path, " :") {
		if copied := filepath.Join(spool, "probe.so"); os.WriteFile(copied, data, 0o500) == nil && loads(copied) == nil {
			return copied, nil
		}
	}
	return path, loads(path)
}

// loads tries the probe on a shell, since a library that does not fit the C library would end the program.
func loads(path string) error {
	trial := exec.Command("/bin/sh", "-c", ":")
	trial.Env, trial.SysProcAttr = []string{preload + "=" + path}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := trial.CombinedOutput()
	if trial.ProcessState == nil || err == nil && len(out) == 0 { // Without a shell, it is taken on trust.
		return nil
	}
	if len(out) == 0 {
		out = []byte(err.Error())
	}
	return fmt.Errorf("the probe does not load: %s", firstLine(string(bytes.TrimSpace(out))))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
