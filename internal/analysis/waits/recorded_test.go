package waits_test

import (
	"path/filepath"
	"testing"

	"github.com/mpistalls/mpistalls/internal/record"
)

// These are real runs on a busy machine, so each has some time without a core.
func TestRecordings(t *testing.T) {
	for name, want := range map[string]string{
		// Open MPI with no single copy: 25 rounds of 20 ms.
		"silent-sender": "no-progress 0* 491 silent_sender, cases.c:61",
		// MPICH with single copy. Only the first message waits for its sender, with or without a recorder.
		"silent-sender-ucx": "no-progress 0* 20 silent_sender, cases.c:61",
		// MPICH: 25 rounds of 20 ms.
		"spinning": "late-sender 1* 468 main, cases.c:149",
		// 60 steps, in which each of rank 1's 245 MPI_Send calls spins for 0.4 ms. Both ranks are held in it.
		"lammps-slow-sends": "slow-call 1* 100 LAMMPS_NS::CommBrick::reverse_comm+0x2bb, liblammps.so.0",
		// 60 steps over TCP at 200 Mbit/s.
		"lammps-slow-link": "backlog 1 201 LAMMPS_NS::CommBrick::forward_comm+0x312, liblammps.so.0",
	} {
		s, err := record.Open(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		run := analyze(t, s.Program).Run
		if run.Findings = run.Findings[:1]; told(run) != want {
			t.Errorf("%s: got %q, want %q", name, told(run), want)
		}
	}
}

func TestOnlyTheFirstMessageOverUCXWaitsForItsSender(t *testing.T) {
	s, err := record.Open(filepath.Join("testdata", "silent-sender-ucx"))
	if err != nil {
		t.Fatal(err)
	}
	r := analyze(t, s.Program)
	if len(r.Steps) != 26 || millis(r.Steps[0].Lost) != 35 {
		t.Errorf("the first of %d steps lost %d ns", len(r.Steps), r.Steps[0].Lost)
	}
	for i, step := range r.Steps[1:] {
		if told(step) != "" {
			t.Errorf("step %d has %s", i+1, told(step))
		}
	}
}
