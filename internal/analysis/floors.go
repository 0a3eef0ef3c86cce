package analysis

import (
	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
)

// A path is the messages from one rank to another.
type path struct{ from, to int32 }

// A floor is the quickest that any message crossed a path. A busy machine delays
// some messages and a slow link all of them, so noise barely moves it.
type floor struct {
	// flight runs from the post of the send, since an eager message whose receive
	// is posted late has no transit even on a slow link.
	flight traffic.Time
	// awaited counts the messages that spent most of their flight with both ends
	// posted. Without them, a long flight shows only a late receiver.
	awaited int64
	// least is the shortest transit, which stands in for flight if too few were awaited.
	least traffic.Time
	// occasions counts flights that do not overlap, and so did not share one mishap.
	// A pass adds no more than are enough.
	occasions int64
	// The messages and their summed transit measure the noise.
	messages int64
	transit  float64
}

func (f floor) join(g floor) floor {
	return floor{min(f.flight, g.flight), f.awaited + g.awaited, min(f.least, g.least),
		f.occasions + g.occasions, f.messages + g.messages, f.transit + g.transit}
}

// A link is judged only if it carried this many messages, in both directions
// together. More are needed where a completion is stamped only once it is noticed,
// for at least one to have been noticed at once.
const enoughNoticed, enoughTimed = 8, 3

// enoughOccasions are a first, a last, and one between them.
const enoughOccasions = 3

type floors map[path]floor

// add takes in one pass.
func (f floors) add(t *indexed) {
	type entry struct {
		from                int32
		firstDone, lastSent traffic.Time
		floor
	}
	type tally struct {
		slot []int32 // by sender: 1 + its index in list
		list []entry
	}
	found := make([][]entry, t.step.Ranks)
	parallel.Each(t.step.Ranks, func(rank int, scratch *tally) {
		if scratch.slot == nil {
			scratch.slot = make([]int32, t.step.Ranks)
		}
		list := scratch.list[:0]
		for _, i := range t.receives[rank] {
			m := t.message(i)
			if !m.Delivered() || m.Src == m.Dst {
				continue
			}
			if scratch.slot[m.Src] == 0 {
				list = append(list, entry{m.Src, traffic.Never, -traffic.Never, floor{flight: traffic.Never, least: traffic.Never, occasions: 1}})
				scratch.slot[m.Src] = int32(len(list))
			}
			e, flight := &list[scratch.slot[m.Src]-1], m.Recv.Done-m.Send.Posted
			copying := t.copyTime(m)
			e.flight, e.least = min(e.flight, max(0, flight-copying)), min(e.least, max(0, m.Transit()-copying))
			e.messages, e.transit = e.messages+1, e.transit+float64(m.Transit())
			if e.firstDone, e.lastSent = min(e.firstDone, m.Recv.Done), max(e.lastSent, m.Send.Posted); e.firstDone < e.lastSent {
				e.occasions = 2
			}
			if 2*m.Transit() >= flight {
				e.awaited++
			}
		}
		if t.evidence.CallTimes { // Nothing else is judged by occasions.
			for _, i := range t.receives[rank] { // They are in no order of time.
				if m := t.message(i); m.Delivered() && m.Src != m.Dst {
					if e := &list[scratch.slot[m.Src]-1]; e.firstDone < m.Send.Posted && m.Recv.Done < e.lastSent {
						e.occasions = enoughOccasions
					}
				}
			}
		}
		for _, e := range list {
			scratch.slot[e.from] = 0
			if t.evidence.CallTimes || e.messages >= enoughNoticed/2 {
				found[rank] = append(found[rank], e)
			}
		}
		scratch.list = list
	})
	for to, list := range found {
		for _, e := range list {
			key := path{e.from, int32(to)}
			if known, ok := f[key]; ok {
				e.floor = known.join(e.floor)
			}
			f[key] = e.floor
		}
	}
}

// copyTime allows for a message's size, so that a path which carries only large
// messages does not look slow. Without an idle path, that is a byte per unit of time.
func (t *indexed) copyTime(m *traffic.Message) traffic.Time {
	if !t.evidence.IdlePath {
		return traffic.Time(m.Size)
	}
	empty := *m
	empty.Size = 0
	return max(0, t.step.Idle(m)-t.step.Idle(&empty))
}

// A link joins two ranks, or two hosts, with a <= b.
type link struct {
	a, b int32
	floor
	// A slow link's floor lies far above the typical one of its peers. It is
	// glaring if it lies far above their mean transit too.
	slow, glaring bool
	idle          bool // flight was measured without other traffic
	typical       traffic.Time
}

// links joins the two directions of each path that has enough messages to judge.
// Their mean does not depend on the clocks' offset. Only measured clocks can do
// with one direction.
func (f floors) links(e Evidence) (links []link) {
	enough := int64(enoughNoticed)
	if e.CallTimes {
		enough = enoughTimed
	}
	for p, there := range f {
		back, both := f[path{p.to, p.from}]
		if both && p.from > p.to || !both && !e.MeasuredClocks || there.messages+back.messages < enough {
			continue
		}
		l := link{a: min(p.from, p.to), b: max(p.from, p.to), floor: there}
		if both {
			l.floor = there.join(back)
		}
		switch {
		case l.awaited < enough:
			l.flight = l.least
		case there.awaited > 0 && back.awaited > 0: // or one direction says little about the link
			l.flight = (there.flight + back.flight) / 2
		}
		links = append(links, l)
	}
	return links
}
