package probe

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/mpistalls/mpistalls/traffic"
)

// The items of a stream, and other constants of c/format.h.
const (
	itemEnter = iota
	itemExit
	itemPost
	itemAsk
	itemSeek
	itemDone
	itemGot
	itemFlags
	itemJoin
	itemShares
	itemMade
	itemLevel
	itemBefore
	itemStarved
	itemRun
	itemAgain

	slots         = 64
	itemBits      = 4
	flagCancelled = 1
	flagFreed     = 2
	ownRoot       = -3
)

// maxAwaited is far more requests than any MPI can hold open. A range past it is damage.
const maxAwaited = 1 << 23

func (d *decoder) fail(why string) {
	if d.err == nil {
		d.err = errors.New(why)
	}
}

func (d *decoder) number() uint64 {
	if at := d.at; at < len(d.data) && d.data[at] < 0x80 {
		d.at++
		return uint64(d.data[at])
	}
	return d.longNumber()
}

func (d *decoder) longNumber() uint64 {
	rest := d.data[d.at:]
	if len(rest) > 1 && rest[1] < 0x80 {
		d.at += 2
		return uint64(rest[0]&0x7f) | uint64(rest[1])<<7
	}
	value, n := binary.Uvarint(rest)
	if n <= 0 || value > math.MaxInt64 {
		d.fail("a number is cut or too large")
		return 0
	}
	d.at += n
	return value
}

func unzigzag(value uint64) int64 { return int64(value>>1) ^ -int64(value&1) }

func (d *decoder) id(delta uint64) traffic.RequestID {
	d.referred += unzigzag(delta)
	return traffic.RequestID(d.referred)
}

var noComm = comm{index: traffic.None}

// comm takes a number from 1, or 0 for none.
func (d *decoder) comm(number uint64) *comm {
	if number-1 < uint64(len(d.process.comms)) {
		return &d.process.comms[number-1]
	} else if number != 0 {
		d.fail("a communicator is not in the process's file")
	}
	return &noComm
}

func (d *decoder) peer(c *comm) int32 {
	rank := int32(unzigzag(d.number()))
	if rank == ownRoot {
		return int32(d.process.Rank)
	}
	return c.worldRank(rank)
}

func (d *decoder) envelope() (comm, peer, tag int32) {
	c := d.comm(d.number())
	return c.index, d.peer(c), int32(unzigzag(d.number()))
}

// item decodes one item into the call that is being built.
func (d *decoder) item() {
	c, first := &d.call, d.number()
	switch operand := first >> itemBits; first & (1<<itemBits - 1) {
	case itemEnter:
		d.enter(operand, d.number())
		d.slots[operand%slots] = slot{site: operand, at: d.at}
	case itemAgain:
		d.enter(operand, d.number())
		d.again(operand)
	case itemExit:
		d.exit(operand)
	case itemPost:
		d.post(operand)
	case itemAsk:
		id, count := d.id(operand), d.number()
		if count > uint64(maxAwaited-len(c.Awaited)) {
			d.fail("a call awaits too many requests")
			return
		}
		for i := range traffic.RequestID(count) {
			c.Awaited = append(c.Awaited, id+i)
		}
	case itemSeek:
		comm, peer, tag := d.envelope()
		c.Sought = append(c.Sought, traffic.Request{Kind: traffic.Probe, Comm: comm, Peer: peer, Tag: tag})
	case itemDone:
		c.Done = append(c.Done, traffic.Completion{ID: d.id(operand)})
	case itemGot:
		id := d.id(operand)
		_, peer, tag := d.envelope()
		c.Done = append(c.Done, traffic.Completion{ID: id, Peer: peer, Tag: tag, Size: int64(d.number())})
	case itemFlags:
		if len(c.Done) == 0 {
			d.fail("flags follow no completion")
			return
		}
		done := &c.Done[len(c.Done)-1]
		done.Cancelled, done.Freed = operand&flagCancelled != 0, operand&flagFreed != 0
	case itemJoin:
		comm := d.comm(operand)
		c.Comm, c.Root, c.Bytes, c.Received = comm.index, d.peer(comm), int64(d.number()), int64(d.number())
	case itemShares:
		shares := &c.BytesTo
		if operand&1 != 0 {
			shares = &c.ReceivedFrom
		}
		for n := operand >> 1; n > 0 && d.err == nil; n-- {
			*shares = append(*shares, int64(d.number()))
		}
	case itemMade:
		if c.Made = d.comm(operand + 1).index; c.Comm == traffic.None && c.Function.Class() == traffic.Managing {
			c.Comm = c.Made
		}
	case itemLevel:
		if level := unzigzag(operand); c.Comm == traffic.None {
			c.Level = int32(level)
		} else if c.Operator = traffic.Operator(level); uint64(level) > uint64(traffic.OwnOrdered) {
			d.fail("an operator is of no known kind")
		}
	case itemBefore:
		c.StarvedBefore, c.SleptBefore = traffic.Time(operand), traffic.Time(d.number())
	case itemStarved:
		c.Starved = traffic.Time(operand)
	case itemRun:
		d.run(operand)
	}
}

// A slot remembers the latest call from a site that was written in full.
type slot struct {
	site uint64
	at   int // its arguments
	// Most calls only post, and their requests are decoded once.
	posts    int
	requests [2]traffic.Request
}

// again repeats the arguments of that call.
func (d *decoder) again(site uint64) {
	const arguments = 1<<itemPost | 1<<itemAsk | 1<<itemJoin | 1<<itemShares | 1<<itemLevel
	s, c := &d.slots[site%slots], &d.call
	if s.at == 0 || s.site != site {
		d.fail("a call repeats none before it")
		return
	}
	if s.posts > 0 {
		for i := range s.posts {
			c.Posted = append(c.Posted, s.requests[i])
			c.Posted[len(c.Posted)-1].ID = d.newID()
		}
		return
	}
	resume, items := d.at, 0
	for d.at = s.at; d.at < resume && arguments>>(d.data[d.at]&(1<<itemBits-1))&1 != 0 && d.err == nil; items++ {
		d.item()
	}
	if d.at = resume; items == len(c.Posted) && items <= len(s.requests) {
		s.posts = copy(s.requests[:], c.Posted)
	}
}

func (d *decoder) newID() traffic.RequestID {
	d.referred = d.nextID
	d.nextID++
	return traffic.RequestID(d.referred)
}

func (d *decoder) post(kind uint64) {
	d.call.Posted = append(d.call.Posted, traffic.Request{ID: d.newID(), Kind: traffic.RequestKind(kind)})
	r := &d.call.Posted[len(d.call.Posted)-1]
	r.Comm, r.Peer, r.Tag = d.envelope()
	r.Size = int64(d.number())
	switch {
	case kind > uint64(traffic.Other) || r.Comm == traffic.None && r.Kind != traffic.Other:
		d.fail("a request is of no known kind")
	case r.Kind == traffic.Collective && uint(r.Tag) >= uint(len(d.process.Sites)):
		d.fail("a site is not in the process's file")
	case r.Kind == traffic.Collective: // its tag is the site that made it
		r.Function, r.Tag = d.process.Sites[r.Tag].Function.Blocking(), 0
	}
}
