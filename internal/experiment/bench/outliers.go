package bench

import (
	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/traffic"
)

var (
	// A healthy fabric's farthest hosts are a few switches more apart than its nearest.
	latencyGap = analysis.Gap{OverNext: 2, OverTypical: 3, Least: 1000}
	// A link that has lost half of its lanes must stand out.
	bandwidthGap = analysis.Gap{OverNext: 1.3, OverTypical: 1.7}
	// Ranks that take turns on a core are half as fast, so healthy pairs differ by that.
	crowdedGap = analysis.Gap{OverNext: 2, OverTypical: 4, Least: 10_000}
)

// LeastHosts is the fewest hosts among which one can stand out.
const LeastHosts = 3

// Outliers names the hosts and links that stand out in a test of all pairs. A link counts with its slower direction.
func (r *Result) Outliers(t *Test) (found []Finding) {
	gap := map[string]analysis.Gap{PairLatency: latencyGap, PairBandwidth: bandwidthGap}[t.Name]
	if r.Crowded() {
		gap = crowdedGap
	}
	var links []traffic.Link
	place := map[[2]string]int{}
	for _, row := range t.Rows {
		a, b := min(row.Hosts[0], row.Hosts[1]), max(row.Hosts[0], row.Hosts[1])
		if i, met := place[[2]string{a, b}]; met {
			links[i].Time = max(links[i].Time, row.P50)
		} else {
			place[[2]string{a, b}], links = len(links), append(links, traffic.Link{A: a, B: b, Time: row.P50})
		}
	}
	for _, o := range analysis.HostOutliers(r.Hosts(), links, gap) {
		f := Finding{Kind: SlowHost, Hosts: o.Hosts, Time: o.Floor, Usual: o.Typical, Row: Row{Size: t.Rows[0].Size}}
		if len(o.Hosts) == 2 {
			f.Kind = SlowLink
		}
		found = append(found, f)
	}
	return found
}

// Covers reports whether a slow host or link lies on the path between two hosts.
func (f Finding) Covers(a, b string) bool {
	on := func(host string) bool { return host == a || host == b }
	return on(f.Hosts[0]) && on(f.Hosts[len(f.Hosts)-1])
}
