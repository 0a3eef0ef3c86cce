package view

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Timeline holds the state of each rank over time, in bounded room. Its columns
// sum up everything. Single states and messages are kept inside its windows, and
// long states wherever they lie.
type Timeline struct {
	Start, End traffic.Time
	Lanes      []Lane
	Columns    int
	Windows    []Window // in order, and apart
	Messages   []traffic.Message

	laneOf []int // by rank: its first thread's
	shared bool  // a rank's threads have one lane
	long   traffic.Time
}

// A Lane is one thread or, in a very large job, some consecutive ranks.
type Lane struct {
	Rank, Last int
	Thread     int          // -1 if the lane has all
	From, To   traffic.Time // what the records cover
	States     []waits.State
	Path       []interval.Span // the critical path's legs

	members int
	sums    [Channels][]traffic.Time // by column
}

// Name is the lane's rank, with its thread after a point, or its range of ranks.
func (l *Lane) Name() string {
	if l.Thread >= 0 {
		return fmt.Sprintf("%d.%d", l.Rank, l.Thread)
	}
	return words.Range(l.Rank, l.Last)
}

// A Channel is one of the things that a column sums up. Computing is what the first two leave.
type Channel int

// The channels.
const (
	Waiting Channel = iota
	InMPI
	OnPath
	Channels
)

// A Window is a stretch of which nothing is left out.
type Window struct {
	interval.Span
	room int
}

const (
	// mostLanes is several times what a screen can show at once.
	mostLanes = 2048
	// A screen has about 2,000 columns, so the most allow for zooming in eightfold.
	leastColumns, mostColumns = 128, 16_384
	// spacedWindows lie evenly over the run, to show its ordinary calls too.
	spacedWindows = 12
)

// newTimeline prepares for about so many states and messages, of which room can be
// kept. If that is not all, its windows go around the marks.
func newTimeline(whole interval.Span, threads []int, items int64, room int, marks []traffic.Time) *Timeline {
	t := &Timeline{Start: whole.Start, End: max(whole.End, whole.Start+1)}
	t.layLanes(threads)
	t.Columns = min(mostColumns, max(leastColumns, room/2/len(t.Lanes)))
	for i := range t.Lanes {
		for c := range Channels {
			t.Lanes[i].sums[c] = make([]traffic.Time, t.Columns)
		}
	}
	span := float64(t.End - t.Start)
	t.long = traffic.Time(span * float64(8*len(t.Lanes)) / float64(room)) // so they take at most an eighth of the room
	switch {
	case t.shared:
		t.long = traffic.Never
		return t
	case items <= int64(room):
		t.Windows = []Window{{interval.Span{Start: t.Start, End: t.End}, room + room/4}}
		return t
	}
	for i := range spacedWindows {
		marks = append(marks, t.Start+traffic.Time(span*float64(i)/(spacedWindows-1)))
	}
	each := room * 7 / 8 / len(marks)
	half := traffic.Time(0.4*span*float64(each)/float64(items)) + 1
	slices.Sort(marks)
	for _, mark := range marks {
		w := Window{interval.Span{Start: max(t.Start, mark-half), End: min(t.End, mark+half)}, each}
		if n := len(t.Windows) - 1; n >= 0 && w.Start <= t.Windows[n].End {
			t.Windows[n].End, t.Windows[n].room = w.End, t.Windows[n].room+each
		} else if w.Length() > 0 {
			t.Windows = append(t.Windows, w)
		}
	}
	return t
}

func (t *Timeline) layLanes(threads []int) {
	all := 0
	for _, n := range threads {
		all += max(1, n)
	}
	t.shared = all > mostLanes
	group := (len(threads) + mostLanes - 1) / mostLanes
	for rank, n := range threads {
		if n = max(1, n); !t.shared {
			t.laneOf = append(t.laneOf, len(t.Lanes))
			for thread := range n {
				t.Lanes = append(t.Lanes, Lane{Rank: rank, Last: rank, Thread: thread, From: t.Start, To: t.End, members: 1})
			}
			if n == 1 {
				t.Lanes[len(t.Lanes)-1].Thread = -1
			}
			continue
		}
		if rank%group == 0 {
			t.Lanes = append(t.Lanes, Lane{Rank: rank, Thread: -1, From: t.Start, To: t.End})
		}
		lane := &t.Lanes[len(t.Lanes)-1]
		lane.Last, lane.members, t.laneOf = rank, lane.members+n, append(t.laneOf, len(t.Lanes)-1)
	}
}

// Share is the part of a lane's column that a channel fills, from 0 to 1.
func (t *Timeline) Share(lane int, c Channel, column int) float64 {
	l, width := &t.Lanes[lane], max(1, t.edge(column+1)-t.edge(column))
	if c != OnPath {
		width *= traffic.Time(l.members)
	}
	return min(1, float64(l.sums[c][column])/float64(width))
}

func (t *Timeline) edge(column int) traffic.Time {
	return t.Start + traffic.Time(float64(t.End-t.Start)*float64(column)/float64(t.Columns))
}

func (t *Timeline) sum(sums []traffic.Time, from, to traffic.Time) {
	from, to = max(from, t.Start), min(to, t.End)
	for column := int(float64(from-t.Start) * float64(t.Columns) / float64(t.End-t.Start)); from < to && column < t.Columns; column++ {
		if end := min(to, t.edge(column+1)); end > from {
			sums[column], from = sums[column]+end-from, end
		}
	}
}

// window returns the first that a stretch touches, or nil.
func (t *Timeline) window(from, to traffic.Time) *Window {
	if i := sort.Search(len(t.Windows), func(i int) bool { return t.Windows[i].End >= from }); i < len(t.Windows) && t.Windows[i].Start <= to {
		return &t.Windows[i]
	}
	return nil
}

// keeps spends room on a stretch, if it touches a window. Stretches come roughly in
// the order of their ends, so a window that is full can end where this one does.
func (t *Timeline) keeps(from, to traffic.Time) bool {
	w := t.window(from, to)
	if w == nil {
		return false
	}
	if w.room--; w.room == 0 {
		w.End = max(w.Start, min(w.End, to))
	}
	return true
}

func (t *Timeline) addState(s waits.State) {
	if s.To < t.Start || s.From > t.End {
		return
	}
	l := &t.Lanes[t.laneOf[s.Rank]]
	if !t.shared {
		l = &t.Lanes[t.laneOf[s.Rank]+int(s.Thread)]
	}
	t.sum(l.sums[Waiting], s.From, s.Ready)
	t.sum(l.sums[InMPI], s.Ready, s.To)
	if t.keeps(s.From, s.To) || s.To-s.From >= t.long {
		l.States = append(l.States, s)
	}
}

func (t *Timeline) addMessage(m *traffic.Message) {
	if m.Delivered() && t.keeps(m.Recv.Done, m.Recv.Done) {
		t.Messages = append(t.Messages, *m)
	}
}

// addLeg spends no room, since a path has at most a leg for each state.
func (t *Timeline) addLeg(rank int32, from, to traffic.Time) {
	l := &t.Lanes[t.laneOf[rank]]
	t.sum(l.sums[OnPath], from, to)
	if from < to && to > t.Start && from < t.End && (t.window(from, to) != nil || to-from >= t.long) {
		l.Path = append(l.Path, interval.Span{Start: from, End: to})
	}
}

func (t *Timeline) finish() *Timeline {
	for i := range t.Lanes {
		slices.SortFunc(t.Lanes[i].Path, func(a, b interval.Span) int { return cmp.Compare(a.Start, b.Start) })
	}
	slices.SortStableFunc(t.Messages, func(a, b traffic.Message) int { return cmp.Compare(a.Recv.Done, b.Recv.Done) })
	return t
}
