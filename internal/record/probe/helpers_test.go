package probe_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

var (
	scratch string
	built   sync.Map
)

func TestMain(m *testing.M) {
	scratch, _ = os.MkdirTemp("", "mpistalls-probe-test-")
	defer os.RemoveAll(scratch) //nolint:errcheck // a temporary folder
	mpitest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// buildOnce makes a file for all tests.
func buildOnce(t *testing.T, name string, build func(out string) error) string {
	t.Helper()
	out := filepath.Join(scratch, name)
	once, _ := built.LoadOrStore(name, sync.OnceValue(func() error { return build(out) }))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return out
}

func library(t *testing.T) string {
	t.Helper()
	return buildOnce(t, "probe.so", func(out string) error { return probe.Build(t.Context(), "cc", out) })
}

func compile(t *testing.T, compiler, source string, flags ...string) string {
	t.Helper()
	mpitest.Need(t, compiler)
	return buildOnce(t, filepath.Base(compiler)+source+strings.Join(flags, ""), func(out string) error {
		text, err := exec.Command(compiler, append(flags, "-g", "-o", out, filepath.Join("testdata", source))...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, text)
		}
		return nil
	})
}

func habits(t *testing.T, m mpitest.MPI) string {
	t.Helper()
	return compile(t, m.CC, "habits.c", "-D_GNU_SOURCE", "-pthread")
}

// start runs a program under the probe. Settings may precede it, as for env.
func start(t *testing.T, m mpitest.MPI, ranks int, program ...string) (spool string, _ *mpitest.Process) {
	t.Helper()
	spool = t.TempDir()
	line := append([]string{"env", "LD_PRELOAD=" + library(t), probe.SpoolVariable + "=" + spool}, program...)
	return spool, mpitest.Start(t, m.Launch(ranks, line...)...)
}

func record(t *testing.T, m mpitest.MPI, ranks int, program ...string) *job {
	t.Helper()
	spool, process := start(t, m, ranks, program...)
	outcome := process.Wait()
	j := read(spool, ranks)
	if outcome.Exit != 0 || j == nil {
		t.Fatal(outcome)
	}
	j.outcome = outcome
	return j
}

// A job is the content of a spool.
type job struct {
	processes []*probe.Process
	folders   []string
	segments  []map[int][][]byte // by rank and thread
	comms     []traffic.Comm
	outcome   mpitest.Outcome
}

// read returns nil until all ranks have started.
func read(spool string, ranks int) *job {
	j := &job{processes: make([]*probe.Process, ranks), folders: make([]string, ranks), segments: make([]map[int][][]byte, ranks)}
	for _, folder := range must(filepath.Glob(filepath.Join(spool, "*"))) {
		segments := map[int][][]byte{}
		for _, s := range must(probe.Segments(folder)) {
			segments[s.Thread] = append(segments[s.Thread], must(probe.ReadSegment(s.Path, nil)))
		}
		text, _ := os.ReadFile(filepath.Join(folder, probe.ProcessFile))
		if p := must(probe.ParseProcess(text)); p.Start != traffic.Never {
			j.processes[p.Rank], j.folders[p.Rank], j.segments[p.Rank] = p, folder, segments
		}
	}
	if slices.Contains(j.processes, nil) {
		return nil
	}
	j.comms = probe.Link(j.processes)
	return j
}

// calls also checks that times never go back.
func (j *job) calls(t *testing.T, rank, thread int) (calls []traffic.Call) {
	t.Helper()
	last := j.processes[rank].Start
	for c, err := range j.processes[rank].Calls(bytes.NewReader(bytes.Join(j.segments[rank][thread], nil)), probe.View{}) {
		if err != nil {
			t.Fatal(err)
		} else if c.Enter < last || c.Exit < c.Enter || c.Inside > c.Exit-c.Enter || c.Starved > c.Inside || c.StarvedBefore+c.SleptBefore > c.Enter-last {
			t.Fatalf("after %d: %+v", last, c)
		}
		last = c.Exit
		own := *c
		own.Posted, own.Done, own.Awaited, own.Sought = slices.Clone(c.Posted), slices.Clone(c.Done), slices.Clone(c.Awaited), slices.Clone(c.Sought)
		own.BytesTo, own.ReceivedFrom = slices.Clone(c.BytesTo), slices.Clone(c.ReceivedFrom)
		calls = append(calls, own)
	}
	return calls
}

// lines finds the line of each site.
func (j *job) lines(t *testing.T, rank int) (lines []string) {
	t.Helper()
	sites := j.processes[rank].Sites
	if sites[0].File != "" {
		for _, s := range sites {
			lines = append(lines, fmt.Sprintf("%s:%s:%d", filepath.Base(s.File), s.Symbol, s.Line))
		}
		return lines
	}
	args := []string{"-e", sites[0].Object}
	for _, s := range sites {
		if args = append(args, fmt.Sprintf("%x", s.Address-1)); s.Object != sites[0].Object {
			t.Fatalf("%s is called from %s, and %s from %s", sites[0].Function, sites[0].Object, s.Function, s.Object)
		}
	}
	for line := range strings.Lines(string(must(exec.Command("addr2line", args...).Output()))) {
		lines = append(lines, strings.Fields(line[strings.LastIndexByte(line, ':')+1:])[0])
	}
	return lines
}

// transcript has a line for each call of thread 0, with failed tests that follow each other as one.
func (j *job) transcript(t *testing.T, rank int) (transcript []string) {
	t.Helper()
	d, lines := describer{job: j, rank: int32(rank)}, j.lines(t, rank)
	calls := j.calls(t, rank, 0)
	var failures int64
	for i, c := range calls {
		text := lines[c.Site] + " " + d.describe(&c)
		// A test with no requests shows no difference between failure and success, but is the last at its site.
		repeats := i+1 < len(calls) && calls[i+1].Site == c.Site
		if c.Function.Class() == traffic.Testing && len(c.Done) == 0 && (repeats || len(c.Awaited)+len(c.Sought) > 0) {
			if failures > 0 {
				transcript = transcript[:len(transcript)-1]
			}
			failures += c.Count
			text += fmt.Sprintf(" x%d", failures)
		} else {
			failures = 0
		}
		transcript = append(transcript, text)
	}
	return transcript
}

// A describer writes +kind(...) for a post, -N for a completion and ?N for a request left open. N counts back from the latest post.
type describer struct {
	*job
	rank   int32
	latest traffic.RequestID
}

func (d *describer) name(index int32) string {
	if index == traffic.None {
		return ""
	}
	name := d.comms[index].Name
	if _, maker, ok := strings.Cut(name, "("); ok {
		return strings.TrimSuffix(maker, ")")
	}
	return name
}

func (d *describer) withNeighbours(index int32) string {
	if c := d.comms[index]; c.Sources != nil {
		return fmt.Sprintf("%s<%v>%v", c.Name, c.Sources[d.rank], c.Targets[d.rank])
	}
	return d.name(index)
}

func (d *describer) describe(c *traffic.Call) string {
	text := c.Function.String()
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			text += fmt.Sprintf(format, args...)
		}
	}
	if c.Comm != traffic.None {
		text += " on=" + d.withNeighbours(c.Comm)
	}
	if c.Made != traffic.None {
		made := d.comms[c.Made]
		add(true, " made=%s%v", d.name(c.Made), made.Members)
		add(made.Remote != nil, "%v", made.Remote)
	}
	add(c.Root != traffic.None, " root=%d", c.Root)
	add(c.Level != 0, " level=%d", c.Level)
	add(c.Bytes+c.Received != 0, " bytes=%d/%d", c.Bytes, c.Received)
	add(c.Operator != traffic.Predefined, " operator=%d", c.Operator)
	add(len(c.BytesTo) > 0, " to%v", c.BytesTo)
	add(len(c.ReceivedFrom) > 0, " from%v", c.ReceivedFrom)
	for _, r := range c.Posted {
		switch d.latest = r.ID; r.Kind {
		case traffic.Collective:
			add(true, " +%s(%s,%d,%d)", r.Function, d.withNeighbours(r.Comm), r.Peer, r.Size)
		case traffic.Other:
			add(true, " +other(%s,%d)", d.name(r.Comm), r.Size)
		default:
			add(true, " +%s(%s,%d,%d,%d)", []string{"recv", "send", "ssend", "bsend", "rsend", "probe"}[r.Kind], d.name(r.Comm), r.Peer, r.Tag, r.Size)
		}
	}
	for _, done := range c.Done {
		add(true, " -%d", d.latest-done.ID)
		add(done.Peer != 0 || done.Tag != 0 || done.Size != 0, "(%d,%d,%d)", done.Peer, done.Tag, done.Size)
		add(done.Cancelled, " cancelled")
		add(done.Freed, " freed")
	}
	for _, id := range c.Awaited {
		add(true, " ?%d", d.latest-id)
	}
	for _, r := range c.Sought {
		add(true, " ?(%s,%d,%d)", d.name(r.Comm), r.Peer, r.Tag)
	}
	return text
}
