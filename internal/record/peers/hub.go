package peers

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"math"
	"net"
	"sync"
	"time"
)

// A request is what a member sends. Every one gets a reply.
type request struct {
	Rank   int
	Topic  string  `json:",omitempty"` // asks who is first to speak of it
	Status *Status `json:",omitempty"`
	Done   bool    `json:",omitempty"` // the member needs nothing more
}

type reply struct {
	Now   int64
	Clock string `json:",omitempty"`
	First bool   `json:",omitempty"`
	Hung  bool   `json:",omitempty"`
}

// A Status says whether a rank gets anywhere.
type Status struct {
	// Stuck is how long it has made no progress. A rank that has Left MPI can help no other.
	Stuck time.Duration
	Left  bool
	Ranks int // in the job
}

// A Clock is a monotonic clock in nanoseconds. Those with one name read the same.
type Clock struct {
	Name string
	Now  func() int64
}

// A Hub serves the members of one job.
type Hub struct {
	Invitation Invitation

	listener net.Listener
	clock    Clock
	timeout  time.Duration

	mu      sync.Mutex
	members map[net.Conn]bool // true until it is done
	stuck   map[int]stretch
	spoken  map[string]bool
	hung    bool
}

// A stretch is a time in which a rank is known to have been stuck, on the hub's clock.
type stretch struct {
	from, to int64
	left     bool
}

// Listen starts a hub, on loopback if the job is local. A timeout of 0 declares no hang.
func Listen(clock Clock, timeout time.Duration, local bool) (*Hub, error) {
	h := &Hub{Invitation: Invitation{secret: rand.Text(), hosts: []string{loopback}}, clock: clock, timeout: timeout,
		members: map[net.Conn]bool{}, stuck: map[int]stretch{}, spoken: map[string]bool{}}
	address := loopback + ":0"
	if !local {
		address, h.Invitation.hosts = ":0", reachable()
	}
	config, err := h.Invitation.credentials()
	if err != nil {
		return nil, err
	}
	if h.listener, err = tls.Listen("tcp", address, config); err != nil {
		return nil, err
	}
	_, h.Invitation.port, _ = net.SplitHostPort(h.listener.Addr().String())
	go func() {
		for conn, err := h.listener.Accept(); err == nil; conn, err = h.listener.Accept() {
			go h.serve(conn.(*tls.Conn))
		}
	}()
	return h, nil
}

func (h *Hub) serve(conn *tls.Conn) {
	defer conn.Close() //nolint:errcheck // the member has gone
	_ = conn.SetDeadline(time.Now().Add(patience))
	if conn.Handshake() != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	for q := (request{}); in.Decode(&q) == nil && out.Encode(h.answer(conn, q)) == nil; {
		q = request{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.members, conn)
}

func (h *Hub) answer(conn net.Conn, q request) reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := reply{Now: h.clock.Now()}
	if _, known := h.members[conn]; !known {
		r.Clock = h.clock.Name
	}
	h.members[conn] = !q.Done
	if q.Topic != "" {
		r.First, h.spoken[q.Topic] = !h.spoken[q.Topic], true
	}
	if s := q.Status; s != nil {
		h.stuck[q.Rank] = stretch{r.Now - int64(s.Stuck), r.Now, s.Left}
		h.hung = h.hung || h.timeout > 0 && s.Stuck >= h.timeout && len(h.stuck) >= s.Ranks && h.allStuck()
		r.Hung = h.hung
	}
	return r
}

// allStuck asks for one stretch in which every rank was stuck. A rank that has not
// reported for a while ends the stretch, so silence never counts as a hang.
func (h *Hub) allStuck() bool {
	from, to := int64(math.MinInt64), int64(math.MaxInt64)
	for _, s := range h.stuck {
		if from = max(from, s.from); !s.left {
			to = min(to, s.to)
		}
	}
	return to < math.MaxInt64 && to-from >= int64(h.timeout)
}

// Await waits until every member is done or gone, or for the longest time.
func (h *Hub) Await(longest time.Duration) {
	for end := time.Now().Add(longest); h.busy() && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (h *Hub) busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, busy := range h.members {
		if busy {
			return true
		}
	}
	return false
}

// Close stops listening, and releases the members.
func (h *Hub) Close() {
	_ = h.listener.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	for conn := range h.members {
		_ = conn.Close()
	}
}
