//go:build linux && cgo

package control

import (
	"strings"
	"testing"
)

func TestPreloadingKeepsOtherToolsFirst(t *testing.T) {
	for env, want := range map[string]string{
		"A=1":                      "A=1 LD_PRELOAD=/l/libmpi.so",
		"LD_PRELOAD=tool.so A=1":   "LD_PRELOAD=tool.so:/l/libmpi.so A=1",
		"LD_PRELOAD=:/l/libmpi.so": "",
	} {
		if got := strings.Join(preloading(strings.Fields(env), "/l/libmpi.so"), " "); got != want {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}
