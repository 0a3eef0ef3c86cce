package csource

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	crafted "github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

func shortOf(t *testing.T, s *traffic.Step, o Options, parts ...string) (text string, lines int) {
	t.Helper()
	var out strings.Builder
	if err := WriteShort(&out, s, o, CheckStall); err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), part) {
			t.Errorf("no %q in\n%s", part, &out)
		}
	}
	return out.String(), strings.Count(out.String(), "\n")
}

func TestOneMessageIsShort(t *testing.T) {
	if _, lines := shortOf(t, oneMessage("xv"), Options{Threshold: 20e6, SyncLimit: 4096}, "THRESHOLD 20000000LL", "poll_for(2000); MPI_Issend(out, 4096, MPI_BYTE, 1, 7,"); lines > 100 {
		t.Errorf("%d lines", lines)
	}
}

func TestReversedTagsAreTwoLoops(t *testing.T) {
	const n = 5000
	var pass traffic.Pass
	for i := range int32(n) {
		pass.Messages = append(pass.Messages, traffic.Message{Dst: 1, Tag: i, Size: 8, SendOrder: i, RecvOrder: n - i,
			Send: traffic.End{Posted: traffic.Time(n+i) * 1000}, Recv: traffic.End{Posted: traffic.Time(n-i) * 1000}})
	}
	if _, lines := shortOf(t, stepOf("xv", pass), Options{}, "i < 5000; i++) { poll_for(999); MPI_Irecv(in[i], 8, MPI_BYTE, 0, 4999 - i, comm[0], &r[i]);"); lines > 100 {
		t.Errorf("%d lines", lines)
	}
}

func TestASendThatWasOnlyTestedIsNotAwaited(t *testing.T) {
	s := crafted.New(2)
	tested, spun := s.Rank(0).Post("Isend", 1, 2, 1, 5, 8), s.Rank(0).Post("Isend", 3, 4, 1, 6, 8)
	s.Rank(0).Wait("Test", 5, 6, tested)
	s.Rank(0).Spin(7, 8, spun)
	s.Rank(0).Wait("Test", 9, 10, spun)
	p := s.End(20)
	p.Sites = append(p.Sites, traffic.Site{Function: "*/ %d ??/", File: "a.c"})
	s.Rank(0).Calls[0].Site = int32(len(p.Sites) - 1)
	if text, _ := shortOf(t, &traffic.Step{Program: p}, Options{}, "release(&r[0]);", "test_until_done(&r[1]);"); strings.Contains(text, "??") || strings.Contains(text, "%!") {
		t.Error(text)
	}
}

// unroll lists the calls that the statements make.
func unroll(list []statement, rounds []int64) (calls []string) {
	for _, s := range list {
		for round := range int64(s.rounds) {
			calls = append(calls, unroll(s.body, append(rounds, round))...)
		}
		for _, term := range s.terms {
			for depth, step := range term.steps {
				term.first += step * rounds[depth]
			}
			calls = append(calls, fmt.Sprint(s.format, term.first))
		}
	}
	return calls
}

func TestLoopsMakeTheSameCalls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(most int64) int64 { return rapid.Int64Range(0, most).Draw(t, "number") }
		var list []statement
		for range number(4) {
			outer, inner, a, b := number(5), number(5), number(4)-2, number(4)-2
			for i := range outer {
				for j := range inner {
					list = append(list, call("x", a*i+b*j, i*j*number(1)*a))
				}
				list = append(list, call("y", i))
			}
		}
		if want, got := fmt.Sprint(unroll(list, nil)), fmt.Sprint(unroll(fold(list), nil)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestOnlyATrialMarksTheEndOfItsSetup(t *testing.T) {
	s := crafted.New(2)
	s.Rank(0).Post("Isend", 1, 2, 1, 5, 8)
	step := &traffic.Step{Program: s.End(20)}
	for check, want := range map[Check]bool{CheckNone: true, CheckStall: false} {
		var out strings.Builder
		err := WriteShort(&out, step, Options{}, check)
		if err != nil || strings.Contains(out.String(), "MPI_Barrier(MPI_COMM_WORLD);\n  MPI_Pcontrol(1);\n  calls[rank]();") != want {
			t.Errorf("%v in\n%s", err, &out)
		}
	}
}
