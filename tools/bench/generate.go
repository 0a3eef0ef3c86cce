package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// The items that a generated stream has, and the size of its header. See docs/recording-format.md.
const (
	enter, exit, post, ask, done, got, join, level, again = 0, 1, 2, 3, 5, 6, 8, 11, 15

	headerSize  = 544
	segmentSize = 1 << 20
	origin      = 1_000_000
)

var sites = []string{"MPI_Pcontrol", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize"}

const atPcontrol, atIrecv, atIsend, atWaitall, atAllreduce, atFinalize = 0, 1, 2, 3, 4, 5

// A stream writes one rank's segments, as the probe would.
type stream struct {
	record.Writer
	data                   []byte
	now, began, calls      uint64
	nextID, firstID, files uint64
	written                [atFinalize + 1]bool // in full, in this segment
}

func item(kind, operand uint64) uint64 { return operand<<4 | kind }

func (s *stream) put(numbers ...uint64) {
	for _, n := range numbers {
		s.data = binary.AppendUvarint(s.data, n)
	}
}

// enter takes the same arguments at each call from a site.
func (s *stream) enter(site, at uint64, arguments ...uint64) {
	if s.written[site] {
		s.put(item(again, site), at-s.now)
	} else {
		s.put(item(enter, site), at-s.now)
		s.put(arguments...)
	}
	s.written[site], s.now, s.calls = true, at, s.calls+1
}

func (s *stream) exit(at uint64) {
	s.put(item(exit, at-s.now))
	s.now = at
}

func (s *stream) flush() {
	header := []byte("mpistal1")
	for _, field := range []uint64{uint64(len(s.data)), s.calls, s.began, s.firstID, 0, s.now} {
		header = binary.LittleEndian.AppendUint64(header, field)
	}
	copy(s.data, header)
	must(0, os.WriteFile(filepath.Join(s.Spool, fmt.Sprint("0.", s.files)), s.data, 0o600))
	must(0, s.Collect(true))
	s.data, s.began, s.firstID, s.calls, s.files = s.data[:headerSize], s.now, s.nextID, 0, s.files+1
	clear(s.written[:])
}

func (s *stream) finish(ranks int) {
	s.enter(atFinalize, s.now+1)
	text := fmt.Sprintf("mpistalls probe 1\nstopped\t0\t0\nlibrary\topenmpi\tgenerated\nworld\t%d\t%d\t0\n"+
		"comm\t0\tMPI_COMM_WORLD\t-1\t0\t 0 %[2]d 1\t\nthread\t0\nstart\t%d\nfinalize\t%d\n", s.Number, ranks, origin, s.now)
	for i, function := range sites {
		text += fmt.Sprintf("site\t%d\t%s\t0\tring.c\tmain\t%d\n", i, function, i+1)
	}
	must(0, os.WriteFile(filepath.Join(s.Spool, probe.ProcessFile), []byte(text), 0o600))
	s.exit(s.now + 1)
	s.flush()
	s.End = record.End{State: traffic.Finished, Seen: traffic.Time(s.now)}
	must(0, s.Save(false))
}

// generate writes a recording larger than a small machine could make. In each round every rank computes
// for a random time with the given mean, passes a message round a ring, and joins a sum: four calls.
// With marked set, an MPI_Pcontrol comes first.
func generate(ranks, rounds int, mean time.Duration, marked bool) string {
	const size, world, quick, transit, sum = 4096, 1, 150, 1500, 4000
	dir, spool, random := fresh(""), fresh(""), rand.New(rand.NewPCG(77, 0))
	defer remove(spool)
	manifest := record.Manifest{Format: record.Format, Job: "generated", Started: time.Now(), Command: []string{"ring"}}
	streams := make([]*stream, ranks)
	for rank := range streams {
		must(0, manifest.Claim(dir, rank))
		s := &stream{data: make([]byte, headerSize), now: origin, began: origin, nextID: 1, firstID: 1}
		s.Writer = record.Writer{Dir: dir, Number: rank, Spool: filepath.Join(spool, fmt.Sprint(rank)), MaxSize: 1 << 40}
		s.Job, s.Host, streams[rank] = manifest.Job, "node", s
		must(0, os.MkdirAll(s.Spool, 0o700))
	}
	about := func(ns uint64) uint64 { return ns/2 + random.Uint64N(ns) }
	sent := make([]uint64, ranks)
	for range rounds {
		for rank, s := range streams {
			if marked {
				s.enter(atPcontrol, s.now+quick, item(level, 2))
				s.exit(s.now + quick)
			}
			s.enter(atIrecv, s.now+about(uint64(mean)), item(post, uint64(traffic.Receive)), world, uint64((rank+ranks-1)%ranks)<<1, 0, size)
			s.exit(s.now + about(quick))
			s.enter(atIsend, s.now+about(quick), item(post, uint64(traffic.StandardSend)), world, uint64((rank+1)%ranks)<<1, 0, size)
			sent[rank], s.nextID = s.now, s.nextID+2
			s.exit(s.now + about(quick))
		}
		var last uint64
		for rank, s := range streams {
			left := (rank + ranks - 1) % ranks
			s.enter(atWaitall, s.now+about(quick), item(ask, 1), 2)
			s.put(item(got, 0), world, uint64(left)<<1, 0, size, item(done, 2))
			s.exit(max(s.now+quick, sent[left]+about(transit)))
			s.enter(atAllreduce, s.now+about(quick), item(join, world), 1, 8, 8)
			last = max(last, s.now)
		}
		for _, s := range streams {
			if s.exit(last + about(sum)); len(s.data) > segmentSize {
				s.flush()
			}
		}
	}
	for _, s := range streams {
		s.finish(ranks)
	}
	return dir
}
