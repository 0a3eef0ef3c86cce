package e2e

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A loggedStep is a log in memory, with its messages.
type loggedStep struct {
	*mpiuse.Step
	pairs    []mpiuse.Pair
	tickRate float64
}

func readLoggedStep(t *testing.T, path string, number int) loggedStep {
	t.Helper()
	logs, err := mpiuse.Open([]string{path}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := logs.Read(number)
	if err != nil {
		t.Fatal(err)
	}
	pairs, lone, err := mpiuse.Match(s)
	if err != nil || len(lone) > 0 {
		t.Fatalf("%s has %d lone requests; error %v", path, len(lone), err)
	}
	return loggedStep{s, pairs, logs.Run.TickRate}
}

func newLoggedStep(ranks int, subtypes ...string) loggedStep {
	s := loggedStep{Step: &mpiuse.Step{Number: 1, Requests: make([][]mpiuse.Request, ranks)}, tickRate: 1e9}
	for i, name := range subtypes {
		s.Subtypes = append(s.Subtypes, mpiuse.Subtype{Name: name, Number: i})
	}
	return s
}

// add takes the send, and when its receive is posted.
func (s loggedStep) add(from int32, send mpiuse.Request, received mpiuse.Ticks) {
	send.Done = max(send.Posted, received) + 1000
	recv := send
	recv.Peer, recv.Posted, recv.Send, send.Send = from, received, false, true
	s.Requests[from] = append(s.Requests[from], send)
	s.Requests[send.Peer] = append(s.Requests[send.Peer], recv)
}

func (s loggedStep) save(t *testing.T) string {
	t.Helper()
	for _, requests := range s.Requests {
		slices.SortStableFunc(requests, func(a, b mpiuse.Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
	path := filepath.Join(t.TempDir(), "log.dat")
	if err := outfile.Write(path, func(w io.Writer) error { return mpiuse.Write(w, s.Step, s.tickRate) }); err != nil {
		t.Fatal(err)
	}
	return path
}

// reduceLog returns the folder for the report.
func reduceLog(t *testing.T, args ...string) string {
	t.Helper()
	dir, began := filepath.Join(t.TempDir(), "bug"), time.Now()
	o := mpitest.Run(t, append([]string{"reduce", "-o", dir}, args...)...)
	t.Logf("after %v: %s", time.Since(began).Round(time.Second), o)
	if o.Exit != 0 {
		t.FailNow()
	}
	return dir
}

// togetherFault gives the environment for testdata/together.c.
func togetherFault(t *testing.T, m mpitest.MPI, spec string) []string {
	return []string{"LD_PRELOAD=" + m.Library(t, "testdata/together.c"), "TOGETHER=" + spec}
}

func TestReduceLeavesAReportThatReproduces(t *testing.T) {
	m := mpitest.MPICH // It starts faster than Open MPI.
	mpitest.Need(t, m.Launcher, m.CC)
	s := newLoggedStep(3, "xv")
	s.add(0, mpiuse.Request{Peer: 2, Tag: 1, Size: 8, Posted: 1000}, 0)
	s.add(1, mpiuse.Request{Peer: 2, Tag: 2, Size: 8, Posted: 2000}, 100)
	s.add(1, mpiuse.Request{Peer: 2, Tag: 3, Size: 8, Posted: 3000}, 200)
	fault := togetherFault(t, m, "2:8,3:8,100,40")
	dir := reduceLog(t, s.save(t), "--while", "slow-call>5ms", "--runs", "2", "--warmup", "0",
		"--launcher", m.Name, "--env", fault[0], "--env", fault[1])

	small := readLoggedStep(t, filepath.Join(dir, "small.dat"), 1)
	if len(small.pairs) != 2 || len(small.Requests) != 2 {
		t.Errorf("got %d messages on %d ranks, want 2 on 2", len(small.pairs), len(small.Requests))
	}
	host, _ := os.Hostname()
	files, _ := os.ReadDir(dir)
	if len(files) != 4 {
		t.Errorf("the folder holds %v", files)
	}
	for _, f := range files {
		text, _ := os.ReadFile(filepath.Join(dir, f.Name()))
		for _, private := range []string{host, os.TempDir() + "/", mpitest.Root()} {
			// A short host name could be any word.
			if len(private) > 4 && strings.Contains(string(text), private) {
				t.Errorf("%s holds %q", f.Name(), private)
			}
		}
	}
	o := runProgram(t, m, buildProgram(t, m, filepath.Join(dir, "stall.c")), 2, fault...)
	if o.Exit != 1 || worstStall(t, o) < 39 {
		t.Errorf("the program does not show the stall of 40 ms: %s", o)
	}
}

func needLongReduction(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("takes minutes; set MPISTALLS_LONG=1")
	}
	mpitest.Need(t, mpitest.OpenMPI.Launcher, mpitest.OpenMPI.CC)
}

// overlapping picks two messages from different ranks that no other can be taken
// for, and whose receives are both posted before either is sent.
func (s loggedStep) overlapping(t *testing.T) (a, b *mpiuse.Request) {
	alike := map[[2]int64]int{}
	key := func(p mpiuse.Pair) [2]int64 { return [2]int64{int64(s.At(p.Recv).Tag), s.At(p.Recv).Size} }
	for _, p := range s.pairs {
		alike[key(p)]++
	}
	unique := slices.DeleteFunc(slices.Clone(s.pairs), func(p mpiuse.Pair) bool { return alike[key(p)] > 1 })
	for _, p := range unique[len(unique)/3:] {
		for _, q := range unique {
			a, b = s.At(p.Recv), s.At(q.Recv)
			if p.Recv.Rank == q.Recv.Rank && a.Peer != b.Peer && max(a.Posted, b.Posted) < min(s.At(p.Send).Posted, s.At(q.Send).Posted) {
				return a, b
			}
		}
	}
	t.Fatal("no two messages overlap")
	return nil, nil
}

func TestReduceFindsTwoMessagesInARealStep(t *testing.T) {
	needLongReduction(t)
	log := mpitest.Testdata("gravity-8")
	a, b := readLoggedStep(t, log, 14).overlapping(t)
	t.Logf("the fault needs %+v and %+v", *a, *b)
	for _, c := range []struct {
		name, while, budget string
		percent, most       int
	}{{"always", "stalls.max>100ms", "5m", 100, 10}, {"half", "slow-call>60ms", "9m", 50, 50}} {
		t.Run(c.name, func(t *testing.T) {
			fault := togetherFault(t, mpitest.OpenMPI, fmt.Sprintf("%d:%d,%d:%d,%d,150", a.Tag, a.Size, b.Tag, b.Size, c.percent))
			dir := reduceLog(t, log, "--step", "14", "--while", c.while, "--budget", c.budget,
				"--launcher", "openmpi", "--env", fault[0], "--env", fault[1])
			small := readLoggedStep(t, filepath.Join(dir, "small.dat"), 14)
			if len(small.pairs) > c.most || c.percent == 100 && len(small.Requests) > 4 {
				t.Errorf("got %d messages on %d ranks", len(small.pairs), len(small.Requests))
			}
			for _, want := range []*mpiuse.Request{a, b} {
				if !slices.ContainsFunc(small.pairs, func(p mpiuse.Pair) bool { return small.At(p.Recv).Tag == want.Tag }) {
					t.Errorf("tag %d was lost", want.Tag)
				}
			}
		})
	}
}

func TestReduceFindsReverseOrderInARealStep(t *testing.T) {
	needLongReduction(t)
	const n, firstTag = 5000, 1 << 20
	s := readLoggedStep(t, mpitest.Testdata("sedov-4"), 16)
	// The pattern shares its time, link, subtype and size with real messages.
	cover := s.pairs[len(s.pairs)/2]
	send := *s.At(cover.Send)
	at := send.Posted
	for i := range int32(n) {
		send.Tag, send.Posted = firstTag+i, at+mpiuse.Ticks(3*n+i)*2000
		s.add(cover.Send.Rank, send, at+mpiuse.Ticks(n-i)*2000)
	}
	log := s.save(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := reduceLog(t, log, "--while", "match-queue", "--budget", "5m", "--launcher", m.Name)
		small := readLoggedStep(t, filepath.Join(dir, "small.dat"), 16)
		slices.SortFunc(small.pairs, func(a, b mpiuse.Pair) int { return cmp.Compare(a.Send.Index, b.Send.Index) })
		reversed := slices.IsSortedFunc(small.pairs, func(a, b mpiuse.Pair) int { return cmp.Compare(b.Recv.Index, a.Recv.Index) })
		foreign := slices.ContainsFunc(small.pairs, func(p mpiuse.Pair) bool { return small.At(p.Send).Tag < firstTag })
		if len(small.Requests) != 2 || !reversed || foreign {
			t.Errorf("got %d messages on %d ranks; reversed: %v; real messages among them: %v", len(small.pairs), len(small.Requests), reversed, foreign)
		}
	})
}

func programLines(t *testing.T, dir string) int {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "stall.c"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Count(string(text), "\n")
}

func TestReduceKeepsTheHangOfARecording(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for name, calls := range map[string][]string{
			"wrong-tag":          {"MPI_Recv(in[SLOTS], 8, MPI_BYTE, 1, 17,", "MPI_Send(out, 8, MPI_BYTE, 0, 71,"},
			"head-to-head":       {"MPI_Send(out, 80000, MPI_BYTE, 1, 0,", "MPI_Send(out, 80000, MPI_BYTE, 0, 0,"},
			"skipped-collective": {"MPI_Allreduce(", "MPI_Irecv("},
		} {
			if !mpitest.Long() && (m != mpitest.MPICH || name != "wrong-tag") { // Each trial waits out a timeout.
				continue
			}
			_, run := m.Record(t, 2, "--timeout", "300ms", m.Program(t, "cases.c"), name)
			began := time.Now()
			dir := reduceLog(t, run, "--while", "hang", "--runs", "1", "--timeout", "300ms")
			t.Logf("%s took %v", name, time.Since(began))
			text, _ := os.ReadFile(filepath.Join(dir, "stall.c"))
			wantText(t, string(text), calls...)
			o := runProgram(t, m, buildProgram(t, m, filepath.Join(dir, "stall.c")), 2)
			if lines := programLines(t, dir); lines > 100 || o.Exit == 0 || !strings.Contains(o.Stdout, "HANG") {
				t.Errorf("%s: %d lines, %s", name, lines, o)
			}
		}
	})
}

func TestReduceWritesARecordingsReversedTagsAsLoops(t *testing.T) {
	needLongReduction(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := reduceLog(t, recorded(t, m, 2, "loops.c", "reversed", "5000"), "--while", "span>5ms", "--budget", "20s")
		text, _ := os.ReadFile(filepath.Join(dir, "stall.c"))
		wantText(t, string(text), "for (", "MPI_Irecv(", "MPI_Isend(", " - i,")
		if o, lines := runProgram(t, m, buildProgram(t, m, filepath.Join(dir, "stall.c")), 2), programLines(t, dir); lines > 150 || o.Exit != 1 {
			t.Errorf("%d lines, %s", lines, o)
		}
	})
}
