package mpiuse_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestFilesBesideTheLogs(t *testing.T) {
	run := open(t, "../testdata/sedov-2/"+swiftName(0, 1)).Run
	step := mpiuse.Timestep{Wall: 37939 * time.Microsecond, Dead: 20192 * time.Microsecond, Other: true}
	if run.TickRate != 2596120231 || run.Ranks != 2 || run.MessageLimit != 4096 || run.Timesteps[1] != step || !slices.Equal(run.Hosts(1), []string{"vm", "vm"}) {
		t.Errorf("got %+v", run)
	}
	run = open(t, "../testdata/sedov2019-4").Run
	step = mpiuse.Timestep{Wall: 10870 * time.Microsecond, Dead: -1, Other: true}
	if run.Ranks != 4 || run.MessageLimit != 4096 || run.Timesteps[1] != step || run.Hosts(1) != nil {
		t.Errorf("2019: got %+v", run)
	}
}

func TestHostsChangeAtARestart(t *testing.T) {
	run := open(t, folder(t, map[string]string{"a.dat": send, "rank_hostname.log": "0 0 a\n0 1 a\n# step rank hostname\n5 0 b\n5 1 c\n"})).Run
	if got := slices.Concat(run.Hosts(0), run.Hosts(5), run.Hosts(6)); strings.Join(got, "") != "aaaabc" {
		t.Errorf("got %v", got)
	}
}

func TestHostsAreReadByTheirHeaderOrNotAtAll(t *testing.T) {
	for text, want := range map[string]string{"hostname,rank,step\rb,1,0\ra,0,0": "a b", "0 0 a\n0 2 c\n": "", "0 0 a x\n5 0 b\n": ""} {
		logs := open(t, folder(t, map[string]string{"a.dat": send, "rank_hostname.log": text}))
		if got := strings.Join(logs.Run.Hosts(1), " "); got != want || noted(logs, "hosts are unknown") != (want == "") {
			t.Errorf("%q: got %q, notes %q", text, got, logs.Notes)
		}
	}
}

func TestWhereTheTickRateComesFrom(t *testing.T) {
	output := func(hz string) string { return "[0000] main: CPU frequency used for tick conversion: " + hz + " Hz\n" }
	dir := folder(t, map[string]string{"a.dat": send, "stated": "## Tick rate: 4GHz\n" + send, "slurm-1.out": output("2000000000"), "job.o2": output("3000000000")})
	if logs := open(t, dir); logs.Run.TickRate != 0 || len(logs.Notes) != 1 || logs.Run.MessageLimit != -1 {
		t.Errorf("outputs that disagree gave %+v", logs)
	}
	for want, logs := range map[float64]*mpiuse.Logs{
		3e9: must(mpiuse.Open([]string{dir}, mpiuse.Options{Output: dir + "/job.o2"})),
		4e9: open(t, dir+"/stated"),
		5e9: must(mpiuse.Open([]string{dir + "/stated"}, mpiuse.Options{TickRate: 5e9})),
	} {
		if logs.Run.TickRate != want {
			t.Errorf("got %g Hz, want %g", logs.Run.TickRate, want)
		}
	}
	_, err := mpiuse.Open([]string{dir}, mpiuse.Options{Output: dir + "/a.dat"})
	wantError(t, err, "CPU frequency")
}

func TestParseTickRate(t *testing.T) {
	for text, want := range map[string]float64{
		"2.6GHz": 2.6e9, "2600 mhz": 2.6e9, "2.6e9": 2.6e9, "2.6G": 2.6e9, "2600000000 Hz": 2.6e9,
		"2.6": 0, "2,6GHz": 0, "NaN": 0, "-1GHz": 0, "": 0, "2.6gk": 0,
	} {
		if got, err := mpiuse.ParseTickRate(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %g, error %v", text, got, err)
		}
	}
}

func TestRestartLeavesStaleFiles(t *testing.T) {
	logs := open(t, "../testdata/restart-4")
	if !slices.Equal(logs.Steps(), []int{2, 4, 5, 6, 7, 8}) || len(logs.Notes) != 1 || !strings.Contains(logs.Notes[0], swiftName(3, 2)) {
		t.Errorf("steps %v, notes %q", logs.Steps(), logs.Notes)
	}
}

func TestAStepThatRanAgainAfterARestart(t *testing.T) {
	again := func(rank int) string { return strings.ReplaceAll(sedov(rank, 8), " xv ", " rho ") }
	files := map[string]string{swiftName(0, 8): sedov(0, 8), swiftName(1, 8): sedov(1, 8), swiftName(0, 3): again(0)}
	_, err := open(t, folder(t, files)).Read(8)
	wantError(t, err, swiftName(0, 8), swiftName(0, 3), "restart")

	files[swiftName(1, 3)] = again(1)
	logs := open(t, folder(t, files))
	if must(readAll(logs, nil)) != must(readAll(openText(again(0)+again(1)))) || !strings.Contains(logs.Notes[0], swiftName(1, 8)) {
		t.Errorf("the later run was not the one read; notes %q", logs.Notes)
	}
}

func TestDumpsAreKeptApart(t *testing.T) {
	logs := open(t, "../testdata/dump-4")
	ordinary, dump := must(logs.Read(14)), must(logs.ReadDump(14))
	if logs.HasDump(13) || ordinary.Dump || len(ordinary.Files) != 4 || !dump.Dump || len(dump.Requests[0]) != 3168 || len(dump.Requests[3]) != 0 {
		t.Errorf("ordinary files %v, dumps %v", ordinary.Files, dump.Files)
	}
	if !must(open(t, dump.Files...).Read(14)).Dump {
		t.Error("a step with only dumps does not read as one")
	}
}

func TestScanStopsAtAnError(t *testing.T) {
	stop, calls := errors.New("stop"), 0
	_, err := open(t, "../testdata/gravity-8").Scan(14, func(*mpiuse.Row) error { calls++; return stop })
	if !errors.Is(err, stop) || calls != 1 {
		t.Errorf("%d calls, error %v", calls, err)
	}
}

func TestACutFileSpoilsOnlyItsOwnStep(t *testing.T) {
	logs := open(t, folder(t, map[string]string{swiftName(0, 1): sedov(0, 1), swiftName(0, 2): header + strings.Replace(send, " 1 0 ", " 2 0 ", 1) + "51 2"}))
	must(logs.Read(1))
	_, err := logs.Read(2)
	wantError(t, err, swiftName(0, 2)+":3:", "cut")
}
