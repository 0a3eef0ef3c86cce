//go:build linux && cgo

package replay

import (
	"fmt"
	"hash/crc64"
	"slices"
	"strconv"
	"time"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/payload"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/journal"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A share is one process's part of the step.
type share struct {
	plan    *inject.Plan
	entries []journal.Entry // by ID
	seeds   []payload.Seed  // by ID
	totals  tally           // of the whole job
}

// A tally sums up the sends of a process, or of the job.
type tally struct {
	Messages, Bytes, Largest int64
	Digest                   payload.Seed
	Used                     []bool // by subtype
	Bounds                   []align.Bound
	Lone                     int64
	LoneExample              string
}

func (p *process) makePlan() error {
	d, err := p.dealRows()
	if err != nil {
		return err
	}
	var pairs []mpiuse.Pair
	var own tally
	p.net.Busy(func() { pairs, own, err = p.match(&d) })
	if err = p.net.Agree(err); err != nil {
		return err
	}

	offsets := p.combine(&d, own)
	if err := p.checkPairs(&d); err != nil {
		return err
	}
	o := inject.Options{Process: int32(p.net.Rank), Placement: d.Placement, Pace: p.Pace, TickRate: d.TickRate, Speed: p.Speed,
		Offsets: offsets, SyncLimit: d.SyncLimit, MaxTag: p.world.MaxTag, Origin: p.origin(&d, pairs, offsets)}
	p.net.Busy(func() {
		if p.plan, err = inject.NewPlan(d.Step, pairs, o); err == nil {
			p.label(d.Step, pairs)
		}
	})
	p.record(&d)
	return p.net.Agree(err)
}

func (d *deal) ticks(t time.Duration) mpiuse.Ticks {
	return mpiuse.Ticks(min(t.Seconds()*d.TickRate, float64(mpiuse.MaxTicks)))
}

// match pairs and filters the messages that this process sends or receives.
func (p *process) match(d *deal) ([]mpiuse.Pair, tally, error) {
	step, own := d.Step, tally{Used: make([]bool, len(d.Step.Subtypes))}
	filter := inject.Filter{Subtypes: p.Subtypes, From: d.ticks(p.From), To: d.ticks(p.To)}
	pairs, lone, err := mpiuse.Match(step)
	if err == nil {
		own.Bounds = align.Bounds(step, pairs)
		pairs, err = filter.Apply(step, pairs)
	}
	if err == nil {
		lone, err = filter.Lone(step, lone)
	}
	if err != nil {
		return nil, own, err
	}
	names := subtypeHashes(step)
	for _, pair := range pairs {
		if r := step.At(pair.Send); d.process(pair.Send.Rank) == p.net.Rank {
			own.Messages, own.Bytes, own.Largest = own.Messages+1, own.Bytes+r.Size, max(own.Largest, r.Size)
			own.Digest += payload.Mix(int64(pair.Send.Rank), int64(r.Peer), names[r.Subtype], int64(r.Tag), r.Size)
			own.Used[r.Subtype] = true
		}
	}
	for _, ref := range lone {
		if d.process(ref.Rank) == p.net.Rank {
			if own.Lone++; own.Lone == 1 {
				own.LoneExample = describeLone(step, ref)
			}
		}
	}
	return pairs, own, nil
}

func subtypeHashes(step *mpiuse.Step) (hashes []int64) {
	for _, s := range step.Subtypes {
		hashes = append(hashes, int64(crc64.Checksum([]byte(s.Name), crc64.MakeTable(crc64.ISO))))
	}
	return hashes
}

func describeLone(step *mpiuse.Step, ref mpiuse.Ref) string {
	r := step.At(ref)
	what, partner := "receive from", "send"
	if r.Send {
		what, partner = "send to", "receive"
	}
	cause := "The log may lack rows: SWIFT clears it when it writes a hang dump"
	if len(step.Requests[r.Peer]) == 0 {
		cause = fmt.Sprintf("Rank %d has no rows for rank %d: is its file missing, or from another step?", r.Peer, ref.Rank)
	} else if step.Dump {
		cause = "These are hang dumps, which end in mid-step"
	}
	return fmt.Sprintf("%s:%d: rank %d's %s rank %d (subtype %q, tag %d) has no %s. %s",
		step.Files[r.File], r.Line, ref.Rank, what, r.Peer, step.Subtypes[r.Subtype].Name, r.Tag, partner, cause)
}

// combine gives every process the job's totals, and the offsets that put the log's ranks on one clock.
func (p *process) combine(d *deal, own tally) (offsets []int64) {
	total := tally{Used: make([]bool, len(own.Used))}
	var bounds []align.Bound
	for _, t := range control.Gather(p.net, own) {
		total.Messages, total.Bytes, total.Lone = total.Messages+t.Messages, total.Bytes+t.Bytes, total.Lone+t.Lone
		total.Largest, total.Digest = max(total.Largest, t.Largest), total.Digest+t.Digest
		for i, used := range t.Used {
			total.Used[i] = total.Used[i] || used
		}
		if total.LoneExample == "" {
			total.LoneExample = t.LoneExample
		}
		bounds = append(bounds, t.Bounds...)
	}
	if p.net.Rank == 0 {
		p.net.Busy(func() { offsets, _ = align.Offsets(len(d.Step.Requests), bounds) })
	}
	p.totals = control.Broadcast(p.net, total)
	return control.Broadcast(p.net, offsets)
}

func (p *process) checkPairs(d *deal) error {
	switch t := &p.totals; {
	case t.Lone > 0 && !p.PairedOnly:
		return fmt.Errorf("%d requests of step %d have no partner, so the replay would hang; add --paired-only to replay the %d messages that pair up.\n%s",
			t.Lone, d.Step.Number, t.Messages, t.LoneExample)
	case t.Messages == 0:
		return fmt.Errorf("no message of step %d is left to replay; check the log, --subtype, --from and --to", d.Step.Number)
	case t.Lone > 0:
		d.Notes = append(d.Notes, fmt.Sprintf("%d requests of the log have no partner and were left out.", t.Lone))
	}
	return nil
}

// origin is the job's first post, or the start of the time window if that is later.
func (p *process) origin(d *deal, pairs []mpiuse.Pair, offsets []int64) mpiuse.Ticks {
	first := mpiuse.Never
	for _, pair := range pairs {
		for _, ref := range [2]mpiuse.Ref{pair.Send, pair.Recv} {
			first = min(first, d.Step.At(ref).Posted+mpiuse.Ticks(offsets[ref.Rank]))
		}
	}
	if all := control.Gather(p.net, first); all != nil {
		first = slices.Min(all)
	}
	if p.From > 0 {
		first = max(first, d.ticks(p.From))
	}
	return control.Broadcast(p.net, first)
}

// label gives each request its journal entry and its content. The content
// depends on the message's place among those of its two ranks, which both know.
func (p *process) label(step *mpiuse.Step, pairs []mpiuse.Pair) {
	places, counts := make([]int64, len(pairs)), map[[2]int32]int64{}
	for i, pair := range pairs {
		link := [2]int32{pair.Send.Rank, pair.Recv.Rank}
		places[i] = counts[link]
		counts[link]++
	}
	p.entries, p.seeds = make([]journal.Entry, len(p.plan.Posts)), make([]payload.Seed, len(p.plan.Posts))
	for id, post := range p.plan.Posts {
		r, pair := step.At(post.Ref), pairs[post.Pair]
		p.seeds[id] = payload.Mix(int64(pair.Send.Rank), int64(pair.Recv.Rank), places[post.Pair])
		p.entries[id] = journal.Entry{Posted: int64(r.Posted), Done: int64(r.Done), Size: r.Size,
			Rank: post.Ref.Rank, Peer: r.Peer, Tag: r.Tag, Subtype: r.Subtype, Op: p.plan.Requests[id].Op}
	}
}

// record completes the manifest with what the log has told.
func (p *process) record(d *deal) {
	m := &p.manifest
	m.Format, m.Step, m.TickRate = result.Format, d.Step.Number, d.TickRate
	m.Ranks = max(len(d.Step.Requests), p.net.Size)
	for _, s := range d.Step.Subtypes {
		m.Subtypes = append(m.Subtypes, s.Name)
	}
	for rank := range m.Ranks {
		own := &m.Setup.Processes[d.process(int32(rank))]
		own.Ranks = append(own.Ranks, rank)
	}
	m.Setup.Messages, m.Setup.Bytes, m.Setup.Folded = p.totals.Messages, p.totals.Bytes, d.Placement != nil
	m.Setup.Traffic = fmt.Sprintf("%016x", uint64(p.totals.Digest))
	m.Setup.Flags["sync-limit"] = strconv.FormatInt(d.SyncLimit, 10)
	if idle := p.net.Size - len(d.Step.Requests); idle > 0 {
		p.note("The job had %d ranks and the step's traffic needs %d, so the rest were idle.", p.net.Size, p.net.Size-idle)
	}
	if p.ReuseBuffers {
		p.note("The buffers shared their memory, so only lengths were checked, and copies ran from a warmer cache.")
	}
	m.Notes = control.Broadcast(p.net, slices.Concat(d.Notes, m.Notes))
}
