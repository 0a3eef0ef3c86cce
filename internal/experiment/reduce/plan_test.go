package reduce

import (
	"fmt"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestOnlyAHangsTrialsAreHurried(t *testing.T) {
	log, recording := &traffic.Step{SyncLimit: 64}, &traffic.Step{Program: &traffic.Program{}}
	for _, c := range []struct {
		step  *traffic.Step
		while string
		given Given
		want  string
	}{
		{log, "span>1s", Given{}, "[--sync-limit=64 --threshold=1ms] [] 10"},
		{log, "hang", Given{}, "[--sync-limit=64 --threshold=1ms --timeout=2s] [--timeout=30s] 10"},
		{log, "hang", Given{Timeout: true}, "[--sync-limit=64 --threshold=1ms] [] 10"},
		{recording, "hang", Given{}, "[--timeout=1s] [] 3"},
		{recording, "hang", Given{Timeout: true, Runs: true}, "[--timeout=30s] [] 10"},
	} {
		while, err := gate.Parse(c.while)
		if err != nil {
			t.Fatal(err)
		}
		o := Options{While: while, Threshold: time.Millisecond, Runs: 10}
		o.Fit(c.step, 30*time.Second, c.given)
		if got := fmt.Sprint(o.Args, o.Patient, o.Runs); got != c.want {
			t.Errorf("%s with %+v: got %s, want %s", c.while, c.given, got, c.want)
		}
	}
}
