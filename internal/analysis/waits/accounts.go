package waits

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A kind is a cause, as far as one stretch can show it.
type kind uint8

const (
	lateSender kind = iota
	lateReceiver
	lateCollective
	noProgress
	starved
	pollDelay
	unexplained
	slowInside // a call that waits for nobody
	// Several ranks were in MPI and nothing moved. Only all such stretches together show why.
	slowMessage
	slowMeeting
	kinds
)

var causes = [kinds]finding.Cause{finding.LateSender, finding.LateReceiver, finding.LateCollective, finding.NoProgress,
	finding.Starved, finding.PollDelay, finding.Unexplained, finding.SlowCall, finding.Backlog, finding.SlowCollective}

type key struct {
	kind     kind
	function traffic.Function
	rank     int32
	bulk     bool // of a slow message or collective, as sample.bulk
	allowed  bool // it holds sends that are lost time only if [slowSender] says so
}

// A place is the call that caused a loss, and the call that suffered it.
type place struct {
	site, waitedAt     int32
	function, waitedIn traffic.Function
}

type placeTime struct {
	place
	time traffic.Time
}

// An account gathers the time lost to one kind of cause on one rank.
type account struct {
	key
	lost, followed union
	cost           traffic.Time // both, summed over ranks
	count, bytes   int64
	rendezvous     traffic.Time // of a late receiver: the waits of standard sends, of which bytes is the largest
	longest        interval.Span
	places         []placeTime
	placeIndex     map[place]int
	recent         [4]int // indexes places
	when           interval.Builder
	samples
}

func (a *analyzer) rankAccount(k kind, r *rank) *account {
	if r.accounts[k] == nil {
		r.accounts[k] = a.account(key{kind: k, rank: r.id})
	}
	return r.accounts[k]
}

func (a *analyzer) account(id key) *account {
	c := a.accounts[id]
	if c == nil {
		c = &account{key: id, placeIndex: map[place]int{}}
		a.accounts[id], a.opened = c, append(a.opened, c)
	}
	return c
}

// charge books time that a stretch lost, as far as its rank had nothing else to do.
func (a *analyzer) charge(s *stretch, c *account, from, to traffic.Time, where place) {
	c.cost += scale(to-from, s.share)
	if from = to - scale(to-from, s.exposure); from >= to {
		return
	}
	if c.count++; to-from > c.longest.Length() {
		c.longest = interval.Span{Start: from, End: to}
	}
	where.waitedAt, where.waitedIn = s.Call.Site, s.Call.Function
	c.at(where).time += to - from
	if a.Detail {
		c.when.Add(from, to)
	}
	if added := c.lost.add(from, to); c.allowed {
		a.steps.at(to).doubtful += a.lostOrAllowed.add(from, to)
	} else {
		a.steps.tally(c, from, to, added)
		a.addLost(from, to)
	}
}

func (a *analyzer) addLost(from, to traffic.Time) {
	added := a.lost.add(from, to)
	if a.lostOrAllowed.total > 0 {
		a.steps.at(to).doubtful -= added - a.lostOrAllowed.add(from, to)
	}
	if s := a.steps.current(); from >= s.From {
		s.Lost += added
		return
	}
	for s, part := range a.steps.spread(from, to, added) {
		s.Lost += part
	}
}

func (c *account) at(p place) *placeTime {
	recent := &c.recent[uint32(p.site+p.waitedAt)%uint32(len(c.recent))]
	if *recent >= len(c.places) || c.places[*recent].place != p {
		i, known := c.placeIndex[p]
		if !known {
			i, c.places = len(c.places), append(c.places, placeTime{place: p})
			c.placeIndex[p] = i
		}
		*recent = i
	}
	return &c.places[*recent]
}
