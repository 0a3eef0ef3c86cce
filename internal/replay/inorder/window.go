package inorder

import (
	"errors"
	"fmt"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Window is the part of a run that is replayed. It holds each message and
// collective whose last post falls in it, so that none lacks a partner.
type Window struct {
	From, To traffic.Time
	// Hung says that it ends in a hang. What was left unmatched is then replayed too.
	Hung bool

	kept        map[traffic.RequestID]bool // of one rank; nil for all
	collectives map[arrival]bool
}

type arrival struct {
	comm    int32
	entered traffic.Time
}

func (w *Window) keeps(id traffic.RequestID) bool { return w.kept == nil || w.kept[id] }

func (w *Window) keepsCollective(comm int32, entered traffic.Time) bool {
	return w.kept == nil || w.collectives[arrival{comm, entered}]
}

// stuck is how long every rank must have been waiting, for a run that was ended from outside to count as hung.
const stuck = 1_000_000_000

// Whole returns the window of all that a recording holds of every rank.
func Whole(p *traffic.Program) (Window, error) {
	w := Window{To: traffic.Never, Hung: true}
	var missing []int
	end, finished := traffic.Never, true
	for rank, r := range p.Ranks {
		if r.Ending.State == traffic.Missing {
			missing = append(missing, rank)
		}
		if r.Dropped != nil {
			w.From = max(w.From, r.Dropped.Until)
		}
		if r.Ending.State != traffic.Finished {
			finished, end = false, min(end, r.End)
			w.Hung = w.Hung && (r.Ending.State == traffic.Hung || r.Ending.Stuck >= stuck)
		}
	}
	if w.Hung = w.Hung && !finished; !finished && !w.Hung {
		w.To = end
	}
	switch {
	case missing != nil:
		return w, fmt.Errorf("the recording lacks %s, so its replay would hang; give the folder of each host", words.Numbered("rank", missing))
	case w.From >= w.To:
		return w, errors.New("the ranks' records have no time in common; record again with a larger --max-size")
	}
	return w, nil
}

// Narrow returns the part of a window that lies between two times.
func (w Window) Narrow(from, to traffic.Time) Window {
	return Window{From: max(w.From, from), To: min(w.To, to), Hung: w.Hung && to == traffic.Never}
}

// Survey finds which of a rank's operations the window holds. For a part of a run, that takes every rank's calls.
func (w Window) Survey(p *traffic.Program, rank int32) (Window, error) {
	if w.From == 0 && w.To == traffic.Never {
		return w, nil
	}
	w.kept, w.collectives = map[traffic.RequestID]bool{}, map[arrival]bool{}
	s := &survey{Window: w, rank: rank, walk: traffic.NewWalk(p), probes: map[int64][]traffic.RequestID{}}
	left, err := s.walk.Run(s)
	if err != nil || !w.Hung {
		return w, err
	}
	for _, op := range left.Unmatched {
		s.keep(op)
	}
	for _, op := range left.Unfinished[rank] {
		if op.Kind == traffic.Probe {
			s.keep(op)
		}
	}
	for _, m := range left.Incomplete {
		s.keepMeeting(m)
	}
	return w, nil
}

type survey struct {
	Window
	rank   int32
	walk   *traffic.Walk
	probes map[int64][]traffic.RequestID // the rank's, by the Order of the send that they saw
}

func (s *survey) holds(t traffic.Time) bool { return t >= s.From && t < s.To }

func (s *survey) keep(op *traffic.Op) {
	if op.Rank == s.rank && !op.Unrecorded {
		s.kept[op.ID] = true
	}
}

func (s *survey) keepMeeting(m *traffic.Meeting) {
	for _, a := range m.Arrivals {
		if a.Rank == s.rank && a.Entered != traffic.Never && m.Whole() {
			s.collectives[arrival{m.Comm, a.Entered}] = true
		}
	}
}

func (s *survey) Enter(t *traffic.Thread) {
	for _, op := range t.Posted {
		if m := op.Meeting; m != nil && m.Entered == len(m.Arrivals) && s.holds(op.Posted) {
			s.keepMeeting(m)
		}
	}
}

func (s *survey) Exit(t *traffic.Thread) {
	for _, op := range t.Done {
		if op.Rank != s.rank || op.Kind != traffic.Probe || !s.holds(op.Done) {
			continue
		}
		if send := s.walk.Partner(op); send != nil {
			s.probes[send.Order] = append(s.probes[send.Order], op.ID)
		}
	}
}

func (s *survey) Message(send, receive *traffic.Op) {
	if send == nil {
		return
	}
	if !send.Unrecorded && !receive.Unrecorded && s.holds(max(send.Posted, receive.Posted)) {
		s.keep(send)
		s.keep(receive)
		for _, id := range s.probes[send.Order] {
			s.kept[id] = true
		}
	}
	delete(s.probes, send.Order)
}
