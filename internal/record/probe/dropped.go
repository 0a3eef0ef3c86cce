package probe

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// Dropped sums the segments of one process that a size limit takes. It is stored
// as JSON, in the process's own numbers of sites and communicators.
type Dropped struct {
	Until       traffic.Time    `json:"until"`
	Sites       map[int32]total `json:"sites"`
	Flows       []flow          `json:"flows"`
	Collectives map[int32]int64 `json:"collectives"`
	Managing    map[int32]int64 `json:"managing,omitempty"`
	// Threads are added in any order, so a request's end may come before its post.
	Open  map[traffic.RequestID]request `json:"open"`
	Early map[traffic.RequestID]ending  `json:"early"`

	flows map[envelope]int
}

type total struct {
	Calls int64        `json:"calls"`
	Bytes int64        `json:"bytes"`
	Time  traffic.Time `json:"time"`
}

type envelope struct {
	Comm int32 `json:"comm"`
	Peer int32 `json:"peer"` // a world rank
	Tag  int32 `json:"tag"`
}

type flow struct {
	envelope
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
	Bytes    int64 `json:"bytes"`
}

type request struct {
	envelope
	Kind     traffic.RequestKind `json:"kind"`
	Function string              `json:"function,omitempty"`
	Size     int64               `json:"size"`
}

type ending struct {
	Peer      int32 `json:"peer"`
	Tag       int32 `json:"tag"`
	Size      int64 `json:"size"`
	Cancelled bool  `json:"cancelled"`
}

// Add takes a segment, as ReadSegment returned it. A thread's segments must come in order.
func (d *Dropped) Add(p *Process, segment []byte) error {
	if d.Sites == nil || d.Collectives == nil || d.Open == nil || d.Early == nil {
		d.Sites, d.Collectives = map[int32]total{}, map[int32]int64{}
		d.Open, d.Early = map[traffic.RequestID]request{}, map[traffic.RequestID]ending{}
	}
	alone := *p
	alone.comms = slices.Clone(p.comms)
	Link([]*Process{&alone}) // by itself, a process keeps its own numbers
	for c, err := range alone.Calls(bytes.NewReader(segment), View{}) {
		if err != nil {
			return err
		}
		d.addCall(c)
	}
	return nil
}

func (d *Dropped) addCall(c *traffic.Call) {
	t := d.Sites[c.Site]
	t.Calls, t.Bytes = t.Calls+c.Count, t.Bytes+c.Bytes
	if d.Until = max(d.Until, c.Enter); c.Exit != traffic.Never {
		d.Until, t.Time = max(d.Until, c.Exit), t.Time+c.Exit-c.Enter
	}
	if c.Function.Class().Together() && c.Comm != traffic.None && len(c.Posted) == 0 {
		d.begin(c.Comm, c.Function)
	}
	for _, r := range c.Posted {
		posted := request{envelope: envelope{r.Comm, r.Peer, r.Tag}, Kind: r.Kind, Size: r.Size}
		if isSend(r.Kind) {
			d.flow(posted.envelope).Sent++
			t.Bytes += r.Size
		} else if r.Kind == traffic.Collective {
			posted.Function = r.Function.String()
			d.begin(r.Comm, r.Function)
		}
		if end, ok := d.Early[r.ID]; ok {
			delete(d.Early, r.ID)
			d.complete(posted, end)
		} else {
			d.Open[r.ID] = posted
		}
	}
	for _, done := range c.Done {
		end := ending{done.Peer, done.Tag, done.Size, done.Cancelled}
		if posted, ok := d.Open[done.ID]; ok {
			delete(d.Open, done.ID)
			d.complete(posted, end)
		} else {
			d.Early[done.ID] = end
		}
	}
	d.Sites[c.Site] = t
}

func isSend(kind traffic.RequestKind) bool {
	return traffic.StandardSend <= kind && kind <= traffic.ReadySend
}

func (d *Dropped) begin(comm int32, f traffic.Function) {
	if d.Collectives[comm]++; !f.Class().Collective() {
		if d.Managing == nil {
			d.Managing = map[int32]int64{}
		}
		d.Managing[comm]++
	}
}

func (d *Dropped) complete(r request, end ending) {
	if isSend(r.Kind) && end.Cancelled {
		d.flow(r.envelope).Sent--
	} else if r.Kind == traffic.Receive && !end.Cancelled {
		f := d.flow(envelope{r.Comm, end.Peer, end.Tag})
		f.Received, f.Bytes = f.Received+1, f.Bytes+end.Size
	}
}

func (d *Dropped) flow(e envelope) *flow {
	if d.flows == nil {
		d.flows = map[envelope]int{}
		for i, f := range d.Flows {
			d.flows[f.envelope] = i
		}
	}
	i, ok := d.flows[e]
	if !ok {
		i, d.flows[e], d.Flows = len(d.Flows), len(d.Flows), append(d.Flows, flow{envelope: e})
	}
	return &d.Flows[i]
}

// Dropped puts d into the program's numbers and time, after Link. It is nil if nothing was dropped.
func (p *Process) Dropped(d *Dropped, view View) *traffic.Dropped {
	if d == nil || len(d.Sites) == 0 {
		return nil
	}
	index := func(comm int32) int32 {
		if uint(comm) < uint(len(p.comms)) {
			return p.comms[comm].index
		}
		return traffic.None
	}
	out := &traffic.Dropped{Until: view.time(int64(d.Until)), Collectives: map[int32]int64{}, Managing: map[int32]int64{}}
	for _, site := range slices.Sorted(maps.Keys(d.Sites)) {
		if t := d.Sites[site]; uint(site) < uint(len(p.Sites)) {
			out.Totals = append(out.Totals, traffic.Total{Function: p.Sites[site].Function, Site: view.site(site), Calls: t.Calls, Bytes: t.Bytes, Time: t.Time})
		}
	}
	for _, f := range d.Flows {
		out.Messages = append(out.Messages, traffic.Flow{Comm: index(f.Comm), Peer: f.Peer, Tag: f.Tag, Sent: f.Sent, Received: f.Received, Bytes: f.Bytes})
	}
	for id, r := range d.Open {
		function, _ := traffic.Lookup(r.Function)
		out.Open = append(out.Open, traffic.Request{ID: id, Kind: r.Kind, Function: function, Comm: index(r.Comm), Peer: r.Peer, Tag: r.Tag, Size: r.Size})
	}
	slices.SortFunc(out.Open, func(a, b traffic.Request) int { return cmp.Compare(a.ID, b.ID) })
	for comm, n := range d.Collectives {
		out.Collectives[index(comm)], out.Managing[index(comm)] = n, d.Managing[comm]
	}
	return out
}
