package tracefile

import (
	"fmt"
	"reflect"
	"sync"
	"testing"

	"github.com/mpistalls/mpistalls/transport"
)

// Stored results depend on these figures, which doc.go gives too.
func TestLayoutOfFormat1(t *testing.T) {
	for value, want := range map[any]string{
		Header{}:           "4672: Magic@0 Launch@8 Process@24 Requests@32 Passes@40 State@48 Seen@56 Stuck@64 Phase@72 Error@128 Control@512 Threads@576",
		Thread{}:           "64: Seen@0 Progress@8 NextDue@16 Inside@24 Interim@32 _@40",
		Entry{}:            "40: Posted@0 Done@8 Size@16 Rank@24 Peer@28 Tag@32 Subtype@36 Op@38 _@39",
		PassHeader{}:       "576: Start@0 Finished@8 Warmup@16 Events@24 Corrupted@32 _@40 Corruptions@64 Counters@448",
		Corruption{}:       "24: Request@0 Offset@8 Length@16",
		transport.Record{}: "64: Due@0 Enter@8 Posted@16 Missed@24 Tested@32 Done@40 Length@48 Tests@56",
		Event{}:            "48: Start@0 End@8 Queued@16 Blocked@24 Request@32 Value@36 Thread@40 Kind@44",
	} {
		kind := reflect.TypeOf(value)
		got := fmt.Sprint(kind.Size(), ":")
		for field := range kind.Fields() {
			got += fmt.Sprintf(" %s@%d", field.Name, field.Offset)
		}
		if got != want {
			t.Errorf("%v is\n%s, want\n%s", kind, got, want)
		}
	}
	got := fmt.Sprintf("%d %d %d %d",
		[]State{Running, Finished, Hung, Interrupted, Failed},
		[]transport.Op{transport.Irecv, transport.Isend, transport.Issend},
		[]EventKind{PostCall, TestCall, Gap, SendsUnpolled, RecvsUnpolled, Compute, MoveToSend, MoveToRecv, Resize},
		[]Counter{EventsDropped, RunQueueTime, Steals, Sleeps, Moves, Resizes, PeakSendQueue, PeakRecvQueue,
			PeakTaskQueue, PeakPostedQueue, PeakUnexpectedQueue, PeakTimeInMPI})
	if want := "[0 1 2 3 4] [0 1 2] [1 2 3 4 5 6 7 8 9] [0 1 2 3 4 5 6 7 8 9 10 11]"; got != want {
		t.Errorf("the stored numbers are %s, want %s", got, want)
	}
}

func TestShortEventsLeaveRoomForLongOnes(t *testing.T) {
	p := &Pass{PassHeader: &PassHeader{}, Room: make([]Event, 100)}
	flood := func(length int64) {
		var threads sync.WaitGroup
		for range 4 {
			threads.Go(func() {
				for range 50 {
					p.Add(Event{Start: 1, End: 1 + length, Kind: Gap})
				}
			})
		}
		threads.Wait()
	}
	flood(1000)
	flood(5e6)
	if p.Events != 100 || p.Counters[EventsDropped] != 300 || p.Room[74].End != 1+1000 || p.Room[75].End != 1+5e6 {
		t.Errorf("%d events, %d dropped, and the last of the short ones is %+v", p.Events, p.Counters[EventsDropped], p.Room[74:76])
	}
}
