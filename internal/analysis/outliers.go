package analysis

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// An Outlier is a rank, host or link whose quickest messages are far slower than
// those of its peers.
type Outlier struct {
	Kind string `json:"kind"` // "rank", "host" or "link"
	// Name is such as "rank 3" or "the link between hosts a and b (ranks 0 and 1)".
	// Package prose writes it.
	Name  string   `json:"name"`
	Ranks []int    `json:"ranks"`
	Hosts []string `json:"hosts,omitempty"`
	// Floor is the one-way time of its quickest message, and Typical that of its peers.
	Floor   traffic.Time `json:"floor"`
	Typical traffic.Time `json:"typical"`
	// ByHost says that it is a host, or a link between hosts.
	ByHost bool `json:"-"`
}

func (f floors) outliers(s *traffic.Step, threshold traffic.Time) []Outlier {
	evidence := evidenceOf(s)
	links := f.links(evidence)
	if evidence.IdlePath && s.Hosts != nil {
		preferIdle(s, links)
	}
	slices.SortFunc(links, func(x, y link) int {
		return cmp.Or(cmp.Compare(x.flight, y.flight), cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b))
	})
	// Links within a host and links between hosts are not each other's peers.
	var local, remote []link
	for _, l := range links {
		if s.Hosts != nil && s.Hosts[l.a] != s.Hosts[l.b] {
			remote = append(remote, l)
		} else {
			local = append(local, l)
		}
	}
	// Healthy links differ by less than this, from one to the next and in all.
	gap := Gap{OverNext: 2, OverTypical: 4, Least: threshold}
	markSlow(local, gap)
	markSlow(remote, gap)
	// One burst that a busy rank notices late looks like a slow link, so as a rule
	// only a glaring one counts. A replay polls throughout, and between its hosts
	// a link that was slow on several occasions is enough.
	for i, l := range remote {
		remote[i].slow = l.glaring || l.slow && evidence.CallTimes && (l.idle || l.occasions >= enoughOccasions)
	}
	byHost, remote := group(s, remote, hostOf(s), "host")
	links = slices.Concat(local, remote)
	for i := range links {
		links[i].slow = links[i].glaring
	}
	byRank, _ := group(s, links, func(rank int32) int32 { return rank }, "rank")
	found := append([]Outlier{}, append(byHost, byRank...)...)
	slices.SortStableFunc(found, func(x, y Outlier) int { return cmp.Compare(y.Floor, x.Floor) })
	return found
}

// preferIdle gives a link between hosts the time that the replay measured on it
// while idle. In the log's traffic, a few bursts may all have met a busy rank.
func preferIdle(s *traffic.Step, links []link) {
	idle := map[[2]string]traffic.Time{}
	for _, l := range s.Replay.Idle.Links {
		idle[[2]string{l.A, l.B}], idle[[2]string{l.B, l.A}] = l.Time, l.Time
	}
	for i, l := range links {
		if t, ok := idle[[2]string{s.Hosts[l.a], s.Hosts[l.b]}]; ok {
			links[i].flight, links[i].idle = t, true
		}
	}
}

// markSlow marks the links, which are in order of floor, that lie beyond the
// widest clear gap. They may be up to two thirds, as one bad rank of three has two
// of the three links.
func markSlow(links []link, gap Gap) {
	const overNoise = 10 // A crowded machine raises a floor to a few mean transits.
	split, widest := len(links), gap.Least
	for i := max(1, (len(links)+2)/3); i < len(links); i++ {
		below, above := links[i-1].flight, links[i].flight
		if above-below > widest && float64(above) > max(gap.OverNext*float64(below), gap.OverTypical*float64(links[(i-1)/2].flight)) {
			split, widest = i, above-below
		}
	}
	var peers floor
	for _, l := range links[:split] {
		peers = peers.join(l.floor)
	}
	for i := split; i < len(links); i++ {
		l := &links[i]
		l.slow, l.typical = true, links[(split-1)/2].flight
		l.glaring = float64(l.flight) > overNoise*peers.transit/float64(peers.messages)
	}
}

// hostOf numbers each host by its first rank.
func hostOf(s *traffic.Step) func(int32) int32 {
	firstRank := map[string]int32{}
	for r, host := range slices.Backward(s.Hosts) {
		firstRank[host] = int32(r)
	}
	return func(rank int32) int32 { return firstRank[s.Hosts[rank]] }
}

// A bundle is the links between two nodes, or all the links of one.
type bundle struct {
	total int
	slow  []link
}

func (b *bundle) add(l link) {
	if b.total++; l.slow {
		b.slow = append(b.slow, l)
	}
}

func (b *bundle) mostlySlow() bool { return 2*len(b.slow) > b.total }

// group explains slow links by the nodes, hosts or ranks, that they join: a node
// that is slow to most of its neighbours, else a pair of nodes. It returns the
// links that are left.
func group(s *traffic.Step, links []link, node func(int32) int32, kind string) (found []Outlier, rest []link) {
	if !slices.ContainsFunc(links, func(l link) bool { return l.slow }) {
		return nil, links
	}
	between := func(l link) path { return path{min(node(l.a), node(l.b)), max(node(l.a), node(l.b))} }
	pairs := map[path]*bundle{}
	var order []path
	for _, l := range links {
		p := between(l)
		if pairs[p] == nil {
			pairs[p], order = &bundle{}, append(order, p)
		}
		pairs[p].add(l)
	}
	nodes := make([]bundle, s.Ranks)
	for _, p := range order {
		l := link{}
		if pairs[p].mostlySlow() {
			l = pairs[p].slow[0]
		}
		nodes[p.from].add(l)
		nodes[p.to].add(l)
	}
	bad := func(n int32) bool { return len(nodes[n].slow) > 1 && nodes[n].mostlySlow() }
	for n := range int32(s.Ranks) {
		if bad(n) {
			found = append(found, outlier(s, kind, node, nodes[n].slow[0], n))
		}
	}
	for _, p := range order {
		if pairs[p].mostlySlow() && !bad(p.from) && !bad(p.to) {
			found = append(found, outlier(s, kind, node, pairs[p].slow[0], p.from, p.to))
		}
	}
	return found, slices.DeleteFunc(links, func(l link) bool {
		p := between(l)
		return l.slow && (pairs[p].mostlySlow() || bad(p.from) || bad(p.to))
	})
}

// outlier is one node or the link between two. Its figures are those of the
// quickest of its slow links.
func outlier(s *traffic.Step, kind string, node func(int32) int32, quickest link, nodes ...int32) Outlier {
	o := Outlier{Kind: kind, Floor: quickest.flight, Typical: quickest.typical, ByHost: kind == "host"}
	for r := range int32(s.Ranks) {
		if slices.Contains(nodes, node(r)) {
			o.Ranks = append(o.Ranks, int(r))
		}
	}
	for _, n := range nodes {
		if s.Hosts != nil && !slices.Contains(o.Hosts, s.Hosts[n]) {
			o.Hosts = append(o.Hosts, s.Hosts[n])
		}
	}
	if len(nodes) == 2 {
		o.Kind = "link"
	}
	return o
}
