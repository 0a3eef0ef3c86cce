package probe_test

import (
	"os/exec"
	"reflect"
	"testing"

	"github.com/mpistalls/mpistalls/internal/record/probe"
)

func TestAReplaysSlowLoopOfTestsIsSpinning(t *testing.T) {
	gaps := compile(t, "cc", "gaps.c", "-ffunction-sections", "-Wl,--gc-sections")
	// At 1,500 ns, a program's mean gap takes three tests to rise.
	for gap, want := range map[string]string{"400": "0 0 ", "1500": "97 0 ", "2001": "100 100 "} {
		if got := string(must(exec.Command(gaps, gap).Output())); got != want {
			t.Errorf("gaps of %s ns: got %q, want %q", gap, got, want)
		}
	}
}

func TestASkimLeavesOutOnlyCommunicators(t *testing.T) {
	const before, after = "mpistalls probe 1\nworld\t0\t2\t0\n", "start\t5\nfinalize\t9\n"
	got := must(probe.SkimProcess([]byte(before + "comm\t0\t\t-1\t0\t 0 2 1\t\nname\t0\tall\n" + after)))
	if want := must(probe.ParseProcess([]byte(before + after))); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
