package diagnose

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// calibratedDepth is the queue at which the cost of an entry was measured. A
// deeper one leaves the caches, and each entry then costs up to workFactor times more.
const calibratedDepth = 2048

// A search is the matching that one receiver had to do.
type search struct {
	finding.Search
	timeline interval.Set
}

// findCosts works out each message's depth, and its cost: its idle time and its search of the match queue.
func (d *diagnosis) findCosts() {
	if d.costs != nil {
		return
	}
	d.depths, d.costs = depths(d.Messages), make([]traffic.Time, len(d.Messages))
	for i := range d.costs {
		d.costs[i] = d.step.Idle(&d.Messages[i]) + d.searchTime(int32(i))
	}
}

// searchTime is what the calibration predicts for matching one message.
func (d *diagnosis) searchTime(message int32) traffic.Time {
	return traffic.Time(float64(d.depths[message]) * d.step.Replay.Idle.Search)
}

// channels lists the messages of each sender, receiver and subtype, in the order of their sends.
func channels(messages []traffic.Message) map[[3]int32][]int32 {
	lists := map[[3]int32][]int32{}
	for i := range messages {
		key := [3]int32{messages[i].Src, messages[i].Dst, int32(messages[i].Subtype)}
		lists[key] = append(lists[key], int32(i))
	}
	return lists
}

// depths counts, for each message, those of its sender, receiver and subtype
// that were sent after it but whose receives were posted before its own. MPI
// compares each such pair once, in the posted queue or in the unexpected one.
func depths(messages []traffic.Message) []int32 {
	result := make([]int32, len(messages))
	for _, sent := range channels(messages) {
		received := make([]interval.Point, len(sent))
		for place, i := range sent {
			received[place] = interval.Point{At: messages[i].Recv.Posted, Value: traffic.Time(place)}
		}
		interval.SortPoints(received)
		tree := make([]int32, len(sent)+1) // a Fenwick tree of the places seen
		for seen, p := range received {
			place, depth := int32(p.Value), int32(seen)
			for at := place; at > 0; at &= at - 1 {
				depth -= tree[at]
			}
			for at := place + 1; int(at) < len(tree); at += at & -at {
				tree[at]++
			}
			result[sent[place]] = depth
		}
	}
	return result
}

// searching is the timeline of match-queue on a receiver: as much of the stalls
// of its out-of-order messages as their searches account for.
func (d *diagnosis) searching(rank int32) interval.Set {
	const deep = 64           // Passing fewer entries costs less than the message itself.
	const nearlyAll = 2.0 / 3 // The calibration is no more exact, so a prediction of this share explains the whole.
	r := &d.ranks[rank]
	if r.search != nil {
		return r.search.timeline
	}
	d.findCosts()
	s := &search{}
	r.search = s
	var stalled interval.Builder
	var predicted float64
	for _, i := range r.ends {
		m := &d.Messages[i]
		cost, depth := d.searchTime(i), int64(d.depths[i])
		if m.Dst != rank || depth < deep || !m.Delivered() {
			continue
		}
		s.Entries, s.Messages, s.Deepest = s.Entries+depth, s.Messages+1, max(s.Deepest, depth)
		// It could have arrived once it was sent and its receive was due.
		if from := max(m.Send.Posted, min(m.Recv.Posted, d.Details[i].Recv.Due)); m.Recv.Done-from > d.threshold {
			stalled.Add(from, m.Recv.Done)
			predicted += float64(cost) * min(max(1, float64(depth)/calibratedDepth), workFactor)
		}
	}
	_, s.timeline = stalled.Set().Split(r.starved)
	left := traffic.Time(predicted)
	if exceeds(left, nearlyAll, s.timeline.Length()) {
		return s.timeline
	}
	for i := range s.timeline {
		if span := &s.timeline[i]; span.Length() >= left {
			span.End, s.timeline = span.Start+left, s.timeline[:i+1]
			break
		}
		left -= s.timeline[i].Length()
	}
	return s.timeline
}
