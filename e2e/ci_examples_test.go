package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// exampleCommands returns in order the values of a YAML file that call mpistalls.
func exampleCommands(n *yaml.Node) (commands []string) {
	if strings.HasPrefix(n.Value, "mpistalls ") {
		return []string{n.Value}
	}
	for _, child := range n.Content {
		commands = append(commands, exampleCommands(child)...)
	}
	return commands
}

func TestCIExamplesRun(t *testing.T) {
	for _, name := range []string{"github-actions.yml", "gitlab-ci.yml"} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(mpitest.Root(), "docs", "examples", name))
			if err != nil {
				t.Fatal(err)
			}
			var root yaml.Node
			if err := yaml.Unmarshal(text, &root); err != nil {
				t.Fatal(err)
			}
			mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { runCIExample(t, m, exampleCommands(&root)) })
		})
	}
}

func runCIExample(t *testing.T, m mpitest.MPI, commands []string) {
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(mpitest.Root(), "testdata"), filepath.Join(dir, "testdata")); err != nil {
		t.Fatal(err)
	}
	script := `cd "$1"; PATH=$2:$PATH; MPI=$3` + "\n" + strings.Join(commands, "\n")
	if o := mpitest.Start(t, "sh", "-ec", script, "sh", dir, filepath.Dir(mpitest.Binary(t)), m.Name).Wait(); o.Exit != 0 {
		t.Fatal(o)
	}
	for file, want := range map[string]string{"junit.xml": `tests="2" failures="0" errors="0"`, "report.html": "<html"} {
		if text, err := os.ReadFile(filepath.Join(dir, "results", file)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s: %v", file, want, err)
		}
	}
	// The same result must be able to fail a gate.
	if o := mpitest.Run(t, "analyze", filepath.Join(dir, "results", m.Name), "--fail-if", "span>1us"); o.Exit != 1 {
		t.Errorf("want exit 1: %v", o)
	}
}
