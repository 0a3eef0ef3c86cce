package mpiuse_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ulikunitz/xz"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func noted(logs *mpiuse.Logs, text string) bool {
	return strings.Contains(strings.Join(logs.Notes, " "), text)
}

func TestEveryCompressionIsReadOrNamed(t *testing.T) {
	var packed bytes.Buffer
	z := must(xz.NewWriter(&packed))
	must(z.Write([]byte(sedov(0, 2))))
	must(0, z.Close())
	logs := open(t, folder(t, map[string]string{
		swiftName(0, 2) + ".xz": packed.String(), swiftName(1, 2): sedov(1, 2),
		swiftName(0, 1) + ".bz2": string(must(os.ReadFile("testdata/rank0-step1.bz2"))), swiftName(1, 1): sedov(1, 1),
		swiftName(0, 8) + ".lz4": "", "Copy of " + swiftName(1, 8): "", "._" + swiftName(1, 8): "",
	}))
	if must(readAll(logs, nil)) != must(readAll(openText(sedov(0, 1)+sedov(1, 1)+sedov(0, 2)+sedov(1, 2)))) {
		t.Error("differs from the plain files")
	}
	if !noted(logs, ".lz4") || !noted(logs, "Copy of") || noted(logs, "._") {
		t.Errorf("notes %q", logs.Notes)
	}
}

func TestTimestepsAsUsersKeepThem(t *testing.T) {
	own := string(must(os.ReadFile("../testdata/sedov-2/timesteps.txt")))
	old := strings.ReplaceAll(own, "37.939", "99.000")
	for name, c := range map[string]struct {
		files map[string]string
		note  string // if the times stay unknown
	}{
		"beside an old one": {files: map[string]string{"timesteps.txt": own, "timesteps_old.txt": old, "timesteps_2.txt": old}},
		"named by SWIFT":    {files: map[string]string{"steps.txt": own, "timesteps.txt": old, "used_parameters.yml": "S: {timestep_file_name: steps}"}},
		"compressed":        {files: map[string]string{"timesteps.txt.gz": gzipped(own)}},
		"CR":                {files: map[string]string{"timesteps.txt": strings.ReplaceAll(own, "\n", "\r")}},
		"a column added":    {files: map[string]string{"timesteps.txt": strings.ReplaceAll(strings.ReplaceAll(own, "\n", " 1.5\n"), "[ms] 1.5", "[ms] mine")}},
		"only an old one":   {map[string]string{"timesteps_old.txt": old}, "rename it"},
		"two runs":          {map[string]string{"timesteps_2.txt": own, "timesteps_4.txt": old}, "disagree"},
		"decimal commas":    {map[string]string{"timesteps.txt": strings.ReplaceAll(own, ".", ",")}, "cannot be read"},
	} {
		c.files["a.dat"] = send
		logs := open(t, folder(t, c.files))
		want := mpiuse.Timestep{Wall: 37939 * time.Microsecond, Dead: 20192 * time.Microsecond, Other: true}
		if got, known := logs.Run.Timesteps[1]; known != (c.note == "") || known && got != want || !noted(logs, c.note) {
			t.Errorf("%s: got %+v, notes %q", name, got, logs.Notes)
		}
	}
}

func TestAnAppendedOutputWithTwoTickRates(t *testing.T) {
	start := func(hz string) string {
		return "[0000] main: CPU frequency used for tick conversion: " + hz + " Hz\n" + strings.Repeat("a step\n", 100_000)
	}
	dir := folder(t, map[string]string{"a.dat": send, "job.out": start("2000000000") + start("3000000000")})
	if logs := open(t, dir); logs.Run.TickRate != 0 || !noted(logs, "3000000000 Hz") {
		t.Errorf("got %g Hz, notes %q", logs.Run.TickRate, logs.Notes)
	}
	_, err := mpiuse.Open([]string{dir}, mpiuse.Options{Output: dir + "/job.out"})
	wantError(t, err, "2000000000 Hz", "--tick-rate")
	if logs := open(t, folder(t, map[string]string{"a.dat": send, "job.out": start("2000000000") + start("2000000100")})); logs.Run.TickRate != 2e9 {
		t.Errorf("a restart on the same nodes gave %g Hz", logs.Run.TickRate)
	}
}

func TestMessageLimitIsYAML(t *testing.T) {
	for text, want := range map[string]int64{
		"Scheduler:\n  mpi_message_limit: \"64\"\n":               64 << 10,
		"Scheduler:\n  mpi_message_limit : 64 # KiB\n":            64 << 10,
		"A:\r  b: 1\r  b: 2\rScheduler:\r  mpi_message_limit: 64": 64 << 10,
		"Scheduler: {mpi_message_limit: 0}":                       0,
		"Scheduler:\n  mpi_message_limit: 64 MB\n":                -1,
		"Scheduler:\n  # mpi_message_limit: 64\n":                 -1,
		"Scheduler: [": -1,
	} {
		logs := open(t, folder(t, map[string]string{"a.dat": send, "used_parameters.yml": text}))
		if got := logs.Run.MessageLimitAt(1); got != want || noted(logs, "--sync-limit") != (want < 0) {
			t.Errorf("%q: got %d, notes %q", text, got, logs.Notes)
		}
	}
}

func TestMessageLimitChangesAtARestart(t *testing.T) {
	const key = "Scheduler:\n  mpi_message_limit: "
	run := open(t, folder(t, map[string]string{"a.dat": send, "used_parameters.yml": key + "4",
		"used_parameters.yml.3": key + "64", "used_parameters.yml.7": "---\n# nothing changed\n...\n", "used_parameters.yml.10": key + "1"})).Run
	var got []int64
	for _, step := range []int{3, 4, 8, 11} {
		got = append(got, run.MessageLimitAt(step)>>10)
	}
	if !slices.Equal(got, []int64{4, 64, 64, 1}) {
		t.Errorf("got %v KiB", got)
	}
}
