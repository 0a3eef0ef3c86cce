package wrap

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/peers"
)

// A company is a keeper's tie to the others of its job. A job on one host with no
// timeout needs none, and opens no socket.
//
// Rank 0's invitation reaches the others through the recording's folder. Where that
// is a local one, the probe carries it through MPI's name service too: see c/meet.c.
type company struct {
	k                *keeper
	clock            record.Clock
	wanted, measures bool

	hub     *peers.Hub
	member  *peers.Member
	joining chan *peers.Member

	alone   time.Time // since when it has sought the hub
	looks   int       // since then
	rejoins bool

	nextMeasure time.Time
	measuredEnd bool
}

const (
	invitationName = ".invitation"
	meetVariable   = "MPISTALLS_MEET" // names the file that c/meet.c publishes or fills
)

func (k *keeper) newCompany() *company {
	c := &company{k: k, clock: machineClock(), alone: time.Now(), measures: !launch.OneHost() && k.place.Local == 0}
	c.wanted = c.measures || k.Timeout > 0
	if !c.wanted || k.place.Rank != 0 {
		return c
	}
	own := peers.Clock{Name: c.clock.Boot, Now: func() int64 { return int64(machineTime()) }}
	var err error
	if c.hub, err = peers.Listen(own, k.Timeout, launch.OneHost()); err == nil {
		for _, path := range c.invitations() {
			_ = os.WriteFile(path, []byte(c.hub.Invitation.String()+"\n"), 0o600) // Those who miss it say so.
		}
	}
	return c
}

func (c *company) invitations() []string {
	return []string{filepath.Join(c.k.spool.Dir, invitationName), filepath.Join(c.k.Dir, invitationName)}
}

func (c *company) env() []string {
	if !c.wanted || launch.OneHost() || !record.Local(c.k.Dir) {
		return nil
	}
	return []string{meetVariable + "=" + c.invitations()[0]}
}

// join does not wait: an address behind a firewall is silent for seconds.
func (c *company) join() {
	for _, path := range c.invitations() {
		if text, whole := strings.CutSuffix(read(path), "\n"); whole && c.joining == nil {
			if path != c.invitations()[0] {
				_ = os.WriteFile(c.invitations()[0], []byte(text+"\n"), 0o600) // The probe need not ask for it.
			}
			c.joining = make(chan *peers.Member, 1)
			go func() {
				m, _ := peers.Join(context.Background(), text, c.k.place.Rank)
				c.joining <- m
			}()
		}
	}
}

func (c *company) awaited() bool { return c.wanted && c.member == nil }

// stayJoined also joins anew, since a suspended or overloaded hub misses replies.
func (c *company) stayJoined(inMPI bool) {
	const mostLooks, longestWait = 50, 40 * time.Second // NFS may hide a new file for half a minute.
	if c.member != nil && c.member.Lost() {
		c.member, c.joining, c.rejoins = nil, nil, true
	}
	if !inMPI || c.member != nil {
		c.alone, c.looks = time.Now(), 0
	}
	if !c.awaited() {
		return
	}
	c.join()
	select {
	case c.member = <-c.joining:
		c.joining = nil
	default:
	}
	// Time alone would count a suspension too.
	if c.looks++; c.member == nil && c.looks > mostLooks && time.Since(c.alone) > longestWait {
		if c.wanted = false; c.k.Timeout > 0 && !c.rejoins { // A hub that was there has ended with its rank.
			c.k.say("alone", "--timeout cannot work, because rank %d cannot reach rank 0's host over TCP; the recording goes on", c.k.place.Rank)
		}
	}
}

// keepUp joins the hub, and measures the clock when that is due. It reports whether it did.
func (c *company) keepUp(inMPI, finalizing bool) bool {
	c.stayJoined(inMPI)
	if time.Now().Before(c.nextMeasure) && (!finalizing || c.measuredEnd) {
		return false
	}
	c.measuredEnd = finalizing
	return c.measure()
}

func (c *company) measure() bool {
	// Clocks that NTP steers drift apart by microseconds in this time. A long job is measured some hundred times.
	const shortest, ageShare = 5 * time.Second, 50
	if c.member == nil || !c.measures {
		return false
	}
	c.nextMeasure = time.Now().Add(max(shortest, time.Since(c.k.began)/ageShare))
	at, hub, err := c.member.Measure(func() int64 { return int64(machineTime()) })
	if c.hub != nil {
		hub = clock.Offset{}
	}
	if err == nil {
		c.clock.Against = c.member.HubClock
		c.clock.Measured = append(c.clock.Measured, clock.Sync{At: at + hub.Ahead, Offsets: []clock.Offset{{Ahead: -hub.Ahead, Error: hub.Error}}})
	}
	return err == nil
}

// lastMeasure gives a short program's keeper the time to join.
func (c *company) lastMeasure(orderly bool) {
	if !orderly || !c.wanted || !c.measures {
		return
	}
	if c.member == nil {
		c.join()
	}
	if c.member == nil && c.joining != nil {
		select {
		case c.member = <-c.joining:
		case <-time.After(time.Second):
		}
	}
	c.measure()
}

// stamp gives a process what is known of its machine's clock.
func (c *company) stamp(to *record.Clock) {
	shift := to.Shift
	*to = c.clock
	to.Shift = shift
}

func (c *company) report(s peers.Status) (hung bool) {
	s.Ranks = cmp.Or(c.k.place.Size, 1)
	if c.k.launched && len(c.k.processes) > 0 {
		s.Ranks = max(s.Ranks, c.k.processes[0].facts.Size)
	}
	return c.member != nil && c.k.Timeout > 0 && c.member.Report(s)
}

func (c *company) first(topic string) bool {
	return c == nil || c.member == nil || c.member.First(topic)
}

// linger keeps the hub for the last measurements of the other hosts.
func (c *company) linger() {
	const joining, longest = 100 * time.Millisecond, 2 * time.Second
	if c.member != nil {
		c.member.Done()
	}
	if c.hub != nil && c.measures {
		time.Sleep(joining)
		c.hub.Await(longest)
	}
}

// together runs a function on rank 0 once all ranks have come this far, and holds them until it returns.
func (c *company) together(run func()) {
	const storing, reporting = time.Minute, 5 * time.Minute
	if c.member.Done(); c.hub == nil {
		c.member.Await(storing + reporting)
		return
	}
	c.hub.Await(storing)
	run()
	c.hub.Close()
}

func (c *company) leave() {
	if c.hub != nil {
		_ = os.Remove(c.invitations()[1])
		c.hub.Close()
	}
}
