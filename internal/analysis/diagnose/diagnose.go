// Package diagnose names the causes of a failure, and of what a replay's pass lost.
//
// Each cause has a timeline on each rank: the stretches for which there is
// evidence of it. The stalled stretches are then cut along those timelines, the
// most specific cause first, and what is left is unexplained.
package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A diagnosis is the work on one pass.
type diagnosis struct {
	step *traffic.Step
	*traffic.Pass
	threshold traffic.Time

	waiting []Waiting
	endings []traffic.Ending // by process
	ranks   []rank
	depths  []int32 // by message: the entries that its match had to pass
	costs   []traffic.Time
	room    []interval.Point
	lost    map[culprit]*interval.Builder
}

type culprit struct {
	cause finding.Cause
	rank  int32
}

// Pass returns what a replay's pass lost, in order. waits are the late senders
// and receivers that the log's own schedule dictates.
func Pass(s *traffic.Step, p *traffic.Pass, threshold traffic.Time, waits []finding.Finding) []finding.Finding {
	d := &diagnosis{step: s, Pass: p, threshold: threshold, lost: map[culprit]*interval.Builder{}}
	if p.Stop != traffic.Never { // Stalls that never ended would be charged to whatever came last.
		return nil
	}
	links := d.links()
	d.survey(links)
	for i := range d.ranks {
		d.cutOwn(int32(i))
	}
	for _, l := range links {
		d.cut(l)
	}
	found := d.findings()
	if p.Warmup {
		found = slices.DeleteFunc(found, d.ordinaryInWarmup)
	} else if !slices.ContainsFunc(found, d.outweighsSchedule) {
		found = append(found, waits...)
	}
	finding.Sort(found)
	return found
}

// grave is how many thresholds a cause must cost to be more than the noise of a healthy machine.
const grave = 5

// ordinaryInWarmup reports whether a finding is what a warm-up is there to absorb:
// small costs of setting up, the launcher's last use of a core, and the traffic's own backlog.
func (d *diagnosis) ordinaryInWarmup(f finding.Finding) bool {
	return f.Time < grave*d.threshold || !f.BlamesMPI() && f.Cause != finding.Unexplained
}

// outweighsSchedule reports whether a finding is a fault of this run's own. The
// schedule's waits are the replay's input, and would otherwise bury it.
func (d *diagnosis) outweighsSchedule(f finding.Finding) bool {
	specific := []finding.Cause{finding.SlowCall, finding.PollDelay, finding.MatchQueue, finding.FirstUse}
	return slices.Contains(specific, f.Cause) && f.Time >= grave*d.threshold
}

// A link holds the stalls of the messages from one rank to another.
type link struct {
	src, dst int32
	stalled  []int32 // its stalled messages
	// all covers every stall, and sending the part in which the send was still open.
	all, sending interval.Set
}

func (d *diagnosis) links() []*link {
	byEnds := map[[2]int32]*link{}
	for i := range d.Messages {
		if m := &d.Messages[i]; m.Delivered() && m.Transit() > d.threshold && d.step.Stall(m) > d.threshold {
			key := [2]int32{m.Src, m.Dst}
			if byEnds[key] == nil {
				byEnds[key] = &link{src: m.Src, dst: m.Dst}
			}
			byEnds[key].stalled = append(byEnds[key].stalled, int32(i))
		}
	}
	for _, l := range byEnds {
		var all, sending interval.Builder
		for _, i := range l.stalled {
			m := &d.Messages[i]
			from := m.Ready() + d.step.Idle(m)
			all.Add(from, m.Recv.Done)
			sending.Add(from, min(m.Recv.Done, m.Send.Done))
		}
		l.all, l.sending = all.Set(), sending.Set()
	}
	return slices.SortedFunc(maps.Values(byEnds), func(a, b *link) int {
		return cmp.Or(cmp.Compare(a.src, b.src), cmp.Compare(a.dst, b.dst))
	})
}

// charge gives a culprit the part of rest that its timeline covers, and returns what is left.
func (d *diagnosis) charge(cause finding.Cause, rank int32, rest, timeline interval.Set) interval.Set {
	inside, outside := rest.Split(timeline)
	if key := (culprit{cause, rank}); len(inside) > 0 {
		if d.lost[key] == nil {
			d.lost[key] = &interval.Builder{}
		}
		d.lost[key].AddSet(inside)
	}
	return outside
}

// cutOwn charges what a rank lost by itself. A slow call counts even if no
// message happened to be under way.
func (d *diagnosis) cutOwn(i int32) {
	r := &d.ranks[i]
	d.charge(finding.FirstUse, i, r.connecting, r.connecting)
	d.charge(finding.SlowCall, i, r.slow, r.slow)
	_, rest := r.behind.Split(r.connecting)
	_, rest = rest.Split(r.slow)
	if rest = atLeast(d.charge(finding.Starved, i, rest, r.starved), d.threshold); len(rest) > 0 {
		// An Irecv that searches the unexpected queue delays the next posts, not its own message.
		d.charge(finding.MatchQueue, i, rest, d.searching(i))
	}
}

func (d *diagnosis) cut(l *link) {
	src, dst := &d.ranks[l.src], &d.ranks[l.dst]
	rest := l.all
	// The sender can hold a message up only until its send completes.
	onSender := func(cause finding.Cause, timeline interval.Set) {
		own, _ := l.sending.Split(timeline)
		rest = d.charge(cause, l.src, rest, own)
	}
	rest = d.charge(finding.FirstUse, l.dst, rest, dst.connecting)
	rest = d.charge(finding.SlowCall, l.dst, rest, dst.slow)
	onSender(finding.FirstUse, src.connecting)
	onSender(finding.SlowCall, src.slow)
	_, unbroken := rest.Split(atLeast(dst.starved, d.threshold))
	_, unbroken = unbroken.Split(atLeast(src.starved, d.threshold))
	rest = d.charge(finding.Starved, l.dst, rest, dst.starved)
	onSender(finding.Starved, src.starved)

	// What is left of a stall counts only if it would be one by itself. The rest
	// is the catching up after a cause that has been charged already.
	// A brief loss of the core is no such cause, and does not divide a grave stall.
	bridged, _ := rest.Split(atLeast(unbroken, grave*d.threshold))
	var kept interval.Builder
	kept.AddSet(bridged)
	kept.AddSet(atLeast(rest, d.threshold))
	rest = kept.Set()
	if len(rest) == 0 {
		return
	}
	rest = d.charge(finding.MatchQueue, l.dst, rest, d.searching(l.dst))
	// A side that went untested while its rank drained a burst, and did not compute, is part of the backlog.
	recvsComputing, _ := dst.recvsUnpolled.Split(dst.computing)
	sendsComputing, _ := src.sendsUnpolled.Split(src.computing)
	rest = d.charge(finding.PollDelay, l.dst, rest, recvsComputing)
	onSender(finding.PollDelay, sendsComputing)
	rest = d.charge(finding.PollDelay, l.dst, rest, d.untested(l, true))
	busier, other := l.dst, l.src
	if src.stalledCost > dst.stalledCost {
		busier, other = other, busier
	}
	rest = d.charge(finding.Backlog, busier, rest, d.draining(busier))
	rest = d.charge(finding.Backlog, other, rest, d.draining(other))
	rest = d.charge(finding.PollDelay, l.dst, rest, dst.recvsUnpolled)
	onSender(finding.PollDelay, src.sendsUnpolled)
	rest = d.charge(finding.PollDelay, l.dst, rest, d.untested(l, false))
	rest = d.charge(finding.FirstUse, l.src, rest, d.firstMessage(l))
	rest = atLeast(rest, d.threshold/2)
	d.charge(finding.Unexplained, l.dst, rest, rest)
}

func atLeast(s interval.Set, length traffic.Time) interval.Set {
	return slices.DeleteFunc(slices.Clone(s), func(span interval.Span) bool { return span.Length() < length })
}

func (d *diagnosis) findings() (found []finding.Finding) {
	for key, builder := range d.lost {
		if when := builder.Set(); when.Length() >= d.threshold {
			f := finding.Finding{Cause: key.cause, Rank: int(key.rank), Time: when.Length(), When: when, Warmup: d.Warmup, Facts: d.facts(key, when)}
			if f.Cause == finding.Backlog {
				f.Slowdown = d.slowdown(key.rank, when)
			}
			found = append(found, f)
		}
	}
	return found
}

// slowdown is how many times longer a backlog lasted than its requests take one by
// one on an idle path, or 0 if that is within what honest work may take.
func (d *diagnosis) slowdown(rank int32, when interval.Set) float64 {
	work := max(1, d.workDuring(rank, when, 1))
	if when.Length()-workFactor*work < grave*d.threshold {
		return 0
	}
	return float64(when.Length()) / float64(work)
}
