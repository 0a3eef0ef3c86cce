package analysis

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Gap parts slow links from healthy ones. The quickest slow link takes OverNext times
// as long as the slowest healthy one, and Least longer, and OverTypical times as long as their median.
type Gap struct {
	OverNext, OverTypical float64
	Least                 traffic.Time
}

// HostOutliers names the hosts, and the links between them, whose times lie beyond a gap. It leaves out their Ranks.
func HostOutliers(hosts []string, measured []traffic.Link, gap Gap) []Outlier {
	number := map[string]int32{}
	for i, name := range hosts {
		number[name] = int32(i)
	}
	var links []link
	for _, l := range measured {
		links = append(links, link{a: number[l.A], b: number[l.B], floor: floor{flight: l.Time}})
	}
	slices.SortStableFunc(links, func(x, y link) int { return cmp.Compare(x.flight, y.flight) })
	markSlow(links, gap)
	found, _ := group(&traffic.Step{Ranks: len(hosts), Hosts: hosts}, links, func(host int32) int32 { return host }, "host")
	for i := range found {
		found[i].Ranks = nil
	}
	return found
}
