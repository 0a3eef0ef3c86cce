package inorder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// MessagesOnly returns the point-to-point messages of a recording, or of one step, for
// the injector and its pollers. They answer what would happen if somebody always polled.
func MessagesOnly(s *traffic.Step, step *int) (*traffic.Step, *traffic.Pass, error) {
	plan, err := NewPlan(s, Options{Selection: Selection{Step: step}})
	if err != nil {
		return nil, nil, err
	}
	pass, err := s.Program.Pass(plan.From, plan.To)
	if err != nil {
		return nil, nil, err
	}
	if len(pass.Messages) == 0 {
		return nil, nil, errors.New("the recording has no point-to-point message there; --pace causal replays its collectives too")
	}
	head := &traffic.Step{Ranks: s.Ranks, Unit: s.Unit, SyncLimit: syncLimit(pass.Messages)}
	if step != nil {
		head.Number = *step
	}
	subtypes := map[uint16]uint16{}
	for _, m := range pass.All() {
		if _, known := subtypes[m.Subtype]; !known {
			subtypes[m.Subtype], head.Subtypes = uint16(len(subtypes)), append(head.Subtypes, fmt.Sprint("comm", m.Subtype))
		}
		m.Subtype, m.Tag = subtypes[m.Subtype], max(0, m.Tag)
		for _, t := range []*traffic.Time{&m.Send.Posted, &m.Send.Done, &m.Recv.Posted, &m.Recv.Done} {
			if *t != traffic.Never {
				*t = max(0, *t-plan.From)
			}
		}
	}
	return head, pass, nil
}

// syncLimit is the size up to which the program made most sends synchronous, or 0.
func syncLimit(messages []traffic.Message) (limit int64) {
	messages = slices.SortedFunc(slices.Values(messages), func(a, b traffic.Message) int { return cmp.Compare(a.Size, b.Size) })
	lead, best := 0, 0 // of synchronous sends over the others, up to a size
	for _, m := range messages {
		if !m.Sync {
			lead--
		} else if lead++; lead > best {
			best, limit = lead, m.Size
		}
	}
	return limit
}
