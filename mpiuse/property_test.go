package mpiuse_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, and so overrides these.
	must(0, flag.Set("rapid.seed", "1"))
	if os.Getenv("MPISTALLS_LONG") != "" {
		must(0, flag.Set("rapid.checks", "10000"))
	}
	m.Run()
}

// steps draws few envelopes and times, so that both repeat. Requests that a log
// could not tell apart are alike in their completions too.
var steps = rapid.Custom(func(t *rapid.T) *mpiuse.Step {
	ranks := rapid.IntRange(1, 4).Draw(t, "ranks")
	s := &mpiuse.Step{
		Number: rapid.IntRange(0, 3).Draw(t, "step"), Requests: make([][]mpiuse.Request, ranks),
		Subtypes: []mpiuse.Subtype{{Name: "xv"}, {Name: "a_name_too_long_for_the_fast_path"}},
	}
	scale := rapid.SampledFrom([]mpiuse.Ticks{1, 1e7, 1e15}).Draw(t, "scale")
	request := rapid.Custom(func(t *rapid.T) mpiuse.Request {
		q := mpiuse.Request{
			Posted:  mpiuse.Ticks(rapid.IntRange(-2, 20).Draw(t, "posted")),
			Peer:    rapid.Int32Range(0, int32(ranks-1)).Draw(t, "peer"),
			Tag:     rapid.SampledFrom([]int32{0, 1, 1<<31 - 1}).Draw(t, "tag"),
			Subtype: rapid.Uint16Range(0, 1).Draw(t, "subtype"),
			Send:    rapid.Bool().Draw(t, "send"),
			Done:    mpiuse.Never,
		}
		if wait := (q.Posted*q.Posted + mpiuse.Ticks(q.Peer)) % 13; wait > 1 {
			q.Done = (q.Posted + wait - 2) * scale
		}
		q.Posted, q.Size = q.Posted*scale, int64(q.Tag)*3
		return q
	})
	for rank := range ranks {
		s.Requests[rank] = rapid.SliceOfN(request, 1, 60).Draw(t, "requests")
		slices.SortStableFunc(s.Requests[rank], func(a, b mpiuse.Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
	return s
})

func written(s *mpiuse.Step) string {
	var b strings.Builder
	must(0, mpiuse.Write(&b, s, 0))
	return b.String()
}

func TestWriteThenRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := steps.Draw(t, "step")
		if got, err := readAll(openText(written(s))); got != describe(s) {
			t.Fatalf("error %v; got\n%swant\n%s", err, got, describe(s))
		}
	})
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestTheOrderOfRowsDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := steps.Draw(t, "a"), steps.Draw(t, "b")
		b.Number = a.Number + 1
		rows := rapid.Permutation(sortedLines(without("#", written(a)+written(b)))).Draw(t, "rows")
		got, err := readAll(openText(header + strings.Join(rows, "")))
		if !slices.Equal(sortedLines(got), sortedLines(describe(a)+describe(b))) {
			t.Fatalf("error %v; got\n%s", err, got)
		}
	})
}

// matchSlowly follows MPI's rule to the letter.
func matchSlowly(s *mpiuse.Step) (pairs []mpiuse.Pair, lone []mpiuse.Ref) {
	var all []mpiuse.Ref
	for rank, requests := range s.Requests {
		for i := range requests {
			all = append(all, mpiuse.Ref{Rank: int32(rank), Index: int32(i)})
		}
	}
	paired := map[mpiuse.Ref]bool{}
	for _, a := range all {
		for _, b := range all {
			p, q := s.At(a), s.At(b)
			if p.Send && !q.Send && !paired[a] && !paired[b] && p.Peer == b.Rank && q.Peer == a.Rank && p.Tag == q.Tag && p.Subtype == q.Subtype {
				pairs, paired[a], paired[b] = append(pairs, mpiuse.Pair{Send: a, Recv: b}), true, true
			}
		}
	}
	return pairs, slices.DeleteFunc(all, func(r mpiuse.Ref) bool { return paired[r] })
}

func TestMatchFollowsMPIsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := steps.Draw(t, "step")
		wantPairs, wantLone := matchSlowly(s)
		if pairs, lone, err := mpiuse.Match(s); err != nil || !slices.Equal(pairs, wantPairs) || !slices.Equal(lone, wantLone) {
			t.Fatalf("error %v; got %v and %v, want %v and %v", err, pairs, lone, wantPairs, wantLone)
		}
	})
}

// A file of many blocks, with steps that alternate and thousands of open requests.
func TestRequestsKnowTheirLinesInABigFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	want := map[int]string{}
	for number := range 2 {
		s := &mpiuse.Step{Number: number, Subtypes: []mpiuse.Subtype{{Name: "xv"}}, Requests: make([][]mpiuse.Request, 1)}
		for i := range mpiuse.Ticks(8000) {
			s.Requests[0] = append(s.Requests[0], mpiuse.Request{Posted: i, Done: i + mpiuse.Ticks(random.IntN(8000)), Tag: int32(i)})
		}
		want[number] = describe(s)
		text.WriteString(without("#", written(s)))
	}
	rows := slices.Collect(strings.Lines(text.String()))
	pieces := slices.Collect(slices.Chunk(rows, 150))
	random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	rows = nil
	for _, piece := range pieces {
		rows = append(append(rows, piece...), []string{"\n", "# note\n", header}[random.IntN(3)])
	}
	logs := must(openText(gzipped(strings.Join(rows, ""))))
	for number := range 2 {
		s := must(logs.Read(number))
		if describe(s) != want[number] {
			t.Errorf("step %d differs", number)
		}
		for _, q := range s.Requests[0] {
			if f := strings.Fields(rows[q.Line-1]); len(f) != 14 || f[11] != strconv.Itoa(int(q.Tag)) || f[10] != "1" {
				t.Fatalf("%+v is not at its line, which is %v", q, f)
			}
		}
	}
}
