package reduce

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// numbered writes a step's number as its program.
type numbered struct{ Writer }

func (numbered) Trial(w io.Writer, s *traffic.Step) error {
	_, err := fmt.Fprint(w, s.Number)
	return err
}

func TestACandidateIsCompiledOnceForAllItsRuns(t *testing.T) {
	cc := filepath.Join(t.TempDir(), "cc")
	if err := os.WriteFile(cc, []byte("#!/bin/sh\ncat \"$3\" | tee \"$2\" >>\"$0.log\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	m := realMPI{Options: &Options{Compiler: cc, Writer: numbered{}}}
	for _, n := range []int{1, 1, 2, 2, 1} {
		path, err := m.compile(t.Context(), &traffic.Step{Number: n}, t.TempDir())
		if program, _ := os.ReadFile(path); err != nil || string(program) != fmt.Sprint(n) {
			t.Errorf("candidate %d became %q, %v", n, program, err)
		}
	}
	if compiled, _ := os.ReadFile(cc + ".log"); string(compiled) != "121" {
		t.Errorf("compiled %q", compiled)
	}
}

func TestATrialsSetupIsNoStall(t *testing.T) {
	const connected = 10e6
	s := script.New(2)
	for rank := range 2 {
		s.Ranks[rank].Ending.State = traffic.Finished
		s.Rank(rank).Call("Barrier", 0, connected)
		s.Rank(rank).Call("Pcontrol", connected+1, connected+1)
		s.Rank(rank).Call("Barrier", connected+100, connected+130)
	}
	r, err := analysis.Analyze(&traffic.Step{Ranks: 2, Unit: traffic.Nanoseconds, Program: s.End(connected + 200)}, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if all, got := r.Budget.MPI, afterSetup(r).Budget.MPI; all != connected+30 || got != 30 {
		t.Errorf("MPI took %d ns in all, and %d after the set-up", all, got)
	}
}
