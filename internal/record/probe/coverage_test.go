package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/traffic"
)

// everyCall runs testdata/calls.c, and returns the names of the functions that it called.
func everyCall(t *testing.T, m mpitest.MPI, flags ...string) map[string]bool {
	t.Helper()
	folder := t.TempDir()
	j := record(t, m, 3, compile(t, m.CC, "calls.c", flags...), folder)
	called := map[string]bool{}
	for rank, p := range j.processes {
		want := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(folder, strconv.Itoa(rank)))))), "\n")
		if diff := cmp.Diff(want, j.transcript(t, rank)); diff != "" {
			t.Fatalf("rank %d (-called +recorded):\n%s", rank, diff)
		}
		for _, s := range p.Sites {
			called[s.Function.String()] = true
		}
	}
	return called
}

func TestEveryCallIsRecordedExactly(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		called := everyCall(t, m)
		if m != mpitest.MPICH {
			return // it alone has all of MPI 4
		}
		everyCall(t, m, "-DLARGE")
		// These end the run, or need a second job or a session.
		elsewhere := regexp.MustCompile(`Init|Abort|spawn|accept|_connect|from_group`)
		for f := range traffic.Function(traffic.Functions()) {
			if !called[f.String()] && !elsewhere.MatchString(f.String()) {
				t.Errorf("calls.c does not call %s", f)
			}
		}
	})
}

func TestOperationsAgreeWithTheHeader(t *testing.T) {
	mpitest.Need(t, mpitest.MPICH.CC)
	header := string(must(exec.Command(mpitest.MPICH.CC, "-E", "-include", "mpi.h", "-x", "c", os.DevNull).Output()))
	declarations := map[string]string{
		"count each rcount reach": `^int \w*count$`, "counts rcounts": `int \w*counts\[`, "type rtype": `^MPI_Datatype \w+$`, "types rtypes": `MPI_Datatype \w+\[`,
		"buffer": `sendbuf`, "rbuffer": `recvbuf`, "dest": `dest`, "source": `source`, "tag rtag": `^int \w*tag`, "root": `root`, "op": `^MPI_Op \w+$`, "level": `level|errorcode`,
		"comm parent": `^MPI_Comm \w+$`, "oldcomm newcomm": `MPI_Comm \*`, "win": `^MPI_Win \w+$`, "oldwin newwin": `MPI_Win \*`,
		"file": `^MPI_File \w+$`, "oldfile newfile": `MPI_File \*`, "message newmessage": `MPI_Message \*`, "label": `char \*`,
		"request": `^MPI_Request \w+$`, "requests newrequest": `^MPI_Request (\*|\w+\[)`, "n": `count`, "flag": `flag`,
		"index": `ind`, "outcount": `outcount`, "status": `MPI_Status`, "_": ``,
	}
	patterns := map[string]*regexp.Regexp{}
	for words, pattern := range declarations {
		for word := range strings.FieldsSeq(words) {
			patterns[word] = regexp.MustCompile(pattern)
		}
	}
	prototypes := map[string]string{}
	for _, match := range regexp.MustCompile(`int (MPI_\w+)\(([^()]*)\)`).FindAllStringSubmatch(header, -1) {
		prototypes[match[1]] = match[2]
	}
	for f := range traffic.Function(traffic.Functions()) {
		declared := strings.Split(prototypes[f.String()], ",")
		words := slices.DeleteFunc(f.Parameters(), func(word string) bool { return word[0] == '+' })
		if declared[0] == "void" || f.Class() == traffic.Marking {
			continue
		} else if len(words) != len(declared) {
			t.Errorf("%s has %q, not %q", f, declared, words)
			continue
		}
		for i, word := range words {
			if !patterns[word].MatchString(strings.TrimSpace(declared[i])) {
				t.Errorf("%s: %q is not %s", f, declared[i], word)
			}
		}
	}
}

func wantTranscript(t *testing.T, j *job, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, j.transcript(t, 0)); diff != "" {
		t.Errorf("(-called +recorded):\n%s", diff)
	}
}

func TestFortranBindings(t *testing.T) {
	round := []string{
		"26 MPI_Irecv +recv(MPI_Comm_split,-2,-2,32)",
		"27 MPI_Test ?0 x1",
		"28 MPI_Barrier on=MPI_Comm_split",
		"29 MPI_Isend +send(MPI_Comm_split,1,5,12)",
		"30 MPI_Waitall -1(1,5,12) -0",
		"31 MPI_Issend +ssend(MPI_Comm_split,1,6,4)",
		"32 MPI_Mprobe +probe(MPI_Comm_split,1,6,0) -0(1,6,4)",
		"33 MPI_Mrecv +recv(MPI_Comm_split,1,6,32) -0(1,6,4)",
		"34 MPI_Waitany -2",
		"35 MPI_Allgather on=MPI_Comm_split bytes=8/16",
		"36 MPI_Bcast on=MPI_Comm_split root=1 bytes=16/0",
	}
	want := slices.Concat([]string{"24 MPI_Comm_split on=MPI_COMM_WORLD made=MPI_Comm_split[1 0]"}, round, round, []string{"38 MPI_Finalize"})
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, binding := range []string{"HEADER", "MODULE", "F08"} {
			t.Run(binding, func(t *testing.T) {
				got := record(t, m, 2, compile(t, "mpif90."+m.Name, "bindings.F90", "-D"+binding)).transcript(t, 0)
				// Through a module, gfortran 12 files a call that takes no buffer under the line of its block.
				misfiled := regexp.MustCompile(`^\d+ (MPI_Test|MPI_Barrier|MPI_Finalize)`)
				loosely := cmp.Comparer(func(a, b string) bool {
					return a == b || binding != "HEADER" && misfiled.ReplaceAllString(a, "$1") == misfiled.ReplaceAllString(b, "$1")
				})
				if diff := cmp.Diff(want, got, loosely); diff != "" {
					t.Errorf("(-called +recorded):\n%s", diff)
				}
			})
		}
	})
}

func TestCxxBindingsAndExceptions(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		broadcast := "13 MPI_Bcast on=MPI_COMM_WORLD root=1 bytes=4/0"
		wantTranscript(t, record(t, m, 2, compile(t, "mpicxx."+m.Name, "bindings.cc")),
			"9 MPI_Send +send(MPI_COMM_WORLD,-1,0,4) -0 cancelled", broadcast, broadcast, "14 MPI_Finalize")
	})
}

func TestPythonSitesAreItsOwnLines(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import mpi4py").Run() != nil {
		mpitest.Need(t, "python3-mpi4py")
	}
	line := func(function string, n int, call string) string {
		return fmt.Sprintf("bindings.py:%s:%d %s", function, n, call)
	}
	wantTranscript(t, record(t, mpitest.OpenMPI, 2, python, "testdata/bindings.py"),
		line("exchange", 5, "MPI_Sendrecv +send(MPI_COMM_WORLD,1,3,5) +recv(MPI_COMM_WORLD,-2,-2,9) -1 -0(1,3,5)"),
		line("exchange", 6, "MPI_Alltoallv on=MPI_COMM_WORLD bytes=4/4 to[2 2] from[2 2]"),
		line("<module>", 10, "MPI_Finalize"))
}
