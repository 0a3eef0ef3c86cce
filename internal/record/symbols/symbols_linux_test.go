package symbols

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func run(t *testing.T, line ...string) string {
	t.Helper()
	out, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", line, err, out)
	}
	return string(out)
}

func TestSitesWithLessAndLessToGoOn(t *testing.T) {
	mpitest.Need(t, "c++", "objcopy")
	program := filepath.Join(t.TempDir(), "calls")
	run(t, "c++", "-O2", "-g", "-fPIE", "-pie", "-o", program, "testdata/calls.cc")
	var addresses []uint64
	var exact []string
	functions := []string{"main", "solver::step", "solver::step", "inlined"}
	for i, row := range strings.Split(strings.TrimSpace(run(t, program)), "\n") {
		var address, line uint64
		if _, err := fmt.Sscan(row, &address, &line); err != nil {
			t.Fatal(err)
		}
		addresses, exact = append(addresses, address), append(exact, fmt.Sprintf("%s, calls.cc:%d", functions[i], line))
	}
	want := func(form string, patterns ...string) {
		t.Helper()
		for i, site := range Resolve(program, addresses) {
			if pattern := patterns[min(i, len(patterns)-1)]; !regexp.MustCompile("^" + pattern + "$").MatchString(site.String()) {
				t.Errorf("%s: call %d is at %q, want %q", form, i, site, pattern)
			}
		}
	}
	want("with debug information", exact...)

	run(t, "objcopy", "--only-keep-debug", program, program+".debug")
	run(t, "objcopy", "--strip-debug", "--add-gnu-debuglink="+program+".debug", program)
	want("with a separate file", exact...)

	run(t, "objcopy", "--remove-section=.comment", program+".debug")
	want("with another build's file", `main\+0x\w{1,2}, calls`, `solver::step\+0x\w{1,2}, calls`)

	run(t, "objcopy", "--strip-all", program)
	want("stripped", `calls\+0x\w+`)

	if err := os.Truncate(program, 100); err != nil {
		t.Fatal(err)
	}
	want("damaged", `calls\+0x\w+`)
}
