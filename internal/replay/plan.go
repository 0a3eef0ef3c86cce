//go:build linux && cgo

package replay

import (
	"fmt"
	"hash/crc64"
	"slices"
	"strconv"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/payload"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// A share is one process's part of the step.
type share struct {
	plan    *inject.Plan
	entries []tracefile.Entry // by ID
	seeds   []payload.Seed    // by ID
	totals  tally             // of the whole job
}

// A tally sums up the sends of a process, or of the job.
type tally struct {
	Messages, Bytes, Largest int64
	Digest                   payload.Seed
	Used                     []bool // by subtype
}

func (p *process) makePlan() error {
	var own source.Share
	l, err := p.scatter(&own)
	if err != nil {
		return err
	}
	var matched source.Tally
	p.net.Busy(func() {
		matched, err = own.Match(l.Head, func(rank int32) bool { return l.process(rank) == p.net.Rank })
	})
	if err = p.net.Agree(err); err != nil {
		return err
	}
	if all := control.Gather(p.net, matched); all != nil {
		p.net.Busy(func() { err = l.Settle(all) })
	}
	if err = p.net.Agree(err); err != nil {
		return err
	}
	l.Head = control.Broadcast(p.net, l.Head)

	var step *traffic.Step
	var sent tally
	p.net.Busy(func() {
		step = own.Step(l.Head)
		pass, _ := step.Pass(0) // it is in memory
		o := inject.Options{Process: int32(p.net.Rank), Placement: l.Placement, Pace: p.Pace, Speed: p.Speed, SyncLimit: l.SyncLimit, MaxTag: p.world.MaxTag}
		if p.plan, err = inject.FromTraffic(pass, step.Subtypes, o); err == nil {
			sent = p.label(own.Logged, step.Subtypes)
		}
	})
	if err = p.net.Agree(err); err != nil {
		return err
	}
	p.combine(sent)
	p.record(step, &l)
	return nil
}

// label gives each request its trace file entry and its content, and sums up the sends.
// The content depends on the message's place among those of its two ranks, which both know.
func (p *process) label(logged []traffic.Message, subtypes []string) tally {
	places, counts := make([]int64, len(logged)), map[[2]int32]int64{}
	for i := range logged {
		link := [2]int32{logged[i].Src, logged[i].Dst}
		places[i] = counts[link]
		counts[link]++
	}
	own, names := tally{Used: make([]bool, len(subtypes))}, make([]int64, len(subtypes))
	for i, name := range subtypes {
		names[i] = int64(crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ISO)))
	}
	p.entries, p.seeds = make([]tracefile.Entry, len(p.plan.Posts)), make([]payload.Seed, len(p.plan.Posts))
	for id, post := range p.plan.Posts {
		m := &logged[post.Pair]
		end, rank, peer := m.Recv, m.Dst, m.Src
		if post.Send {
			end, rank, peer = m.Send, m.Src, m.Dst
			own.Messages, own.Bytes, own.Largest, own.Used[m.Subtype] = own.Messages+1, own.Bytes+m.Size, max(own.Largest, m.Size), true
			own.Digest += payload.Mix(int64(m.Src), int64(m.Dst), names[m.Subtype], int64(m.Tag), m.Size)
		}
		p.seeds[id] = payload.Mix(int64(m.Src), int64(m.Dst), places[post.Pair])
		p.entries[id] = tracefile.Entry{Posted: int64(end.Posted), Done: int64(end.Done), Size: m.Size,
			Rank: rank, Peer: peer, Tag: m.Tag, Subtype: m.Subtype, Op: p.plan.Requests[id].Op}
	}
	return own
}

// combine gives every process the job's totals.
func (p *process) combine(own tally) {
	total := tally{Used: make([]bool, len(own.Used))}
	for _, t := range control.Gather(p.net, own) {
		total.Messages, total.Bytes = total.Messages+t.Messages, total.Bytes+t.Bytes
		total.Largest, total.Digest = max(total.Largest, t.Largest), total.Digest+t.Digest
		for i, used := range t.Used {
			total.Used[i] = total.Used[i] || used
		}
	}
	p.totals = control.Broadcast(p.net, total)
}

// record completes the manifest with what the log has told.
func (p *process) record(step *traffic.Step, l *layout) {
	m := &p.manifest
	m.Format, m.Step, m.TickRate = result.Format, step.Number, l.TickRate
	m.Ranks = max(step.Ranks, p.net.Size)
	m.Subtypes, m.Synthetic = step.Subtypes, step.Synthetic
	for rank := range m.Ranks {
		own := &m.Setup.Processes[l.process(int32(rank))]
		own.Ranks = append(own.Ranks, rank)
	}
	m.Setup.Messages, m.Setup.Bytes, m.Setup.Folded = p.totals.Messages, p.totals.Bytes, l.Placement != nil
	m.Setup.Traffic = fmt.Sprintf("%016x", uint64(p.totals.Digest))
	m.Setup.Flags["sync-limit"] = strconv.FormatInt(l.SyncLimit, 10)
	if idle := p.net.Size - step.Ranks; idle > 0 {
		p.note("The job had %d ranks and the step's traffic needs %d, so the rest were idle.", p.net.Size, p.net.Size-idle)
	}
	if p.ReuseBuffers {
		p.note("The buffers shared their memory, so only lengths were checked, and copies ran from a warmer cache.")
	}
	m.Notes = control.Broadcast(p.net, slices.Concat(l.Notes, m.Notes))
}
