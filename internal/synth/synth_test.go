package synth

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func mustNew(t *testing.T, pattern string, o Options) *Log {
	t.Helper()
	log, err := New(pattern, o)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func text(t *testing.T, log *Log, steps int) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := log.Write(&b, steps, nil); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// pairUp demands that every request has a partner, and completes after both are posted.
func pairUp(t *testing.T, s *mpiuse.Step) []mpiuse.Pair {
	t.Helper()
	pairs, lone, err := mpiuse.Match(s)
	if err != nil || len(lone) > 0 {
		t.Fatalf("%d requests have no partner; error %v", len(lone), err)
	}
	for _, p := range pairs {
		send, recv := s.At(p.Send), s.At(p.Recv)
		if recv.Done < max(send.Posted, recv.Posted) || send.Done < send.Posted || min(send.Posted, recv.Posted) < 0 {
			t.Fatalf("impossible times: %+v, %+v", *send, *recv)
		}
		if p.Send.Rank == p.Recv.Rank {
			t.Fatalf("rank %d sends to itself", p.Send.Rank)
		}
	}
	return pairs
}

func TestPatternsReadBackAndPairUp(t *testing.T) {
	for _, p := range Patterns {
		for _, ranks := range []int{2, 3, 8, 27} {
			senders := map[string]int{"halo": ranks, "all-to-all": ranks, "incast": ranks - 1, "ping-pong": ranks &^ 1}[p.Name]
			if senders == 0 {
				senders = ranks / 2
			}
			log := mustNew(t, p.Name, Options{Ranks: ranks, Messages: 31, Size: Fixed(0, 100, 1<<20), Gap: time.Microsecond})
			logs, err := mpiuse.Open([]string{"-"}, mpiuse.Options{Stdin: bytes.NewReader(text(t, log, 2))})
			if err != nil {
				t.Fatal(err)
			}
			if logs.Run.TickRate != 1e9 || logs.Run.Ranks != ranks || !slices.Equal(logs.Steps(), []int{1, 2}) {
				t.Errorf("%s: run %+v, steps %v", p.Name, logs.Run, logs.Steps())
			}
			s, err := logs.Read(2)
			if err != nil {
				t.Fatal(err)
			}
			if got := len(pairUp(t, s)); got != 31*senders {
				t.Errorf("%s on %d ranks has %d messages, want %d", p.Name, ranks, got, 31*senders)
			}
		}
	}
}

func TestPingPongIsAChain(t *testing.T) {
	sizes, _ := ParseSizes("loguniform:1:1MiB")
	s := mustNew(t, "ping-pong", Options{Ranks: 2, Messages: 50, Size: sizes}).Step()
	pairs := pairUp(t, s)
	slices.SortFunc(pairs, func(a, b mpiuse.Pair) int { return int(s.At(a.Send).Posted - s.At(b.Send).Posted) })
	for i, p := range pairs[1:] {
		if before := pairs[i].Recv; before.Rank != p.Send.Rank || s.At(before).Done >= s.At(p.Send).Posted {
			t.Fatalf("message %d does not answer the one before", i+1)
		}
	}
}

func TestFloodAndReverseOrder(t *testing.T) {
	o := Options{Ranks: 2, Messages: 100}
	if s := mustNew(t, "flood", o).Step(); s.Requests[0][99].Posted >= s.Requests[1][0].Posted {
		t.Error("flood posts a receive before its last send")
	}
	s := mustNew(t, "reverse-order", o).Step()
	for _, p := range pairUp(t, s) {
		if p.Send.Index+p.Recv.Index != 99 || s.At(p.Send).Posted <= s.Requests[1][99].Posted {
			t.Fatalf("reverse-order pairs %+v", p)
		}
	}
}

func peers(requests []mpiuse.Request) int {
	seen := map[int32]bool{}
	for _, q := range requests {
		seen[q.Peer] = true
	}
	return len(seen)
}

func TestHaloNeighbours(t *testing.T) {
	for ranks, want := range map[int]int{2: 1, 7: 2, 8: 7, 12: 11, 64: 26} {
		for rank, requests := range mustNew(t, "halo", Options{Ranks: ranks, Messages: 26}).Step().Requests {
			if got := peers(requests); got != want {
				t.Fatalf("rank %d of %d has %d peers, want %d", rank, ranks, got, want)
			}
		}
	}
}

func sizesSent(s *mpiuse.Step) (sizes []int64) {
	for _, q := range slices.Concat(s.Requests...) {
		if q.Send {
			sizes = append(sizes, q.Size)
		}
	}
	slices.Sort(sizes)
	return sizes
}

func TestEagerLimitStraddles(t *testing.T) {
	s := mustNew(t, "eager-limit", Options{Ranks: 2, Messages: 3, Size: Fixed(4096)}).Step()
	if got := sizesSent(s); !slices.Equal(got, []int64{3968, 4096, 4097}) {
		t.Errorf("sizes %v", got)
	}
}

func TestSizeDistributions(t *testing.T) {
	for spec, quartiles := range map[string][3]float64{
		"4KiB":               {4096, 4096, 4096},
		"choice:8:1kB:1MB":   {8, 1e3, 1e6},
		"uniform:0:8kB":      {2000, 4000, 6000},
		"loguniform:100:1MB": {1e3, 1e4, 1e5},
		"lognormal:6kB:1":    {3056, 6000, 11779},
		"8,64":               {},
		"uniform:9:1":        {},
		"loguniform:0:9":     {},
		"lognormal:6kB:NaN":  {},
		"-1":                 {},
		"2TiB":               {},
	} {
		sizes, err := ParseSizes(spec)
		if (err != nil) != (quartiles[0] == 0) {
			t.Errorf("%s: error %v", spec, err)
		}
		if err != nil {
			continue
		}
		drawn := sizesSent(mustNew(t, "flood", Options{Ranks: 2, Messages: 20000, Size: sizes}).Step())
		for i, want := range quartiles {
			if got := float64(drawn[5000*(i+1)]); math.Abs(got/want-1) > 0.1 {
				t.Errorf("%s: quartile %d is %g, want about %g", spec, i+1, got, want)
			}
		}
	}
}

func TestSeedDecides(t *testing.T) {
	with := func(seed uint64) []byte {
		return text(t, mustNew(t, "halo", Options{Ranks: 4, Messages: 20, Size: Fixed(1, 2, 3), Seed: seed}), 1)
	}
	if first := with(1); !bytes.Equal(first, with(1)) || bytes.Equal(first, with(2)) {
		t.Error("the log does not follow from the seed alone")
	}
}

func TestRefusals(t *testing.T) {
	for want, o := range map[string]Options{
		"--ranks is 1":        {Ranks: 1, Messages: 1},
		"--messages is 0":     {Ranks: 2},
		"--gap is -1s":        {Ranks: 2, Messages: 1, Gap: -time.Second},
		"one rank would":      {Ranks: 100_000, Messages: 1000},
		"the step would last": {Ranks: 2, Messages: MaxRequests, Gap: time.Minute},
	} {
		if _, err := New("incast", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Step returns the first step, all in memory.
func (l *Log) Step() *mpiuse.Step {
	s := &mpiuse.Step{Number: l.first, Subtypes: l.subtypes}
	_ = l.each(l.first, func(_ int, requests []mpiuse.Request) error { // only use can fail
		s.Requests = append(s.Requests, slices.Clone(requests))
		return nil
	})
	return s
}
