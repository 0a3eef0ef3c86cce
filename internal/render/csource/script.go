package csource

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// A script turns one rank's calls into statements.
type script struct {
	*needs
	rank       int32
	statements []statement
	matched    map[traffic.RequestID]traffic.Completion
	slots      map[traffic.RequestID]int64 // of the open requests, in r[] and in[]
	tested     map[traffic.RequestID]bool  // open sends, which a test must not wait for
	free       []int64                     // slots, the lowest last
	begun      map[int32]int64             // collectives, by communicator
}

// needs is what all ranks' scripts ask of the program around them.
type needs struct {
	program      *traffic.Program
	comms        []int32 // in use, beside the world
	blocks       map[meeting]int64
	Slots, Bytes int64
}

// A meeting names one collective operation.
type meeting struct {
	comm     int32
	number   int64
	function traffic.Function
}

// pollingPause is the computing that makes a failed test worth repeating. Less than this between
// tests of one request is an interrupt, and part of the wait.
const pollingPause traffic.Time = 1_000_000

var unfitForComment = regexp.MustCompile(`[^\w .,:+~<>-]`)

// write gives the statements for a rank's calls. A gap that is not spent in
// what they repeat goes to the next statement.
func (n *needs) write(rank int32, calls []traffic.Call) []statement {
	s := &script{needs: n, rank: rank, matched: map[traffic.RequestID]traffic.Completion{}, slots: map[traffic.RequestID]int64{},
		tested: map[traffic.RequestID]bool{}, begun: map[int32]int64{}}
	for _, c := range calls {
		for _, done := range c.Done {
			s.matched[done.ID] = done
		}
	}
	r := n.program.Ranks[rank]
	gap, left := traffic.Time(0), r.Start
	for i := range calls {
		c, first := &calls[i], len(s.statements)
		before, since := calls[max(0, i-1)].Awaited, max(0, c.Enter-left)
		if len(before) == 1 && c.Function.Class() == traffic.Testing && since < pollingPause && i > 0 {
			since = 0
		}
		gap, left = gap+since, max(left, c.Exit)
		if c.Function.Class() == traffic.Timed && c.Exit != traffic.Never {
			gap += c.Exit - c.Enter
		}
		stuck := c.Exit == traffic.Never || i == len(calls)-1 && r.Ending.State != traffic.Finished && len(c.Done) == 0 && c.Function.Class() == traffic.Testing
		if s.call(c, before, stuck); c.Function.Class() == traffic.Testing && len(s.statements) == first && gap >= pollingPause {
			s.add("progress();")
		}
		if len(s.statements) == first {
			continue
		}
		var notes []string
		if c.Site != traffic.None {
			notes = append(notes, unfitForComment.ReplaceAllString(n.program.Sites[c.Site].String(), ""))
		}
		if stuck {
			notes = append(notes, "the run ended in this call")
		}
		if s.statements[first].gap, gap = gap, 0; notes != nil {
			s.statements[first].format += " /* " + strings.Join(notes, ": ") + " */"
		}
	}
	if r.Ending.State == traffic.Finished {
		s.statements = append(s.statements, statement{gap: gap + max(0, r.End-left)})
	}
	return fold(s.statements)
}

func (s *script) add(format string, numbers ...int64) {
	s.statements = append(s.statements, call(format, numbers...))
}

// call adds the statements for c. before is what the call before it awaited in vain.
func (s *script) call(c *traffic.Call, before []traffic.RequestID, stuck bool) {
	var posted []traffic.Request
	for _, r := range slices.Concat(c.Posted, c.Sought) {
		done, ended := s.matched[r.ID]
		if ended && !done.Freed && r.Kind == traffic.Receive { // Wildcards keep their matches.
			r.Peer, r.Tag, r.Size = done.Peer, done.Tag, done.Size
		}
		// A probe that found its message leaves the waiting to the receive.
		if !done.Cancelled && r.Kind != traffic.Other && (r.Kind != traffic.Probe || stuck) {
			posted = append(posted, r)
		}
	}
	class := c.Function.Class()
	switch {
	case isCollective(c):
		s.collective(c.Function.Blocking(), c.Comm, c.Root, c.Bytes, 0)
	case class == traffic.Blocking && len(posted) == 2:
		slices.SortFunc(posted, func(a, b traffic.Request) int { return cmp.Compare(b.Kind, a.Kind) }) // the send first
		comm, index := s.comm(posted[0].Comm)
		send, sent := s.envelope(posted[0])
		receive, received := s.envelope(posted[1])
		s.add("MPI_Sendrecv(out, "+send+", in[SLOTS], "+receive+", "+comm+", MPI_STATUS_IGNORE);", slices.Concat(sent, received, index)...)
	default:
		for _, r := range posted {
			s.post(c, r)
		}
	}
	var ended []traffic.RequestID
	for _, done := range c.Done {
		ended = append(ended, done.ID)
	}
	if stuck {
		ended = c.Awaited
	}
	s.complete(c, ended, stuck || len(before) > 0 && len(before) <= len(ended) && slices.Contains(ended, before[0]))
}

var sendNames = map[traffic.RequestKind][2]string{traffic.SynchronousSend: {"MPI_Ssend", "MPI_Issend"}}

func (s *script) post(c *traffic.Call, r traffic.Request) {
	if r.Kind == traffic.Collective {
		s.collective(r.Function, r.Comm, r.Peer, r.Size, r.ID)
		return
	}
	comm, index := s.comm(r.Comm)
	text, numbers := s.envelope(r)
	text, numbers = text+", "+comm, append(numbers, index...)
	names := cmp.Or(sendNames[r.Kind], [2]string{"MPI_Send", "MPI_Isend"})
	switch blocking := c.Function.Class() == traffic.Blocking; {
	case r.Kind == traffic.Probe:
		s.add("MPI_Probe("+strings.TrimPrefix(text, "%s, MPI_BYTE, ")+", MPI_STATUS_IGNORE);", numbers[1:]...)
	case r.Kind == traffic.Receive && blocking:
		s.add("MPI_Recv(in[SLOTS], "+text+", MPI_STATUS_IGNORE);", numbers...)
	case r.Kind == traffic.Receive:
		slot := s.open(r.ID)
		s.add("MPI_Irecv(in[%s], "+text+", &r[%s]);", slices.Concat([]int64{slot}, numbers, []int64{slot})...)
	case blocking && r.Kind != traffic.BufferedSend:
		s.add(names[0]+"(out, "+text+");", numbers...)
	default:
		s.add(names[1]+"(out, "+text+", &r[%s]);", append(numbers, s.open(r.ID))...)
		if s.tested[r.ID] = true; r.Kind == traffic.BufferedSend { // It never waits for its receiver.
			s.add("release(&r[%s]);", s.close(r.ID))
		}
	}
}

// complete ends requests. A send that the program merely tested is left to MPI,
// because waiting for it could deadlock at another eager limit.
func (s *script) complete(c *traffic.Call, ended []traffic.RequestID, spun bool) {
	var waited []int64
	for _, id := range ended {
		_, open := s.slots[id]
		switch testing := c.Function.Class() == traffic.Testing; {
		case !open:
		case s.matched[id].Freed || testing && s.tested[id] && !spun:
			s.add("release(&r[%s]);", s.close(id))
		case testing:
			s.add("test_until_done(&r[%s]);", s.close(id))
		default:
			waited = append(waited, s.close(id))
		}
	}
	slices.Sort(waited)
	if n := int64(len(waited)); n > 1 && waited[n-1]-waited[0] == n-1 {
		s.add("MPI_Waitall(%s, &r[%s], statuses);", n, waited[0])
		return
	}
	for _, slot := range waited {
		s.add("MPI_Wait(&r[%s], MPI_STATUS_IGNORE);", slot)
	}
}

// open gives a request the lowest free slot, so that rounds of a loop use the same ones.
func (s *script) open(id traffic.RequestID) int64 {
	slot := int64(len(s.slots))
	if n := len(s.free); n > 0 {
		slot, s.free = s.free[n-1], s.free[:n-1]
	}
	s.slots[id], s.Slots = slot, max(s.Slots, slot+1)
	return slot
}

func (s *script) close(id traffic.RequestID) int64 {
	slot := s.slots[id]
	delete(s.slots, id)
	at, _ := slices.BinarySearchFunc(s.free, slot, func(a, b int64) int { return cmp.Compare(b, a) })
	s.free = slices.Insert(s.free, at, slot)
	return slot
}

// envelope writes the count, type, peer and tag.
func (s *script) envelope(r traffic.Request) (text string, numbers []int64) {
	s.Bytes = max(s.Bytes, r.Size)
	peer, tag := "MPI_ANY_SOURCE", "MPI_ANY_TAG"
	if numbers = []int64{r.Size}; r.Peer != traffic.AnySource {
		peer, numbers = "%s", append(numbers, int64(slices.Index(s.members(r.Comm), r.Peer)))
	}
	if r.Tag != traffic.AnyTag {
		tag, numbers = "%s", append(numbers, int64(r.Tag))
	}
	return "%s, MPI_BYTE, " + peer + ", " + tag, numbers
}

// members joins the two groups of an intercommunicator.
func (n *needs) members(comm int32) []int32 {
	c := &n.program.Comms[comm]
	if len(c.Remote) == 0 {
		return c.Members
	}
	return slices.Concat(c.Members, c.Remote)
}

func (n *needs) comm(comm int32) (text string, index []int64) {
	if comm == traffic.World {
		return "MPI_COMM_WORLD", nil
	}
	if !slices.Contains(n.comms, comm) {
		n.comms = append(n.comms, comm)
	}
	return "comm[%s]", []int64{int64(slices.Index(n.comms, comm))}
}

// makeComms returns the statements that make the communicators in use.
func (n *needs) makeComms() (list []statement) {
	for i, comm := range n.comms {
		format := "MPI_Comm_dup(MPI_COMM_WORLD, &comm[%s]);"
		if members := n.members(comm); !slices.Equal(members, n.members(traffic.World)) {
			format = fmt.Sprintf("comm[%%s] = group_of(%d, (int[]){%s});", len(members), strings.ReplaceAll(strings.Trim(fmt.Sprint(members), "[]"), " ", ", "))
		}
		list = append(list, call(format, int64(i)))
	}
	return fold(list)
}
