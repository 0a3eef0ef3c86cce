package inorder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// MessagesOnly returns the point-to-point messages of a recording, or of one step, as a log for
// the injector and its pollers. They answer what would happen if somebody always polled.
func MessagesOnly(s *traffic.Step, step *int) (log *source.Source, number int, err error) {
	plan, err := NewPlan(s, Options{Selection: Selection{Step: step}})
	if err != nil {
		return nil, 0, err
	}
	pass, err := s.Program.Pass(plan.From, plan.To)
	if err != nil {
		return nil, 0, err
	}
	if len(pass.Messages) == 0 {
		return nil, 0, errors.New("the recording has no point-to-point message there; --pace causal replays its collectives too")
	}
	head := &traffic.Step{Ranks: s.Ranks, Unit: s.Unit}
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
	var text bytes.Buffer
	if err := swiftout.Write(&text, head, pass); err != nil {
		return nil, 0, err
	}
	if log, err = source.Open([]string{"-"}, source.Options{Stdin: &text}); err == nil {
		log.Logs.Run.MessageLimit = syncLimit(pass.Messages)
	}
	return log, head.Number, err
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
