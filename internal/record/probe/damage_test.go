package probe_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// stored is rank 0 of calls.c, under MPICH.
func stored() (process, segment []byte) {
	return must(os.ReadFile("testdata/stored/process")), must(os.ReadFile("testdata/stored/0.0"))
}

// decode reads all calls, and fails the test if one breaks what the model promises.
func decode(t *testing.T, process, segment []byte) (n int, _ error) {
	t.Helper()
	p, err := probe.ParseProcess(process)
	if err != nil {
		return 0, err
	}
	comms := probe.Link([]*probe.Process{nil, p})
	isComm := func(c int32) bool { return traffic.None <= c && int(c) < len(comms) }
	isRank := func(r int32) bool { return traffic.AnySource <= r && int(r) < max(p.Size, 1) }
	last := traffic.Time(0)
	for c, err := range p.Calls(bytes.NewReader(segment), probe.View{}) {
		if err != nil {
			return n, err
		}
		good := last <= c.Enter && c.Enter <= c.Exit && c.Count > 0 && uint(c.Site) < uint(len(p.Sites)) && isComm(c.Comm) && isComm(c.Made) && isRank(c.Root)
		good = good && (c.Comm != traffic.None || c.Root == traffic.None)
		for _, r := range slices.Concat(c.Posted, c.Sought) {
			good = good && isComm(r.Comm) && isRank(r.Peer) && r.Size >= 0 && r.Kind <= traffic.Other
		}
		if !good {
			t.Fatalf("after %d: %+v", last, c)
		}
		n, last = n+1, c.Exit
	}
	var dropped probe.Dropped
	if err := dropped.Add(p, segment); err != nil {
		t.Fatalf("it could be read, but not summed: %v", err)
	}
	p.Dropped(&dropped, probe.View{})
	return n, nil
}

func TestACutSegmentGivesItsWholeCallsAndSaysSo(t *testing.T) {
	process, segment := stored()
	all, err := decode(t, process, segment)
	if err != nil || int64(all) != probe.CountCalls(segment) {
		t.Fatalf("%d calls of %d: %v", all, probe.CountCalls(segment), err)
	}
	before := 0
	for size := 1; size < len(segment); size += 7 {
		n, err := decode(t, process, segment[:size])
		if !errors.Is(err, probe.ErrCut) || n < before || n >= all {
			t.Fatalf("%d bytes gave %d calls: %v", size, n, err)
		}
		before = n
	}
	if before < all-2 {
		t.Errorf("nearly all bytes gave %d calls of %d", before, all)
	}
}

func TestDamageIsNamed(t *testing.T) {
	process, segment := stored()
	edited := func(old, changed string) []byte { return bytes.Replace(process, []byte(old), []byte(changed), 1) }
	huge := slices.Clone(segment)
	binary.LittleEndian.PutUint64(huge[8:], 1<<40)
	for want, files := range map[string][2][]byte{
		"line 1: this is not a file of the probe": {[]byte("hello\n"), segment},
		"needs a newer mpistalls":                 {edited("probe 1", "probe 2"), segment},
		`"MPI_Sned" is not a function`:            {edited("MPI_Send", "MPI_Sned"), segment},
		"is not a range of ranks below 3":         {edited(" 2 3 -1", " 2 9 -1"), segment},
		"is not in the process's file":            {process[:len(process)/2], segment},
		"segment 1: this is not a segment":        {process, bytes.Repeat([]byte("x"), 1000)},
		"header is damaged":                       {process, huge},
		"segment 2: it does not follow":           {process, slices.Concat(segment, segment)},
		"damaged at byte":                         {process, slices.Concat(segment[:1000], bytes.Repeat([]byte{0xff}, len(segment)-1000))},
	} {
		if _, err := decode(t, files[0], files[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Later collectives are paired by these counts, so the calls that make and free communicators are in them.
func TestDroppedCountsAllThatMembersDoTogether(t *testing.T) {
	process, segment := stored()
	p := must(probe.ParseProcess(process))
	comms := probe.Link([]*probe.Process{p})
	var dropped probe.Dropped
	must(0, dropped.Add(p, segment))
	counts := map[string]int64{}
	for comm, n := range p.Dropped(&dropped, probe.View{}).Collectives {
		counts[comms[comm].Name] += n
	}
	// The world is only split, once. The ring has five collectives, in three forms each.
	if counts["MPI_COMM_WORLD"] != 1 || counts["communicator 6 (MPI_Dist_graph_create_adjacent)"] != 15 {
		t.Error(counts)
	}
}

func FuzzDecode(f *testing.F) {
	process, segment := stored()
	f.Add(process, segment)
	f.Add(process[:1000], segment[:800])
	f.Fuzz(func(t *testing.T, process, segment []byte) { _, _ = decode(t, process, segment) })
}
