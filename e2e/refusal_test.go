package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestBadPlanGivesOneErrorAndNoResult(t *testing.T) {
	mismatch := exchange(3, 1000, 64)
	mismatch.Requests[1][0].Size = 65
	lone := exchange(3, 1000, 64)
	lone.Requests[1] = lone.Requests[1][1:]
	taken := t.TempDir()
	if err := os.WriteFile(filepath.Join(taken, "notes"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	cases := map[string]struct{ args, want []string }{
		"too few ranks": {[]string{mpitest.Testdata("sedov-4"), "--step", "16"}, []string{"has 4 ranks", "the job has 2"}},
		"size mismatch": {[]string{mismatch.save(t)}, []string{"log.dat:", "65"}},
		"no partner":    {[]string{lone.save(t)}, []string{"log.dat:", "--paired-only"}},
		"memory":        {[]string{exchange(64, 1000, 1<<39).save(t)}, []string{"need 128 TiB of memory", "--reuse-buffers"}},
		"folder in use": {[]string{exchange(1, 1000, 1).save(t), "-o", taken}, []string{"never overwritten"}},
		"bad flag":      {[]string{"x", "--pace", "fast"}, []string{"log, asap, causal"}},
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				dir := freshDir(t)
				o := job{mpi: m, ranks: 2}.start(t, dir, c.args...).Wait()
				if _, err := os.Stat(dir); o.Exit != 2 || strings.Count(o.Stderr, "mpistalls: ") != 1 || err == nil {
					t.Errorf("want exit 2, one message and no folder; got %s", o)
				}
				wantText(t, o.Stderr, c.want...)
			})
		}
		wantWhole(t, job{mpi: m, ranks: 2}.replay(t, 0, lone.save(t), "--paired-only"), 5, 5*64)
	})
}

func TestTooManyCommunicatorsAreRefused(t *testing.T) {
	mpitest.Need(t, mpitest.MPICH.Launcher)
	var names []string
	for i := range 2100 {
		names = append(names, "s"+strconv.Itoa(i))
	}
	log := newLoggedStep(2, names...)
	for i := range names {
		log.add(0, mpiuse.Request{Posted: 1, Peer: 1, Subtype: uint16(i)}, 1)
	}
	o := job{mpi: mpitest.MPICH, ranks: 2}.start(t, freshDir(t), log.save(t)).Wait()
	if wantText(t, o.Stderr, "needs 2100 communicators", "gave only 20"); o.Exit != 2 {
		t.Error(o)
	}
}

func TestMessagesAtMPIsLimits(t *testing.T) {
	log := newLoggedStep(2, "xv")
	requests := []mpiuse.Request{
		{Peer: 1, Tag: 536870912, Size: 100},
		{Peer: 1, Tag: 536870912 + 268435456, Size: 200}, // The two are equal modulo MPICH's limit.
		{Peer: 1, Tag: 0, Size: 300},
		{Peer: 1, Tag: 1, Size: 0},
		{Peer: 0, Tag: 1, Size: 50000},
	}
	if mpitest.Long() {
		requests = append(requests, mpiuse.Request{Peer: 1, Tag: 2, Size: 2147487744})
	}
	var bytes int64
	for i, r := range requests {
		r.Posted, bytes = mpiuse.Ticks(100+i), bytes+r.Size
		log.add(0, r, mpiuse.Ticks(50-i))
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		wantWhole(t, job{mpi: m, ranks: 2}.replay(t, 0, log.save(t)), int64(len(requests)), bytes)
		wantWhole(t, job{mpi: m, ranks: 1}.replay(t, 0, log.save(t), "--fold", "--reuse-buffers"), int64(len(requests)), bytes)
	})
}
