package view

import "github.com/mpistalls/mpistalls/internal/trace"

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
func (s Side) Of(m *trace.Message) (trace.End, int) {
	if s == Send {
		return m.Send, int(m.Src)
	}
	return m.Recv, int(m.Dst)
}

// Stall returns this side's stall. It is Never unless the request completed and
// its partner was posted.
func (s Side) Stall(step *trace.Step, m *trace.Message) trace.Time {
	switch end, _ := s.Of(m); {
	case end.Done == trace.Never || m.Ready() == trace.Never:
		return trace.Never
	case s == Send:
		return step.SendStall(m)
	}
	return step.Stall(m)
}

// Transit returns the message's transit, or Never if it has none.
func Transit(m *trace.Message) trace.Time {
	if !m.Delivered() {
		return trace.Never
	}
	return m.Transit()
}

// Open reports whether either request was posted and never completed.
func Open(m *trace.Message) bool {
	return m.Send.Posted != trace.Never && m.Send.Done == trace.Never ||
		m.Recv.Posted != trace.Never && m.Recv.Done == trace.Never
}

// Lateness returns how long the receive waited for the send to be posted, and the
// send for the receive. A send that completed first stopped waiting then. Both are
// Never unless both ends were posted.
func Lateness(m *trace.Message) (sender, receiver trace.Time) {
	ready := m.Ready()
	if ready == trace.Never {
		return trace.Never, trace.Never
	}
	return max(0, min(ready, m.Recv.Done)-m.Recv.Posted), max(0, min(ready, m.Send.Done)-m.Send.Posted)
}
