package source

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Share holds the messages that some ranks send or receive. The zero value is ready to use.
type Share struct {
	rows mpiuse.Builder
	// Logged are the messages of Step, with their times in the log's own ticks.
	Logged []traffic.Message
}

// Add takes any number of rows.
func (s *Share) Add(rows []byte) {
	for i := 0; i < len(rows); i += RowSize {
		s.rows.Add((*mpiuse.Row)(unsafe.Pointer(&rows[i])))
	}
}

// A Tally is what one share adds to the judgement of the whole step.
type Tally struct {
	Messages, Lone int64
	Example        string // of a request with no partner
	Bounds         []align.Bound
	FirstPosts     map[int]traffic.Time
}

// Match pairs and filters the share. It counts the requests of the ranks that owns accepts.
func (s *Share) Match(h *Head, owns func(rank int32) bool) (t Tally, err error) {
	step, err := s.rows.Finish(h.Log)
	if err != nil {
		return t, err
	}
	pairs, lone, err := mpiuse.Match(step)
	if err != nil {
		return t, err
	}
	keeps, err := traffic.Filter{Subtypes: h.Subtypes, From: h.ticks(h.From), To: h.ticks(h.To)}.Keeps(step.Number, align.Describe(step).Subtypes)
	if err != nil {
		return t, err
	}
	s.Logged = align.Raw(step, pairs, nil).Messages
	t.Bounds, t.FirstPosts = align.BoundsOf(h.Ranks(), s.Logged), map[int]traffic.Time{}
	s.Logged = slices.DeleteFunc(s.Logged, func(m traffic.Message) bool { return !keeps(m.Subtype, m.Send.Posted) })
	for i := range s.Logged {
		if owns(s.Logged[i].Src) {
			t.Messages++
		}
	}
	for rank, first := range align.FirstPosts(h.Ranks(), &traffic.Pass{Messages: s.Logged}) {
		if owns(int32(rank)) {
			t.FirstPosts[rank] = first
		}
	}
	for _, ref := range lone {
		if r := step.At(ref); owns(ref.Rank) && keeps(r.Subtype, traffic.Time(r.Posted)) {
			if t.Lone++; t.Lone == 1 {
				t.Example = describeLone(step, ref)
			}
		}
	}
	return t, nil
}

func describeLone(step *mpiuse.Step, ref mpiuse.Ref) string {
	r := step.At(ref)
	what, partner := "receive from", "send"
	if r.Send {
		what, partner = "send to", "receive"
	}
	cause := "The log may lack rows: SWIFT clears it when it writes a hang dump"
	switch {
	case len(step.Requests[r.Peer]) == 0:
		cause = fmt.Sprintf("Rank %d has no rows for rank %d: is its file missing, or from another step?", r.Peer, ref.Rank)
	case step.Footless != nil:
		cause = "The files are cut short: copy them again"
	case step.Dump:
		cause = "These are hang dumps, which end in mid-step"
	}
	return fmt.Sprintf("%s:%d: rank %d's %s rank %d (subtype %q, tag %d) has no %s. %s",
		step.Files[r.File], r.Line, ref.Rank, what, r.Peer, step.Subtypes[r.Subtype].Name, r.Tag, partner, cause)
}

// Settle refuses a step that cannot be replayed, and else puts its ranks on one
// clock. That starts at the first post, or at the start of the selection if that is later.
func (h *Head) Settle(tallies []Tally) error {
	var all Tally
	first := slices.Repeat([]traffic.Time{traffic.Never}, h.Ranks())
	for _, t := range slices.Backward(tallies) {
		all.Messages, all.Lone, all.Bounds = all.Messages+t.Messages, all.Lone+t.Lone, append(all.Bounds, t.Bounds...)
		if t.Lone > 0 {
			all.Example = t.Example
		}
		for rank, post := range t.FirstPosts {
			first[rank] = post
		}
	}
	switch {
	case all.Lone > 0 && !h.PairedOnly:
		return fmt.Errorf("%d requests of step %d have no partner, so the replay would hang; add --paired-only to replay the %d messages that pair up.\n%s",
			all.Lone, h.Log.Number, all.Messages, all.Example)
	case all.Messages == 0:
		return fmt.Errorf("no message of step %d is left to replay; check the log, --subtype, --from and --to", h.Log.Number)
	case all.Lone > 0:
		h.Notes = append(h.Notes, fmt.Sprintf("%d requests of the log have no partner and were left out.", all.Lone))
	}
	offsets, _, _ := align.Offsets(h.Ranks(), all.Bounds)
	h.Clock = align.NewClock(align.Describe(h.Log), offsets, h.TickRate, func() []traffic.Time { return first })
	h.StartAt(first, h.ticks(h.From))
	return nil
}

// Step returns the share on the settled clock. Its events are the time that an
// exported replay lost, which is not the program's own.
func (s *Share) Step(h *Head) *traffic.Step {
	t, pass := align.Describe(h.Log), &traffic.Pass{Messages: slices.Clone(s.Logged), Stop: traffic.Never}
	for _, hold := range h.Log.Holds {
		pass.Events = append(pass.Events, traffic.Event{Kind: traffic.Gap, Rank: hold.Rank, Start: traffic.Time(hold.From), End: traffic.Time(hold.To), Message: -1})
	}
	h.Apply(t, pass)
	if t.SyncLimit, t.Synthetic, t.Notes = h.SyncLimit, h.Synthetic, h.Notes; h.Assumed {
		t.AssumedTickRate = h.TickRate
	}
	return t
}
