package traffic_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

type onlooker struct{ pairs [][2]traffic.RequestID }

func (*onlooker) Enter(*traffic.Thread) {}
func (*onlooker) Exit(*traffic.Thread)  {}
func (o *onlooker) Message(send, receive *traffic.Op) {
	pair := [2]traffic.RequestID{0, receive.ID}
	if send != nil {
		pair[0] = send.ID
	}
	o.pairs = append(o.pairs, pair)
}

func walk(t *testing.T, p *traffic.Program) ([][2]traffic.RequestID, *traffic.Leftover) {
	t.Helper()
	o := &onlooker{}
	left, err := traffic.NewWalk(p).Run(o)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(o.pairs, func(a, b [2]traffic.RequestID) int { return int(a[1] - b[1]) })
	return o.pairs, left
}

// A model of MPI's two queues decides the pairs. The walk sees only the calls,
// with the completions in any order.
func TestPairsAreMPIs(t *testing.T) {
	type request struct {
		traffic.Completion
		rank int
	}
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), script.New(3)
		var unexpected, posted, finished []request
		var want [][2]traffic.RequestID
		accepts := func(r, s request) bool {
			return (r.Peer == traffic.AnySource || r.Peer == s.Peer) && (r.Tag == traffic.AnyTag || r.Tag == s.Tag)
		}
		pair := func(send, receive request) {
			want = append(want, [2]traffic.RequestID{send.ID, receive.ID})
			receive.Peer, receive.Tag = send.Peer, send.Tag
			finished = append(finished, send, receive)
		}
		finish := func(now traffic.Time) {
			i := random.IntN(len(finished))
			s.Rank(finished[i].rank).Call("Wait", now, now+1).Done = []traffic.Completion{finished[i].Completion}
			finished = slices.Delete(finished, i, i+1)
		}
		now := traffic.Time(0)
		for ; now < 30000; now += 10 {
			peer, tag := 1+random.Int32N(2), random.Int32N(3)
			switch choice := random.IntN(20); {
			case choice < 5:
				send := request{traffic.Completion{ID: s.Rank(int(peer)).Post("Isend", now, now+1, 0, tag, 8), Peer: peer, Tag: tag}, int(peer)}
				if i := slices.IndexFunc(posted, func(r request) bool { return accepts(r, send) }); i >= 0 {
					pair(send, posted[i])
					posted = slices.Delete(posted, i, i+1)
				} else {
					unexpected = append(unexpected, send)
				}
			case choice < 11:
				peer = []int32{peer, peer, traffic.AnySource}[random.IntN(3)]
				tag = []int32{tag, tag, traffic.AnyTag}[random.IntN(3)]
				receive := request{Completion: traffic.Completion{ID: s.Rank(0).Post("Irecv", now, now+1, peer, tag, 8), Peer: peer, Tag: tag}}
				if i := slices.IndexFunc(unexpected, func(s request) bool { return accepts(receive, s) }); i >= 0 {
					pair(unexpected[i], receive)
					unexpected = slices.Delete(unexpected, i, i+1)
				} else {
					posted = append(posted, receive)
				}
			case choice == 11 && len(posted) > 0:
				i := random.IntN(len(posted))
				posted[i].Cancelled = true
				finished, posted = append(finished, posted[i]), slices.Delete(posted, i, i+1)
			case len(finished) > 0:
				finish(now)
			}
		}
		for ; len(finished) > 0; now += 10 {
			finish(now)
		}
		got, left := walk(t, s.End(now))
		slices.SortFunc(want, func(a, b [2]traffic.RequestID) int { return int(a[1] - b[1]) })
		if lone := len(unexpected) + len(posted); !slices.Equal(got, want) || len(left.Unmatched) != lone {
			t.Fatalf("seed %d: %d pairs and %d unmatched, want %d and %d, or the pairs differ", seed, len(got), len(left.Unmatched), len(want), lone)
		}
	}
}

func TestEachTagUsedOnce(t *testing.T) {
	const messages = 40000
	s := script.New(2)
	for i := range traffic.Time(messages) {
		s.Rank(0).Post("Send", 10*i, 10*i+1, 1, int32(i), int64(i))
		s.Rank(1).Post("Recv", 10*i+500, 10*i+501, 0, int32(i), int64(i))
	}
	pass, err := s.End(script.Ms).Pass(0, traffic.Never)
	if err != nil || len(pass.Messages) != messages || len(pass.Lone) != 0 {
		t.Fatal(len(pass.Messages), len(pass.Lone), err)
	}
	for i, m := range pass.Messages {
		if m.Size != int64(i) || m.Recv.Posted != m.Send.Posted+500 {
			t.Fatalf("message %d is %+v", i, m)
		}
	}
	if part, _ := s.Pass(1000, 2000); len(part.Messages) != 100 {
		t.Errorf("a window of 100 messages has %d", len(part.Messages))
	}
}

func TestLeftover(t *testing.T) {
	s := script.New(3)
	s.Rank(0).Call("Bcast", 0, 1).Root = 0
	s.Rank(1).Call("Bcast", 0, 1).Root = 1
	s.Rank(2).Call("Bcast", 0, 1).Root = 0
	stray := s.Rank(1).Post("Send", 2, 3, 0, 71, 8)
	awaited := s.Rank(0).Post("Recv", 2, traffic.Never, 1, 17, 8)
	s.Rank(1).Call("Barrier", 4, traffic.Never)
	s.Rank(2).Call("Allreduce", 5, traffic.Never)
	_, left := walk(t, s.End(100))
	if u := left.Unmatched; len(u) != 2 || u[0].ID+u[1].ID != stray+awaited || left.Open(0, awaited) == nil || left.Open(1, stray) != nil {
		t.Errorf("unmatched %+v, unfinished %+v", u, left.Unfinished)
	}
	if m := left.Mismatched; len(m) != 1 || m[0].Number != 0 || m[0].Arrivals[1].Root != 1 {
		t.Errorf("mismatched %+v", m)
	}
	if m := left.Incomplete; len(m) != 1 || !m[0].Mismatched || m[0].Entered != 2 || m[0].Arrivals[0].Entered != traffic.Never {
		t.Errorf("incomplete %+v", m)
	}
	if th := left.Threads[1][0]; !th.Inside || th.Posted[0].Meeting != left.Incomplete[0] {
		t.Errorf("rank 1 is at %+v", th)
	}
}

func TestDroppedCallsKeepTheOrder(t *testing.T) {
	s := script.New(2)
	s.Ranks[0].Dropped = &traffic.Dropped{Messages: []traffic.Flow{{Peer: 1, Sent: 5}}, Collectives: map[int32]int64{0: 8}}
	s.Ranks[1].Dropped = &traffic.Dropped{Messages: []traffic.Flow{{Peer: 0, Received: 4}}, Collectives: map[int32]int64{0: 7}}
	send := s.Rank(0).Post("Send", 20, 21, 1, 0, 8)
	s.Rank(0).Call("Allreduce", 40, 50)
	s.Rank(1).Call("Barrier", 0, 10)
	first, second := s.Rank(1).Post("Recv", 30, 31, 0, 0, 8), s.Rank(1).Post("Recv", 32, 33, 0, 0, 8)
	s.Rank(1).Call("Allreduce", 40, 50)
	got, left := walk(t, s.End(100))
	if want := [][2]traffic.RequestID{{0, first}, {send, second}}; !slices.Equal(got, want) || len(left.Unmatched)+len(left.Incomplete)+len(left.Mismatched) > 0 {
		t.Errorf("pairs %v, want %v; left %+v", got, want, left)
	}
}

func TestAReadErrorEndsTheWalk(t *testing.T) {
	s, damage := script.New(2), errors.New("damaged")
	for i := range traffic.Time(20000) {
		s.Rank(0).Call("Test", 2*i, 2*i+1)
	}
	whole := s.Calls
	s.Calls = func(rank, thread int) iter.Seq2[*traffic.Call, error] {
		if rank == 0 {
			return whole(rank, thread)
		}
		return func(yield func(*traffic.Call, error) bool) { _ = yield(s.Rank(0).Calls[0], nil) && yield(nil, damage) }
	}
	if _, err := s.End(script.Ms).Pass(0, traffic.Never); !errors.Is(err, damage) {
		t.Errorf("got %v", err)
	}
}

type reader struct {
	onlooker
	calls []traffic.Call
}

func (r *reader) Enter(t *traffic.Thread) { r.calls = append(r.calls, *t.Call) }

// The walk carries most calls in a short form, which must lose no field.
func TestEveryFieldReachesTheVisitor(t *testing.T) {
	for field := range reflect.TypeFor[traffic.Call]().Fields() {
		s := script.New(1)
		c := s.Rank(0).Call("Wait", 0, 10)
		switch v := reflect.ValueOf(c).Elem().FieldByIndex(field.Index); {
		case v.CanInt():
			v.SetInt(v.Int() + 1)
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		r := &reader{}
		if _, err := traffic.NewWalk(s.End(20)).Run(r); err != nil || fmt.Sprint(r.calls) != fmt.Sprint([]traffic.Call{*c}) {
			t.Errorf("%s: got %+v, %v", field.Name, r.calls, err)
		}
	}
}
