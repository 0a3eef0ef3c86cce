package source

import (
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Selection is the part of a step to replay.
type Selection struct {
	Subtypes   []string
	From, To   time.Duration // of the send's post, as its rank logged it; a To of 0 is no bound
	PairedOnly bool          // leave out the requests with no partner, where they would be refused
}

// Schedule returns the selected messages of a step, in nanoseconds from the first
// post, or says why they cannot be replayed. Of a result it gives all that was replayed.
//
// A job whose processes each hold only their own messages takes the same steps
// apart: Scatter, Share.Add, Share.Match, Head.Settle and Share.Step.
func (s *Source) Schedule(step int, sel Selection) (*traffic.Step, error) {
	if s.whole != nil && s.whole.Original != nil {
		return s.whole.Original()
	}
	var all Share
	head, err := s.Scatter(step, sel, func(_, _ int32, row []byte) { all.Add(row) })
	if err != nil {
		return nil, err
	}
	tally, err := all.Match(head, func(int32) bool { return true })
	if err == nil {
		err = head.Settle([]Tally{tally})
	}
	if err != nil {
		return nil, err
	}
	t := all.Step(head)
	if hosts := s.Hosts(step); len(hosts) >= t.Ranks {
		t.Hosts = hosts[:t.Ranks]
	}
	return t, nil
}

// A Head is what every process needs of a step besides its rows.
type Head struct {
	Selection
	align.Clock              // Settle completes it
	Log         *mpiuse.Step // without requests
	Assumed     bool         // the tick rate is a guess
	Synthetic   bool
	SyncLimit   int64
	Notes       []string
}

// Ranks counts up to the highest rank that the step names.
func (h *Head) Ranks() int { return len(h.Log.Requests) }

// RowSize is the length of each row that Scatter hands out.
const RowSize = int(unsafe.Sizeof(mpiuse.Row{}))

// Scatter reads a logged step in bounded memory. It hands out each row, valid
// during the call, with the two ranks that need it.
func (s *Source) Scatter(step int, sel Selection, hand func(rank, peer int32, row []byte)) (h *Head, err error) {
	if s.Recorded() {
		return nil, fmt.Errorf("%s is a recording, and this needs SWIFT's logs; 'mpistalls export --format mpiuse' makes a log of its messages", s.path)
	} else if s.Logs == nil {
		return nil, fmt.Errorf("%s is a replay's result, not a log; give the SWIFT logs that it was replayed from", s.path)
	}
	if s.Logs.Overwritten(step) && !sel.PairedOnly {
		return nil, fmt.Errorf("a restart of SWIFT overwrote the other ranks' files of step %d, so it cannot be replayed; "+
			"pick another --step, and move the logs aside before the next restart", step)
	}
	run := &s.Logs.Run
	h = &Head{Selection: sel, Clock: align.Clock{TickRate: run.TickRate}, Synthetic: run.Synthetic, SyncLimit: s.syncLimit(step), Notes: slices.Clone(s.Notes())}
	if h.Assumed = h.TickRate == 0; h.Assumed {
		h.TickRate = traffic.HostTickRate()
		h.Notes = append(h.Notes, fmt.Sprintf(
			"The log's tick rate is unknown, so its times assume this machine's, %.3g GHz; give --tick-rate to correct them.", h.TickRate/1e9))
	}
	h.Log, err = s.Logs.Scan(step, func(row *mpiuse.Row) error {
		hand(row.Rank, row.Peer, unsafe.Slice((*byte)(unsafe.Pointer(row)), RowSize))
		return nil
	})
	return h, err
}

func (h *Head) ticks(t time.Duration) traffic.Time {
	return traffic.Time(min(t.Seconds()*h.TickRate, float64(traffic.MaxTime)))
}
