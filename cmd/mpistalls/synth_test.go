package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestSynthCommand(t *testing.T) {
	out := filepath.Join(t.TempDir(), "flood.dat.zst")
	const logs = "../../testdata/sedov-2"
	for _, c := range []struct {
		args []string
		exit int
		want string
	}{
		{[]string{"synth", "flood", "--messages", "1234", "-o", out}, exitOK, ""},
		{[]string{"analyze", out}, exitOK, "1,234 messages"},
		{[]string{"synth", "flood", "-o", out}, exitUsage, "exists"},
		{[]string{"synth", "ping-pong", "--messages", "3"}, exitOK, "## Number of requests: 6"},
		{[]string{"synth", "--like", logs, "--step", "1"}, exitOK, "## Number of requests: 28"},
		{[]string{"synth", "--like", logs, "--step", "1", "--ranks", "6"}, exitOK, "## Number of MPI ranks: 6"},
		{[]string{"synth", "--like", logs}, exitUsage, "--step"},
		{[]string{"synth", "--like", logs, "--size", "8"}, exitUsage, "--size does not go with --like"},
		{[]string{"synth", "halo", "--step", "3"}, exitUsage, "only with --like"},
		{[]string{"synth", "ring"}, exitUsage, "choose from ping-pong"},
	} {
		var text strings.Builder
		if exit := run(c.args, nil, &text, &text); exit != c.exit || !strings.Contains(text.String(), c.want) {
			t.Errorf("%v: exit %d, want %d and %q in:\n%.500s", c.args, exit, c.exit, c.want, text.String())
		}
	}
}
