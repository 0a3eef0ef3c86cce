// Package probe is the C library that records a program's MPI calls from inside
// its processes, and the reader of the files that it writes.
//
// The C is in c/, where cgo does not see it. doc.go describes the files.
package probe

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// The environment of a recorded process.
const (
	// SpoolVariable names a folder on a local file system. Each process that calls MPI_Init makes its own in it.
	SpoolVariable = "MPISTALLS_SPOOL"
	// BacklogVariable stops the recording when a thread has that many segments that nobody deleted.
	BacklogVariable = "MPISTALLS_BACKLOG"
)

//go:embed c
var embedded embed.FS

// The unwinder is linked in, since loading the system's libgcc could hide a newer one from the program.
var compilerFlags = []string{"-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-static-libgcc", "-D_GNU_SOURCE", "-pthread"}

// Build compiles the probe into the shared library out. Each extra is the text
// of one more C file, which may include probe.h.
func Build(ctx context.Context, cc, out string, extra ...string) error {
	dir, err := os.MkdirTemp("", "mpistalls-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	args := append(slices.Clone(compilerFlags), "-o", out)
	for _, file := range sources(extra) {
		path := filepath.Join(dir, file.name)
		if err := os.WriteFile(path, file.text, 0o600); err != nil {
			return err
		}
		if file.compiled {
			args = append(args, path)
		}
	}
	if text, err := exec.CommandContext(ctx, cc, append(args, "-ldl")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building the probe with %s: %w\n%s", cc, err, bytes.TrimSpace(text))
	}
	return nil
}

// Digest changes whenever Build would be given other sources or flags.
func Digest(extra ...string) string {
	hash := sha256.New()
	fmt.Fprintln(hash, compilerFlags)
	for _, file := range sources(extra) {
		fmt.Fprintf(hash, "%s %d\n%s", file.name, len(file.text), file.text)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

type source struct {
	name     string
	text     []byte
	compiled bool
}

// sources joins the embedded files into one unit, so that the compiler inlines across them.
func sources(extra []string) []source {
	var files []source
	var unit []byte
	paths, _ := fs.Glob(embedded, "c/*")
	for _, path := range paths {
		text, _ := embedded.ReadFile(path)
		files = append(files, source{filepath.Base(path), text, false})
		if filepath.Ext(path) == ".c" {
			unit = fmt.Appendf(unit, "#include %q\n", filepath.Base(path))
		}
	}
	files = append(files, source{"unit.c", append(unit, entryPoints()...), true})
	for i, text := range extra {
		files = append(files, source{fmt.Sprintf("extra%d.c", i), []byte(text), true})
	}
	return files
}

// hot lists the functions that most small messages go through. Each adds to the time of the build.
var hot = []string{"MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Sendrecv", "MPI_Wait"}

// entryPoints writes a C definition of each function, under each of its names.
func entryPoints() []byte {
	text := []byte("#include \"entry.h\"\n")
	var rows []string
	for f := range traffic.Function(traffic.Functions()) {
		class, large, arity := f.Class(), false, 0
		if f.Blocking().Class().Collective() {
			class = f.Blocking().Class() // MPI_Bcast_init has the arguments of a broadcast
		}
		var fields string
		for _, word := range f.Parameters() {
			large = large || slices.Contains([]string{"count", "each", "counts", "rcount", "+large"}, word)
			if trait, ok := strings.CutPrefix(word, "+"); ok {
				fields += fmt.Sprintf(", .%s = 1", trait)
			} else if arity++; word != "_" {
				fields += fmt.Sprintf(", .%s = %d", word, arity)
			}
		}
		define := func(symbol, more string) {
			macro := "DEFINE"
			if slices.Contains(hot, symbol) {
				macro = "DEFINE_HOT"
			}
			text = fmt.Appendf(text, "%s(%s, %d, %q, %d, %d%s%s)\n", macro, symbol, arity, f.String(), class, arity, fields, more)
			rows = append(rows, "&"+symbol+"_row")
		}
		define(f.String(), "")
		if large {
			define(f.String()+"_c", ", .wide = 1")
		}
		if class != f.Class() { // Open MPI 4 has persistent collectives as an extension
			define(strings.Replace(f.String(), "MPI_", "MPIX_", 1), "")
		}
	}
	return fmt.Appendf(text, "struct function *const functions[] = {%s};\nconst int function_count = %d;\n", strings.Join(rows, ", "), len(rows))
}
