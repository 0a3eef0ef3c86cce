package diagnose

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

const ms traffic.Time = 1_000_000

// A scene is a pass of two ranks, on a path that moves a byte a nanosecond.
type scene struct{ traffic.Pass }

// send adds a message from rank 0 to rank 1, whose receive is polled all the time.
func (s *scene) send(size int64, ready, sent, received traffic.Time) {
	s.Messages = append(s.Messages, traffic.Message{Dst: 1, Size: size,
		Send: traffic.End{Posted: ready, Done: sent}, Recv: traffic.End{Posted: ready, Done: received}})
	calls := func(done traffic.Time) traffic.Calls {
		return traffic.Calls{Due: ready, Returned: ready + 1, Missed: done - 2, Tested: done - 1}
	}
	s.Details = append(s.Details, traffic.Detail{Send: calls(sent), Recv: calls(received)})
}

func (s *scene) event(kind traffic.EventKind, rank, thread int32, start, end, queued traffic.Time) {
	s.Events = append(s.Events, traffic.Event{Kind: kind, Rank: rank, Thread: thread, Start: start, End: end, Queued: queued, Message: -1})
}

func (s *scene) diagnose(waits ...finding.Finding) []finding.Finding {
	step := &traffic.Step{Ranks: 2, Subtypes: []string{"xv"},
		Replay: &traffic.Replay{Idle: traffic.Idle{Local: traffic.Curve{{Size: 1000, Time: 1000}}}}}
	s.Stop = traffic.Never
	return Pass(step, &s.Pass, ms, waits)
}

func (s *scene) findings(waits ...finding.Finding) (all []string) {
	for _, f := range s.diagnose(waits...) {
		all = append(all, fmt.Sprintf("%s %d %dms", f.Cause, f.Rank, (f.Time+ms/2)/ms))
	}
	return all
}

func TestTheMostSpecificCauseWins(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene)
		want  []string
	}{
		"no evidence": {func(s *scene) { s.send(8, 0, 10, 30*ms) }, []string{"unexplained 1 30ms"}},
		"a long call on the CPU": {func(s *scene) {
			s.send(8, 0, 10, 30*ms)
			s.event(traffic.TestCall, 1, 0, 0, 30*ms, 0)
		}, []string{"slow-call 1 30ms"}},
		"a long call off the CPU": {func(s *scene) {
			s.send(8, 0, 10, 30*ms)
			s.event(traffic.TestCall, 1, 0, 0, 30*ms, 30*ms)
		}, []string{"starved 1 30ms"}},
		"a call that waits for a starved thread of its own rank": {func(s *scene) {
			s.send(8, 0, 10, 30*ms)
			s.event(traffic.TestCall, 1, 0, 0, 30*ms, 30*ms)
			s.event(traffic.TestCall, 1, 1, 10, 30*ms, 0)
		}, []string{"starved 1 30ms"}},
		"a long call that copies a large message": {func(s *scene) {
			s.send(20_000_000, 0, 20*ms, 20*ms)
			s.event(traffic.TestCall, 1, 0, 0, 20*ms-2, 0)
		}, nil},
		"a sender that is starved after its send has completed": {func(s *scene) {
			s.send(8, 0, 10, 30*ms)
			s.event(traffic.Gap, 0, 0, 20, 30*ms, 30*ms-20)
		}, []string{"unexplained 1 30ms"}},
		"a sender that is starved before that": {func(s *scene) {
			s.send(8, 0, 30*ms, 30*ms)
			s.event(traffic.Gap, 0, 0, 20, 30*ms, 30*ms-20)
		}, []string{"starved 0 30ms"}},
		"lost CPU while nothing waits": {func(s *scene) {
			s.send(8, 0, 10, 2000)
			s.event(traffic.Gap, 1, 0, ms, 30*ms, 29*ms)
		}, nil},
		"overlapping waits in a queue": {func(s *scene) {
			for i := range traffic.Time(100) {
				s.send(100_000, 0, 10, (i+1)*100_000)
			}
		}, []string{"backlog 1 10ms"}},
	} {
		s := &scene{}
		c.build(s)
		if diff := cmp.Diff(c.want, s.findings()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheScheduleDoesNotBuryAFault(t *testing.T) {
	late := finding.Finding{Cause: finding.LateSender, Time: 500 * ms}
	for length, want := range map[traffic.Time][]string{
		2 * ms:  {"late-sender 0 500ms", "slow-call 1 2ms"},
		20 * ms: {"slow-call 1 20ms"},
	} {
		s := &scene{}
		s.send(8, 0, 10, 2000)
		s.event(traffic.TestCall, 1, 0, ms, ms+length, 0)
		if diff := cmp.Diff(want, s.findings(late)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestDepthsCountInversions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var messages []traffic.Message
		for _, at := range rapid.SliceOf(rapid.Int64Range(0, 50)).Draw(t, "receives") {
			messages = append(messages, traffic.Message{Subtype: uint16(at % 2), Recv: traffic.End{Posted: traffic.Time(at)}})
		}
		for i, got := range depths(messages) {
			var want int32
			for _, later := range messages[i+1:] {
				if later.Subtype == messages[i].Subtype && later.Recv.Posted < messages[i].Recv.Posted {
					want++
				}
			}
			if got != want {
				t.Fatalf("message %d has depth %d, want %d", i, got, want)
			}
		}
	})
}
