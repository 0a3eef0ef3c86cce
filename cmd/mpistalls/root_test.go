package main

import (
	"io"
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	for args, want := range map[string]string{
		"completion bash":                   "__start_mpistalls",
		"__complete compare --plot-format ": "svg",
		"__complete sweep --metric ":        "transit.p99",
		"__complete export --format ":       "perfetto",
	} {
		var out strings.Builder
		if exit := run(strings.Split(args, " "), nil, &out, io.Discard); exit != exitOK || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit %d, and no %q in %.200q", args, exit, want, out.String())
		}
	}
}
