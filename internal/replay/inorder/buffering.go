package inorder

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// An Early names a request that a rank could take as early as it did only thanks to buffering.
//
// Rank 1 sends x, which is buffered, and then y. Rank 0 finds y by a test, and then receives x.
// With a lower eager limit, y comes only after that receive, and the program's test just fails.
// So a script must not wait there for longer than the program did.
type Early struct {
	Rank int32
	ID   traffic.RequestID
}

// A lead is a send or collective that returned before its partners had come.
type lead struct {
	send *traffic.Op // nil for a collective
	over bool
}

// mostLeads bounds the leads that a rank remembers. The latest are the last to be over.
const mostLeads = 8

type meetingKey struct {
	comm   int32
	number int64
}

// leads follows each lead to the ranks that hear from its rank while it lasts.
type leads struct {
	walk      *traffic.Walk
	ofRank    [][]*lead
	ofPost    map[int64][]*lead // by Op.Order
	ofMembers map[meetingKey][]*lead
	sends     map[int64]*lead
	meetings  map[meetingKey]*lead
	early     map[Early]bool
}

// findEarly goes through the whole program.
func findEarly(p *traffic.Program) (map[Early]bool, error) {
	l := &leads{walk: traffic.NewWalk(p), ofRank: make([][]*lead, len(p.Ranks)), ofPost: map[int64][]*lead{}, ofMembers: map[meetingKey][]*lead{},
		sends: map[int64]*lead{}, meetings: map[meetingKey]*lead{}, early: map[Early]bool{}}
	_, err := l.walk.Run(l)
	return l.early, err
}

func (l *leads) lasting(lists ...[]*lead) (lasting []*lead) {
	for _, list := range lists {
		for _, d := range list {
			if d.over = d.over || d.send != nil && l.walk.Partner(d.send) != nil; !d.over && !slices.Contains(lasting, d) {
				lasting = append(lasting, d)
			}
		}
	}
	return lasting[max(0, len(lasting)-mostLeads):]
}

func (l *leads) Enter(t *traffic.Thread) {
	own := l.lasting(l.ofRank[t.Rank])
	l.ofRank[t.Rank] = own
	for _, op := range t.Posted {
		if m := op.Meeting; m != nil {
			key := meetingKey{m.Comm, m.Number}
			if own != nil {
				l.ofMembers[key] = l.lasting(l.ofMembers[key], own)
			}
			if d := l.meetings[key]; d != nil && m.Entered == m.Expected {
				d.over = true
				delete(l.meetings, key)
			}
		} else if own != nil {
			l.ofPost[op.Order] = own
		}
	}
}

func (l *leads) Exit(t *traffic.Thread) {
	chosen := t.Call.Function.Class() == traffic.Testing || len(t.Call.Awaited) > 0
	for _, r := range t.Call.Posted {
		chosen = chosen || r.Peer == traffic.AnySource && len(l.ofRank) > 2
	}
	for _, op := range t.Done {
		var heard []*lead
		if m := op.Meeting; m != nil {
			key := meetingKey{m.Comm, m.Number}
			if m.Entered < m.Expected && l.meetings[key] == nil {
				l.meetings[key] = &lead{}
			}
			if heard = l.lasting(l.ofMembers[key]); m.Entered < m.Expected {
				heard = append(heard, l.meetings[key])
			} else if heard == nil {
				delete(l.ofMembers, key)
			}
		} else if partner := l.walk.Partner(op); partner != nil {
			heard = l.lasting(l.ofPost[partner.Order])
		} else if (op.Kind == traffic.StandardSend || op.Kind == traffic.ReadySend) && !op.Freed && !op.Cancelled {
			l.sends[op.Order] = &lead{send: op}
			heard = append(heard, l.sends[op.Order])
		}
		switch {
		case heard == nil:
		case chosen:
			l.early[Early{op.Rank, op.ID}] = true
		default:
			l.ofRank[t.Rank] = l.lasting(l.ofRank[t.Rank], heard)
		}
	}
}

func (l *leads) Message(send, receive *traffic.Op) {
	if delete(l.ofPost, receive.Order); send == nil {
		return
	}
	if d := l.sends[send.Order]; d != nil {
		d.over = true // The walk is about to reuse its send.
	}
	delete(l.sends, send.Order)
	delete(l.ofPost, send.Order)
}
