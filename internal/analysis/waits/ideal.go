package waits

import "github.com/mpistalls/mpistalls/traffic"

// catchUp brings a rank's clocks up to the end of a stretch. With a perfect MPI the
// stretch would take no time, but could not end before what it needs was posted.
func (a *analyzer) catchUp(s *stretch) {
	r := s.rank
	r.saved = min(s.to, r.saved+max(scale(s.to-s.from, s.share), s.mpi)) // A slow call counts in full, as in slowAlone.
	// A rank that tests, or has another thread at work, could do other things first.
	held := s.exposure == 1 && s.Call.Function.Class() != traffic.Testing
	for _, op := range s.Done {
		if held {
			r.saved = min(r.saved, max(0, s.to-a.idealEnd(op)))
		}
		if a.joinsAll(op) {
			r.debt, r.epoch = 0, r.epoch+1
		}
	}
}

// joinsAll reports whether a request is a blocking collective that puts all ranks in step.
func (a *analyzer) joinsAll(op *traffic.Op) bool {
	return op.ID == 0 && op.Meeting != nil && op.Meeting.Entered == len(a.ranks) && op.Function.Class() == traffic.AllToAll
}

// idealEnd is when a request could have ended with a perfect MPI, which buffers every standard send.
func (a *analyzer) idealEnd(op *traffic.Op) traffic.Time {
	m := op.Meeting
	if m == nil {
		if op.Kind == traffic.Receive || op.Kind == traffic.Probe || op.Kind == traffic.SynchronousSend {
			if p := a.walk.Partner(op); p != nil && !op.Freed {
				return p.Note[noteIdeal]
			}
		}
		return 0
	}
	switch class := op.Function.Class(); {
	case class == traffic.AllToAll, class == traffic.AllToOne && op.Peer == op.Rank:
		return m.Note[noteIdeal]
	case class == traffic.OneToAll && m.Root != nil:
		return m.Root.Note[noteIdeal]
	}
	return 0
}
