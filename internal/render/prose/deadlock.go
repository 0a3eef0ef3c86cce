package prose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// cycleShown is how many waits of a long cycle are spelt out.
const cycleShown = 4

// deadlockFacts explains why a recorded program did not finish.
func (w writer) deadlockFacts(f *finding.Finding) (evidence, advice string) {
	switch facts := f.Facts.(type) {
	case finding.Deadlock:
		return cycle(facts)
	case finding.NearMatch:
		return nearMatch(facts)
	case finding.Mismatch:
		return mismatch(facts)
	case finding.Absence:
		c := facts.Collective
		evidence = fmt.Sprintf("%s entered %s on %s%s. %s did not. %s", ranksOpening(facts.Entered), c.By, communicator(c.Name),
			atSite(c.Site), ranksOpening(facts.Absent), w.position(facts.Doing))
		if facts.Doing.Outside {
			return evidence, lookOutside(facts.Doing)
		}
		return evidence, fmt.Sprintf("Every member must make the same collective calls in the same order. Find the branch that differs on rank %d.", f.Rank)
	case finding.Abandoned:
		evidence = fmt.Sprintf("Rank %d waits in %s. %s", facts.Wait.Rank, operation(facts.Wait), w.position(facts.Doing))
		if facts.Doing.Outside {
			return evidence, lookOutside(facts.Doing)
		}
		return evidence, fmt.Sprintf("Rank %d never made the matching call. Compare how often the two ranks run this exchange.", f.Rank)
	case finding.NoCompletion:
		evidence = w.position(facts.Doing)
		if facts.Wait != nil {
			evidence += fmt.Sprintf(" It waits for %s, and every other rank has made its part of the call.", operation(*facts.Wait))
		}
		return evidence, "If the call can rightly take this long, raise --timeout. Otherwise try another transport or MPI library."
	case finding.Ended:
		return w.ended(facts)
	}
	return "", ""
}

func cycle(c finding.Deadlock) (evidence, advice string) {
	lines := []string{fmt.Sprintf("This is a deadlock: %s wait for each other in a cycle.", words.Count(len(c.Waits), "rank"))}
	if len(c.Waits) == 1 {
		lines[0] = "This is a deadlock: a rank waits for itself."
	}
	for _, b := range c.Waits[:min(len(c.Waits), cycleShown)] {
		lines = append(lines, fmt.Sprintf("Rank %d waits for rank %d in %s.", b.Rank, b.On, operation(b.Operation)))
	}
	if more := len(c.Waits) - cycleShown; more > 0 {
		lines = append(lines, fmt.Sprintf("The cycle closes after %s.", words.Count(more, "more rank")))
	}
	advice = "Make one of these ranks post its matching call first, or use non-blocking calls."
	if c.Buffered {
		advice = "The program relies on buffering, and MPI buffers only small sends. Post the receive first with MPI_Irecv, or use MPI_Sendrecv."
	}
	return strings.Join(lines, " "), advice
}

func nearMatch(m finding.NearMatch) (evidence, advice string) {
	evidence = fmt.Sprintf("Rank %d has no message for %s. Rank %d has no receive for %s.",
		m.Receive.Rank, operation(m.Receive), m.Send.Rank, operation(m.Send))
	if m.Send.Comm != m.Receive.Comm {
		return evidence + " They differ only in the communicator.", "Check the communicator in both calls, and the order of the calls."
	}
	return evidence + " They differ only in the tag.", "Check the tag in both calls, and the order of the calls."
}

func mismatch(m finding.Mismatch) (evidence, advice string) {
	lines := []string{fmt.Sprintf("The ranks disagree on collective number %d of %s.", m.Number, communicator(m.Name))}
	for i, side := range m.Sides[:min(len(m.Sides), cycleShown)] {
		root := ""
		if side.Peer >= 0 {
			root = fmt.Sprintf(" with root %d", side.Peer)
		}
		lines = append(lines, fmt.Sprintf("%s called %s%s%s.", ranksOpening(m.Ranks[i]), side.By, root, atSite(side.Site)))
	}
	return strings.Join(lines, " "), "Every member must make the same collective calls, in the same order and with the same root."
}

func (w writer) ended(e finding.Ended) (evidence, advice string) {
	who, why := ranksOpening(e.Ranks), ""
	if e.Ending.Error != "" {
		why = " (" + words.Printable(e.Ending.Error) + ")"
	}
	switch e.Ending.State {
	case traffic.Missing:
		return who + " left no records.", "Give the folder of every host, or copy them into one."
	case traffic.Stopped:
		return fmt.Sprintf("The recording of %s stopped early%s. The program ran on.", words.Numbered("rank", e.Ranks), why),
			"The figures cover the time up to then. Mend the cause and record again for the rest."
	case traffic.Running:
		return fmt.Sprintf("The job is still running, and no deadlock shows in its first %s.", w.time(w.Span)),
			"Its records can lag by 10 s, so analyse it again if it seems stuck."
	case traffic.Interrupted:
		return fmt.Sprintf("The job was interrupted%s, and no deadlock shows.", why), "The figures cover the time up to then."
	case traffic.Vanished:
		return fmt.Sprintf("%s ended without warning, as by SIGKILL. %s", who, w.position(e.Doing)),
			"Read the job's error output: an MPI error can end a job so. Then check its time and memory limits."
	}
	return fmt.Sprintf("%s ended before MPI_Finalize%s. %s", who, why, w.position(e.Doing)), fmt.Sprintf("Read rank %d's error output, or its core file.", e.Ranks[0])
}

// merelyCut reports whether the finding says only that the records end early, so that they still have a story to tell.
func merelyCut(f *finding.Finding) bool {
	e, ended := f.Facts.(finding.Ended)
	return ended && slices.Contains([]traffic.State{traffic.Running, traffic.Interrupted, traffic.Stopped}, e.Ending.State)
}

// position says where one rank was.
func (w writer) position(p finding.Position) string {
	switch rank := p.Ranks[0]; {
	case p.Function == "":
		return fmt.Sprintf("Rank %d made no call after MPI_Init.", rank)
	case p.Outside:
		return fmt.Sprintf("Rank %d left %s%s, and made no call for %s.", rank, p.Function, atSite(p.Site), w.time(p.For))
	default:
		return fmt.Sprintf("Rank %d was in %s%s.", rank, p.Function, atSite(p.Site))
	}
}

func lookOutside(p finding.Position) string {
	return fmt.Sprintf("Rank %d is outside MPI: it computes, loops or waits for something else. Look at its stack with a debugger.", p.Ranks[0])
}

// operation writes "MPI_Send of 8 bytes to rank 1 with tag 0 (ring, a.c:7)".
func operation(o finding.Operation) string {
	text := o.By
	if o.Kind < traffic.Collective {
		peer, tag := fmt.Sprint("rank ", o.Peer), fmt.Sprint("tag ", o.Tag)
		if o.Peer == traffic.AnySource {
			peer = "any rank"
		}
		if o.Tag == traffic.AnyTag {
			tag = "any tag"
		}
		if o.Sends() {
			text += fmt.Sprintf(" of %s to %s with %s", words.Count(o.Size, "byte"), peer, tag)
		} else {
			text += fmt.Sprintf(" from %s with %s", peer, tag)
		}
	}
	if o.Comm > traffic.World {
		text += " on " + communicator(o.Name)
	}
	return text + atSite(o.Site)
}

func communicator(name string) string {
	return words.Printable(cmp.Or(name, "an unnamed communicator"))
}

func atSite(site string) string {
	if site == "" {
		return ""
	}
	return " (" + words.Printable(site) + ")"
}

// ranksOpening begins a sentence with some ranks.
func ranksOpening(ranks []int) string { return capital(words.Numbered("rank", ranks)) }
