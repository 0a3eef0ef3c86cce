package analysis

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// asScheduled returns a replay's pass with each post at the time that it was
// due, so that the replay's own lateness is not charged to the application.
//
// Unless the pace is causal, posts follow the log's completions and not the
// replay's. So those stand in, and the same ranks are found late as in the log.
// If the log has none, messages arrive as soon as they can.
func (f *replayFigures) asScheduled(t *indexed) *indexed {
	if f == nil {
		return t
	}
	logged := f.logged.Messages
	pass, scheduled := *t.Pass, *t
	pass.Messages, scheduled.Pass = slices.Clone(t.Messages), &pass
	for i, d := range t.Details {
		pass.Messages[i].Send.Posted, pass.Messages[i].Recv.Posted = d.Send.Due, d.Recv.Due
	}
	if f.Pace == traffic.PaceCausal {
		return &scheduled
	}
	// The speed factor, and the tick rate that a replay may have had to assume.
	scale := float64(posting(pass.Messages)) / float64(max(1, posting(logged)))
	complete := func(e *traffic.End, ready traffic.Time, original traffic.End) {
		if e.Done = ready; ready != traffic.Never && original.Done != traffic.Never {
			e.Done = max(ready, e.Posted+traffic.Time(scale*float64(original.Done-original.Posted)))
		}
	}
	for i := range pass.Messages {
		m, original := &pass.Messages[i], &traffic.Message{}
		if len(logged) == len(pass.Messages) {
			original = &logged[i]
		}
		complete(&m.Send, m.Ready(), original.Send)
		complete(&m.Recv, m.Ready(), original.Recv)
		if t.Messages[i].Buffered() {
			m.Send.Done = m.Send.Posted
		}
	}
	return &scheduled
}

// posting is the time from the first message that is ready to the last.
func posting(messages []traffic.Message) traffic.Time {
	first, last := traffic.Never, -traffic.Never
	for i := range messages {
		if ready := messages[i].Ready(); ready != traffic.Never {
			first, last = min(first, ready), max(last, ready)
		}
	}
	return max(first, last) - first
}
