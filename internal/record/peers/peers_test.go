package peers

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func start(t *testing.T, ranks int, now func() int64) (*Hub, []*Member) {
	t.Helper()
	hub, err := Listen(Clock{"hub", now}, 10*time.Second, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	members := make([]*Member, ranks)
	for rank := range members {
		if members[rank], err = Join(t.Context(), hub.Invitation.String(), rank); err != nil {
			t.Fatal(err)
		}
	}
	return hub, members
}

func TestTheTrueOffsetLiesWithinTheError(t *testing.T) {
	const ahead = int64(5000 * time.Second)
	began := time.Now()
	now := func() int64 { return int64(time.Since(began)) }
	_, members := start(t, 1, func() int64 { return now() + ahead })
	_, got, err := members[0].Measure(now)
	if err != nil || members[0].HubClock != "hub" || got.Ahead-got.Error > ahead || got.Ahead+got.Error < ahead || got.Error > int64(patience) {
		t.Errorf("got %+v of clock %q, %v; want %d", got, members[0].HubClock, err, ahead)
	}
}

func TestOnlyTheJobJoins(t *testing.T) {
	hub, _ := start(t, 1, func() int64 { return 0 })
	other := hub.Invitation
	other.secret = strings.ToLower(other.secret)
	if _, err := Join(t.Context(), other.String(), 1); err == nil {
		t.Error("another job's secret was accepted")
	}
}

func TestOneMemberSpeaks(t *testing.T) {
	_, m := start(t, 2, func() int64 { return 0 })
	if !m[1].First("disk") || m[0].First("disk") || !m[0].First("size") {
		t.Error("each topic must have exactly one first speaker")
	}
}

func TestAHangNeedsEveryRankStuckAtOnce(t *testing.T) {
	type report struct {
		at, rank, stuck int // seconds
		left            bool
	}
	for name, c := range map[string]struct {
		reports []report
		hung    bool
	}{
		"both stuck":          {[]report{{20, 0, 11, false}, {20, 1, 10, false}}, true},
		"one not long enough": {[]report{{20, 1, 9, false}, {20, 0, 20, false}}, false},
		"one never heard":     {[]report{{20, 0, 20, false}, {40, 0, 40, false}}, false},
		"one after the other": {[]report{{20, 0, 15, false}, {40, 1, 15, false}}, false},
		"one has left":        {[]report{{5, 0, 0, true}, {20, 1, 15, false}}, true},
		"one has just left":   {[]report{{19, 0, 0, true}, {20, 1, 15, false}}, false},
		"all have left":       {[]report{{20, 0, 15, true}, {20, 1, 15, true}}, false},
	} {
		var now atomic.Int64
		_, members := start(t, 2, now.Load)
		hung := false
		for _, r := range c.reports {
			now.Store(int64(r.at) * int64(time.Second))
			hung = members[r.rank].Report(Status{time.Duration(r.stuck) * time.Second, r.left, 2})
		}
		if hung != c.hung {
			t.Errorf("%s: hung is %v", name, hung)
		}
	}
}
