package diagnose

import (
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// isFirst reports whether a message is the first between its two ranks in a cold pass.
func (d *diagnosis) isFirst(message int32) bool {
	if !d.Cold || message < 0 {
		return false
	}
	m := &d.Messages[message]
	for i := message - 1; i >= 0 && d.Messages[i].Src == m.Src; i-- { // They are in the order of their sends.
		if d.Messages[i].Dst == m.Dst {
			return false
		}
	}
	return true
}

// connectingCalls returns the long calls that sent a first message, if there are
// several. One alone may be any slow call.
func (d *diagnosis) connectingCalls() map[*traffic.Event]bool {
	calls, messages := map[*traffic.Event]bool{}, map[int32]bool{}
	for i := range d.Events {
		e := &d.Events[i]
		if e.Kind == traffic.PostCall && e.End-e.Start-e.Queued >= d.threshold && d.isFirst(e.Message) &&
			d.Messages[e.Message].Send.Posted == e.Start {
			calls[e], messages[e.Message] = true, true
		}
	}
	if len(messages) < 2 {
		return nil
	}
	return calls
}

// firstMessage is the stall of a link's first message, provided that most of
// those which became ready after it had arrived did not stall.
func (d *diagnosis) firstMessage(l *link) interval.Set {
	if !d.isFirst(l.stalled[0]) {
		return nil
	}
	first, balance := &d.Messages[l.stalled[0]], 0
	for _, i := range d.ranks[l.dst].ends {
		switch m := &d.Messages[i]; {
		case m.Src != l.src || m.Dst != l.dst || m.Ready() < first.Recv.Done:
		case d.step.Stall(m) > d.threshold:
			balance--
		default:
			balance++
		}
	}
	if balance <= 0 {
		return nil
	}
	return interval.Set{{Start: first.Ready(), End: first.Recv.Done}}
}
