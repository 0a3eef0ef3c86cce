package result_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/traffic"
)

func remove(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.Remove(filepath.Join(dir, name)))
	}
}

func refused(t *testing.T, want string, dirs ...string) {
	t.Helper()
	if _, err := result.Open(dirs...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestBadManifest(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{`"format": 1`, `"format": 2`, "has format 2, and this mpistalls reads up to 1; install a newer one"},
		{"\"format\": 1,\n \"step\": 1", `"format": 2, "step": "of another type"`, "install a newer one"},
		{`"format": 1`, `"other": 1`, "no format version"},
		{`"ranks": 2`, `"ranks": 3`, "a rank is on no process"},
		{`"ranks": 2`, `"ranks": 2000000000`, "impossible"},
		{`"tick_rate": 2596120231`, `"tick_rate": 0`, "no tick rate"},
		{`"error": 0`, `"error": -5`, "clock offsets"},
		{`"ahead": 0`, `"ahead": 9000000000000000000`, "clock offsets"},
		{`"time": 626`, `"time": -626`, "idle times"},
		{`"size": 32`, `"size": 4`, "idle times"},
		{`"clocks": [`, `"clocks": `, "run.json is damaged"},
	} {
		dir := stored(t, "finished")
		write(t, dir, "run.json", bytes.Replace(read(t, dir, "run.json"), []byte(c.old), []byte(c.edited), 1))
		refused(t, c.want, dir)
	}
}

func TestUnknownKeysAndFilesAreIgnored(t *testing.T) {
	dir := stored(t, "finished")
	want := sumUp(t, open(t, dir), 0)
	write(t, dir, "run.json", append([]byte(`{"later": [1],`), read(t, dir, "run.json")[1:]...))
	write(t, dir, "process-2.rec", []byte("no process of this launch"))
	same(t, "pass", sumUp(t, open(t, filepath.Join(dir, "run.json")), 0), want)
}

func TestBadTraceFile(t *testing.T) {
	dir := stored(t, "finished")
	whole := read(t, dir, traces[1])
	for _, length := range []int{0, 100, 5000, 6000, len(whole) - 1} {
		write(t, dir, traces[1], whole[:length])
		refused(t, "process-1.rec: the file is cut short", dir)
	}
	write(t, dir, traces[1], bytes.Repeat([]byte("text\n"), 2000))
	refused(t, "process-1.rec: not a record file", dir)
	write(t, dir, traces[1], read(t, dir, traces[0]))
	refused(t, "process-1.rec is from another launch or process", dir)
	write(t, dir, traces[1], read(t, stored(t, "hung"), traces[1]))
	refused(t, "process-1.rec is from another launch or process", dir)
}

func TestMissingTraceFile(t *testing.T) {
	dir := stored(t, "finished")
	remove(t, dir, traces[0])
	step := open(t, dir)
	same(t, "silent ranks", step.Silent, []int{0})
	same(t, "states", states(step), []traffic.State{traffic.Missing, traffic.Finished})
	same(t, "finished", result.Finished(dir), false)
	f := sumUp(t, step, 0)
	same(t, "messages, open requests and bytes", []int{f.Messages, f.Open, int(f.Bytes)}, []int{28, 28, 181709})

	remove(t, dir, traces[1])
	refused(t, "holds no process-N.rec file", dir)
	remove(t, dir, "run.json")
	same(t, "Is", result.Is(dir), false)
	refused(t, "run.json", dir)
}

func TestPartsOfOneLaunch(t *testing.T) {
	whole, first, second := stored(t, "hung"), stored(t, "hung"), stored(t, "hung")
	remove(t, first, traces[1])
	remove(t, second, traces[0])
	// Each host saw no life in the other's process, because it had no file of it.
	write(t, first, "failure.json", []byte(`{"silent":[1]}`))
	write(t, second, "failure.json", []byte(`{"silent":[0]}`))
	for _, dirs := range [][]string{{first, second}, {second, first}, {first, whole, first}} {
		step := open(t, dirs...)
		same(t, "pass", sumUp(t, step, 0), sumUp(t, open(t, whole), 0))
		same(t, "states", states(step), []traffic.State{traffic.Hung, traffic.Hung})
	}
	refused(t, "is from another launch", first, stored(t, "finished"))
}

func TestSilentProcessVanished(t *testing.T) {
	dir := stored(t, "hung")
	write(t, dir, "failure.json", []byte(`{"silent":[1]}`))
	same(t, "states", states(open(t, dir)), []traffic.State{traffic.Hung, traffic.Vanished})
}

func TestClockOffsetsApply(t *testing.T) {
	dir := stored(t, "finished")
	done := func() traffic.Time { // of a receive on process 1
		p, err := open(t, dir).Pass(0)
		must(t, err)
		return p.Messages[0].Recv.Done
	}
	raw := done()
	m, err := result.ReadManifest(dir)
	must(t, err)
	for _, c := range []struct{ first, last, least, most int64 }{{5000, 5000, 5000, 5000}, {5000, 9000, 5001, 8999}} {
		m.Clocks[0].Offsets[1].Ahead, m.Clocks[1].Offsets[1].Ahead = c.first, c.last
		must(t, m.Save(dir, 0))
		if earlier := int64(raw - done()); earlier < c.least || earlier > c.most {
			t.Errorf("with a clock %d and then %d ahead, the receive is %d earlier", c.first, c.last, earlier)
		}
	}
}

func TestClaim(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "result")
	must(t, result.Claim(dir, "first"))
	write(t, dir, traces[0], nil)
	must(t, result.Claim(dir, "first"))
	if result.Claim(dir, "second") == nil {
		t.Error("a second launch got the folder")
	}
	if result.Settle(dir, "first"); result.Claim(dir, "first") == nil {
		t.Error("a settled folder was claimed again")
	}
	same(t, "who reports", []bool{result.Failure{}.Claim(dir), result.Failure{}.Claim(dir)}, []bool{true, false})
}

// A process that was killed together with its guard leaves an old header, which must not make it the first to die.
func TestInterimHeaderGivesNoTimeOfDeath(t *testing.T) {
	const interim = 512 + 32
	dir := mpitest.Stored(t, "incomplete-kill")
	_ = os.Remove(filepath.Join(dir, "first-to-die.rec"))
	for process, name := range traces {
		data := read(t, dir, name)
		data[48], data[interim] = 0, 1
		write(t, dir, name, data)
		e := open(t, dir).Replay.Processes[process]
		same(t, "ending", []any{e.State, e.Seen}, []any{traffic.Interrupted, traffic.Never})
	}
}
