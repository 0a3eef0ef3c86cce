package probe_test

import (
	"bytes"
	"testing"

	"github.com/mpistalls/mpistalls/internal/record/probe"
)

func BenchmarkDecode(b *testing.B) {
	process, segment := stored()
	p := must(probe.ParseProcess(process))
	probe.Link([]*probe.Process{p})
	calls := 0
	for b.Loop() {
		for range p.Calls(bytes.NewReader(segment), probe.View{}) {
			calls++
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(calls), "ns/call")
}
