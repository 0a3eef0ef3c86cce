package traffic

// A Message is a send and its receive.
type Message struct {
	Send, Recv End
	Size       int64
	Src, Dst   int32
	Tag        int32
	// SendOrder and RecvOrder are each end's place among the posts of its rank.
	// They settle the order of posts with equal times.
	SendOrder, RecvOrder int32
	Subtype              uint16 // indexes Step.Subtypes
	Sync                 bool   // sent with Issend
}

// An End is one request. Either time may be Never.
type End struct {
	// Posted is the entry to the post call in a replay. SWIFT stamps the return.
	Posted Time
	Done   Time // the return of the test that succeeded
}

// NoEnd is a request that was never posted.
var NoEnd = End{Never, Never}

// A Volume is all the bytes that one rank sent to another.
type Volume struct {
	Src, Dst int32
	Bytes    int64
}

// Ready is when both ends had been posted, or Never. A wait before it is the
// application's; a wait after it belongs to MPI, the polling or the system.
func (m *Message) Ready() Time { return max(m.Send.Posted, m.Recv.Posted) }

// Delivered reports whether the message has a Transit.
func (m *Message) Delivered() bool { return m.Recv.Done != Never && m.Ready() != Never }

// Transit is the time from Ready to the completion of the receive. Clock error
// cannot take it below zero.
func (m *Message) Transit() Time { return max(0, m.Recv.Done-m.Ready()) }

// LateSender is how long the receive waited for the send to be posted, from its own post.
func (m *Message) LateSender() Time {
	if m.Ready() == Never {
		return 0
	}
	return m.Ready() - m.Recv.Posted
}

// LateReceiver is how long the send waited for the receive to be posted, from its
// own post. A buffered send waited for nobody.
func (m *Message) LateReceiver() Time {
	if m.Ready() == Never || m.Buffered() {
		return 0
	}
	return m.Ready() - m.Send.Posted
}

// Buffered reports whether the send completed well before its receive was posted.
// One that completed in the last tenth of the gap may be clock error.
func (m *Message) Buffered() bool {
	gap := m.Recv.Posted - m.Send.Posted
	return gap > 0 && m.Send.Done < m.Recv.Posted-gap/10
}

// Stall is the part of a delivered message's transit that an idle path does not
// account for. A log has no idle path, so there it is the whole transit.
func (s *Step) Stall(m *Message) Time { return max(0, m.Transit()-s.Idle(m)) }

// SendStall is Stall for the sending end: the time from Ready until the send
// completed. The send must have completed and the receive have been posted.
func (s *Step) SendStall(m *Message) Time { return max(0, m.Send.Done-m.Ready()-s.Idle(m)) }

// HasIdle reports whether the idle path was measured.
func (s *Step) HasIdle() bool { return s.Replay != nil }

// Idle is what the message would take with nothing else going on, or 0 if that is unknown.
func (s *Step) Idle(m *Message) Time {
	if !s.HasIdle() {
		return 0
	}
	remote := s.Hosts != nil && s.Hosts[m.Src] != s.Hosts[m.Dst]
	return s.Replay.Idle.Path(remote).At(m.Size)
}
