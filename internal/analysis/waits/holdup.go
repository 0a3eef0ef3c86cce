package waits

import "github.com/mpistalls/mpistalls/traffic"

// peersAsked bounds the ranks that are examined for one slow call.
const peersAsked = 32

// A holdUp is what the other ends of some requests did while both were posted.
type holdUp struct {
	needed           []*rank // whose calls the requests may have depended on
	away             *rank   // of those, the one that stayed out of MPI longest
	absent, returned traffic.Time
	where            place // of its post
}

func (a *analyzer) holdUp(s *stretch, ops []*traffic.Op, ready traffic.Time) holdUp {
	h := holdUp{needed: a.peers[:0], where: place{site: traffic.None}}
	ask := func(rank, site int32, function traffic.Function) {
		if rank == s.Rank || !a.isRank(rank) || len(h.needed) == peersAsked || len(h.needed) > 0 && h.needed[len(h.needed)-1].id == rank {
			return
		}
		peer := &a.ranks[rank]
		h.needed = append(h.needed, peer)
		absent, returned := peer.absent(ready)
		if len(s.Done) == 0 && peer.present == 0 { // the spin broke off with the peer still away
			absent, returned = absent+max(0, s.to-max(peer.awaySince, ready)), s.to
		}
		if h.away == nil || absent > h.absent {
			h.away, h.absent, h.returned, h.where = peer, absent, returned, place{site: site, function: function}
		}
	}
	for _, op := range ops {
		if m := op.Meeting; m != nil {
			for i := range min(len(m.Arrivals), 4*peersAsked) {
				if member := &m.Arrivals[i]; member.Entered != traffic.Never && (member.Op != nil || op.ID != 0 || a.ranks[member.Rank].awaySince > ready) {
					ask(member.Rank, member.Site, member.Function)
				}
			}
			continue
		}
		if op.Kind > traffic.Probe || op.Cancelled {
			continue
		}
		switch p := a.walk.Partner(op); {
		case op.Kind == traffic.StandardSend && op.Size <= alwaysEager && a.isRank(op.Peer):
			// It needs the receiver only when the queues are full, and then ends as that returns.
			if _, returned := a.ranks[op.Peer].absent(ready); s.to-returned < slowCall || s.spin {
				ask(op.Peer, traffic.None, 0)
			}
		case p == nil:
			ask(op.Peer, traffic.None, 0)
		case p.Done > ready+slowCall, s.spin && op.Sends(): // the receiver may still owe its answer
			ask(op.Peer, p.Site, p.By)
		}
	}
	a.peers = h.needed
	return h
}

// starvedSince is the time without a core in the rank's present or last stretches, if they reach past a time.
func (r *rank) starvedSince(t traffic.Time) (most traffic.Time) {
	for i := range r.threads {
		if th := &r.threads[i]; th.inside || th.to > t {
			most = max(most, th.starved)
		}
	}
	return most
}
