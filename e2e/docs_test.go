package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// manual returns the text of every page, by path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "results/*.md", "testdata/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(mpitest.Root(), pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	if len(pages) == 0 {
		t.Fatal("found no pages")
	}
	return pages
}

// Each page's sh blocks run in order, in a folder that has only testdata.
func TestDocumentedCommandsRun(t *testing.T) {
	mpitest.Need(t, "mpirun", mpitest.OpenMPI.Launcher, mpitest.MPICH.Launcher)
	for path, text := range manual(t) {
		var script string
		for _, block := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindAllStringSubmatch(text, -1) {
			script += block[1]
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.Symlink(mpitest.Testdata(""), filepath.Join(dir, "testdata")); err != nil {
				t.Fatal(err)
			}
			o := mpitest.Start(t, "env", "-C", dir, "PATH="+filepath.Dir(mpitest.Binary(t))+":"+os.Getenv("PATH"),
				"OMPI_MCA_rmaps_base_oversubscribe=1", "bash", "-euxo", "pipefail", "-c", script).Wait()
			if o.Exit != 0 {
				t.Error(o)
			}
		})
	}
}

func TestDocumentedLinksLeadSomewhere(t *testing.T) {
	for path, text := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(mpitest.Run(t, "--help").Stdout, -1)
	if len(commands) < 11 {
		t.Fatalf("found only %q", commands)
	}
	for _, c := range commands {
		if help := mpitest.Run(t, c[1], "--help").Stdout; c[1] != "help" && !strings.Contains(help, "Examples:\n") {
			t.Errorf("%s --help has no example", c[1])
		}
	}
}
