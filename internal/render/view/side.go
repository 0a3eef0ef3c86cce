package view

import "github.com/mpistalls/mpistalls/traffic"

// A Side is one of the two requests of a message.
type Side int

// The sides, in the order that views show them.
const (
	Recv Side = iota
	Send
)

// Sides lists both.
var Sides = [...]Side{Recv, Send}

func (s Side) String() string { return [...]string{"recv", "send"}[s] }

// Of returns this side's request, and the rank that makes it.
func (s Side) Of(m *traffic.Message) (traffic.End, int) {
	if s == Send {
		return m.Send, int(m.Src)
	}
	return m.Recv, int(m.Dst)
}

// Stall returns this side's stall. It is Never unless the request completed and
// its partner was posted.
func (s Side) Stall(step *traffic.Step, m *traffic.Message) traffic.Time {
	switch end, _ := s.Of(m); {
	case end.Done == traffic.Never || m.Ready() == traffic.Never:
		return traffic.Never
	case s == Send:
		return step.SendStall(m)
	}
	return step.Stall(m)
}

// Transit returns the message's transit, or Never if it has none.
func Transit(m *traffic.Message) traffic.Time {
	if !m.Delivered() {
		return traffic.Never
	}
	return m.Transit()
}

// Open reports whether either request was posted and never completed.
func Open(m *traffic.Message) bool {
	return m.Send.Posted != traffic.Never && m.Send.Done == traffic.Never ||
		m.Recv.Posted != traffic.Never && m.Recv.Done == traffic.Never
}

// Lateness returns the message's two waits, or Never unless both ends were posted.
func Lateness(m *traffic.Message) (sender, receiver traffic.Time) {
	if m.Ready() == traffic.Never {
		return traffic.Never, traffic.Never
	}
	return m.LateSender(), m.LateReceiver()
}
