package analysis

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Evidence says what an input holds, and so what an analysis of it can show.
type Evidence struct {
	// PostTimes says that requests were posted when the program posted them.
	PostTimes bool `json:"post_times"`
	// CallTimes says that each call's length is known, and when a thread had no core.
	CallTimes bool `json:"call_times"`
	// IdlePath says that the cost of a message without other traffic was measured.
	IdlePath bool `json:"idle_path"`
	// MeasuredClocks says that the offsets between clocks were measured, not inferred from causality.
	MeasuredClocks bool `json:"measured_clocks"`
	// Payloads says that what arrived was compared with what was sent.
	Payloads bool `json:"payloads"`
	// Program says that every call is there, in order: collectives and failed tests too.
	Program bool `json:"program"`
	// Scheduled says that the posts follow another run's schedule, so late ones are that run's.
	Scheduled bool `json:"-"`
}

func evidenceOf(s *traffic.Step) Evidence {
	switch {
	case s.Program != nil:
		return Evidence{PostTimes: true, CallTimes: true, MeasuredClocks: true, Program: true}
	case s.Replay != nil:
		o := s.Replay.Setup.Settings()
		return Evidence{PostTimes: o.Pace != traffic.PaceASAP, CallTimes: true, MeasuredClocks: true, IdlePath: true, Scheduled: true, Payloads: o.Verified}
	}
	return Evidence{PostTimes: true}
}

// CanShow reports whether the input could have shown the cause. If not, the
// lack of such a finding says nothing.
func (r *Report) CanShow(c finding.Cause) bool {
	switch e := r.Evidence; c {
	case finding.Incomplete:
		return true
	case finding.Hang, finding.Unexplained:
		return !r.Schedule
	case finding.LateSender, finding.LateReceiver:
		return !r.Schedule && e.PostTimes && !r.lateOmitted
	case finding.SlowCall, finding.Starved:
		return e.CallTimes
	case finding.PollDelay, finding.Backlog:
		return e.IdlePath || e.Program
	case finding.Corrupt:
		return e.Payloads
	case finding.LateCollective, finding.SlowCollective, finding.NoProgress:
		return e.Program
	default: // These are told apart by what a message costs without them.
		return e.IdlePath
	}
}

// RecordsMissing reports whether a rank's records are absent or cut short. A
// hang that every rank recorded is not Complete, but has no records missing.
func (r *Report) RecordsMissing() bool { return r.silent || r.has(finding.Incomplete) }
