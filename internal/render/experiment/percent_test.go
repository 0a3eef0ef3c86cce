package experiment

import "testing"

func TestASmallShareKeepsADigit(t *testing.T) {
	for share, want := range map[float64]string{0: "0.0%", 0.0004: "0.04%", -0.00002: "-0.002%", 0.005: "0.5%", 0.231: "23.1%"} {
		if got := percent(share); got != want {
			t.Errorf("%v: got %s, want %s", share, got, want)
		}
	}
}
