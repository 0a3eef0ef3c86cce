package main

import (
	"io"
	"strings"
	"testing"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	root := newRootCommand()
	addCompletion(root)
	for _, cmd := range root.Commands() {
		if !cmd.Hidden && !strings.Contains(cmd.Example, "mpistalls "+cmd.Name()) {
			t.Errorf("%s has no example of itself", cmd.Name())
		}
	}
}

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
