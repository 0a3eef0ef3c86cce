package peers

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/mpistalls/mpistalls/internal/clock"
)

// patience is how long a hub may take to answer. It shares its core with a rank that spins.
const patience = 5 * time.Second

// A Member is one recorder's connection to the hub. One goroutine owns it.
// After an error, every call fails at once.
type Member struct {
	// HubClock names the clock that Measure compares with.
	HubClock string

	rank int
	conn net.Conn
	in   *json.Decoder
	err  error
}

// Join tries all of the hub's addresses at once, and keeps the first that answers.
func Join(ctx context.Context, invitation string, rank int) (*Member, error) {
	i, err := parse(invitation)
	if err != nil {
		return nil, err
	}
	config, err := i.credentials()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reached, failed := make(chan net.Conn), make(chan error, len(i.hosts))
	for _, host := range i.hosts {
		go func() {
			conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", net.JoinHostPort(host, i.port))
			if err == nil {
				select {
				case reached <- conn:
					return
				case <-ctx.Done():
					err = errors.Join(ctx.Err(), conn.Close())
				}
			}
			failed <- err
		}()
	}
	for range i.hosts {
		select {
		case err = <-failed:
		case conn := <-reached:
			m := &Member{rank: rank, conn: conn, in: json.NewDecoder(conn)}
			if m.HubClock = m.ask(request{}).Clock; m.err != nil {
				return nil, m.err
			}
			return m, nil
		}
	}
	return nil, err
}

func (m *Member) ask(q request) (r reply) {
	if m.err != nil {
		return r
	}
	q.Rank = m.rank
	_ = m.conn.SetDeadline(time.Now().Add(patience))
	if m.err = json.NewEncoder(m.conn).Encode(q); m.err == nil {
		m.err = m.in.Decode(&r)
	}
	if m.err != nil {
		m.Close()
	}
	return r
}

// Lost reports whether the connection has failed.
func (m *Member) Lost() bool { return m.err != nil }

// Measure returns a time on the local clock, and how far the hub's clock was ahead of it then.
func (m *Member) Measure(now func() int64) (at int64, hub clock.Offset, err error) {
	// A few of the trips find both cores free. The time limit serves a slow link.
	const trips, longest = 50, int64(100 * time.Millisecond)
	var probe clock.Probe
	start := now()
	for n := 0; n < trips && now()-start < longest; n++ {
		before := now()
		probe.Add(before, m.ask(request{}).Now, now())
	}
	return (start + now()) / 2, probe.Offset(false), m.err
}

// First reports whether no other member has raised the topic, as far as can be known.
func (m *Member) First(topic string) bool { return m.ask(request{Topic: topic}).First || m.err != nil }

// Report gives the hub this rank's status, and returns whether the job hangs.
func (m *Member) Report(s Status) (hung bool) { return m.ask(request{Status: &s}).Hung }

// Done tells the hub not to wait for this member.
func (m *Member) Done() { m.ask(request{Done: true}) }

// Await waits until the hub has closed, or for the longest time.
func (m *Member) Await(longest time.Duration) {
	_ = m.conn.SetDeadline(time.Now().Add(longest))
	_, _ = io.Copy(io.Discard, m.conn)
}

// Close leaves the hub.
func (m *Member) Close() { _ = m.conn.Close() }
