package machine

import (
	"fmt"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

func (r *Report) explain(f bench.Finding) (evidence, advice string) {
	took, usual, where := duration(f.Time), duration(f.Usual), r.where(f.Test)
	switch f.Kind {
	case bench.SlowHost, bench.SlowLink:
		return explainSlow(f)
	case bench.Crowded:
		return "Some ranks share a core, so the times include their waits for it.", "Start no more ranks than there are cores."
	case bench.LocalTCP:
		return "Ranks of one host talk through TCP, and not through shared memory.", "Check the settings that choose MPI's transport."
	case bench.Rendezvous:
		return sentence(where, fmt.Sprintf("a send %s waits until its receive is posted", sizes(f))), r.eagerAdvice(f)
	case bench.NoProgress:
		text := "a message %s does not move while its sender computes"
		if f.Case == bench.Receiver {
			text = "a send %s does not finish while its receiver computes"
		}
		return sentence(where, fmt.Sprintf(text, sizes(f))), r.progressAdvice(f)
	case bench.Noisy:
		return fmt.Sprintf("The system took %s of a rank's time on %s, and up to %s at once.", percent(f.Row.Share), f.Hosts[0], took),
			"Look for other work on that host, or leave a core free for it."
	case bench.LongTail:
		return sentence(where, fmt.Sprintf("one small message in 100 takes %s or more, and the median %s", took, usual)),
			"Look at the noise, and at other traffic on the path."
	case bench.Congested:
		if f.Case == bench.Others {
			return fmt.Sprintf("A small message takes %s while other ranks send bulk data, and %s otherwise.", took, usual),
				"Expect slow collectives while other traffic shares the path."
		}
		return fmt.Sprintf("A small message takes %s behind bulk data to the same rank, and %s otherwise.", took, usual), "Send urgent messages first."
	case bench.LongSearch:
		if f.Test == bench.Unexpected {
			return fmt.Sprintf("A message takes %s behind %s, and %s behind none.", took, words.Count(f.Row.Depth, "unexpected message"), usual),
				"Post receives before their messages come."
		}
		return fmt.Sprintf("A message takes %s behind %s, and %s behind none.", took, words.Count(f.Row.Depth, "posted receive"), usual),
			"Post receives in the order of their messages, or spread them over communicators."
	case bench.SlowStart:
		return fmt.Sprintf("The first exchange with a peer takes %s, and later ones %s.", took, usual), "Leave a program's first step out of its timings."
	case bench.Locking:
		evidence = fmt.Sprintf("With MPI_THREAD_MULTIPLE and %s, a message costs each %s. With MPI_THREAD_SINGLE it costs %s.",
			words.Count(f.Row.Threads, "thread"), took, usual)
		return strings.Replace(evidence, "1 thread, a message costs each", "1 thread, a message costs", 1),
			"Call MPI from one thread, and ask for MPI_THREAD_FUNNELED."
	}
	return "", ""
}

func explainSlow(f bench.Finding) (evidence, advice string) {
	figures := fmt.Sprintf("a small message takes %s, and %s elsewhere", duration(f.Time), duration(f.Usual))
	if f.Test == bench.PairBandwidth {
		flow := func(t traffic.Time) string { return rate(int64(1e9 * float64(f.Row.Size) / float64(max(1, t)))) }
		figures = fmt.Sprintf("data flows at %s, and at %s elsewhere", flow(f.Time), flow(f.Usual))
	}
	if f.Kind == bench.SlowHost {
		return fmt.Sprintf("Host %s stands out: %s.", f.Hosts[0], figures), "Check its adapter, cable and switch port, and keep jobs off it meanwhile."
	}
	return fmt.Sprintf("The link between %s and %s stands out: %s.", f.Hosts[0], f.Hosts[1], figures), "Check the route between the two."
}

func sizes(f bench.Finding) string {
	switch {
	case f.Over == 0 && f.Under == 0:
		return "of any size"
	case f.Over == 0:
		return "under " + words.Bytes(f.Under)
	case f.Under == 0:
		return "over " + words.Bytes(f.Over)
	}
	return fmt.Sprintf("over %s and under %s", words.Bytes(f.Over), words.Bytes(f.Under))
}

func (r *Report) is(name string) bool { return strings.Contains(r.Setup.MPI.Version, name) }

// sharedMemory reports whether a finding is of Open MPI's own shared memory, and the name that this has in its settings.
func (r *Report) sharedMemory(f bench.Finding) (btl string, used bool) {
	if btl = "sm"; r.Setup.MPI.HasVader() {
		btl = "vader"
	}
	return btl, r.Setup.MPI.Transport == traffic.OB1 && r.where(f.Test) != "between hosts" && r.Setup.Wire.Local != "TCP"
}

func (r *Report) eagerAdvice(f bench.Finding) string {
	var setting string
	switch btl, shared := r.sharedMemory(f); {
	case shared:
		setting = "OMPI_MCA_btl_" + btl + "_eager_limit"
	case r.Setup.MPI.Transport == traffic.OB1 && (r.Setup.Wire.Remote == "TCP" || r.Setup.Wire.Local == "TCP"):
		setting = "OMPI_MCA_btl_tcp_eager_limit"
	case r.Setup.MPI.Transport == traffic.UCX:
		setting = "UCX_RNDV_THRESH"
	default:
		return "Post such receives early."
	}
	return "Post such receives early. " + setting + " sets this eager limit."
}

func (r *Report) progressAdvice(f bench.Finding) string {
	const poll = "Call MPI_Test now and then while computing."
	var setting string
	switch btl, shared := r.sharedMemory(f); {
	case shared && f.Case == bench.Sender && btl == "vader":
		return poll + " Single copy changes this: OMPI_MCA_btl_vader_single_copy_mechanism=cma, where the system allows it."
	case shared && f.Case == bench.Sender:
		return poll + " Single copy changes this: OMPI_MCA_smsc=cma, where the system allows it."
	case r.is("Intel"):
		setting = "I_MPI_ASYNC_PROGRESS"
	case r.is("MPICH"):
		setting = "MPIR_CVAR_ASYNC_PROGRESS"
	}
	if setting == "" || r.Setup.Environment[setting] == "1" {
		return poll
	}
	return poll + " " + setting + "=1 changes this, and needs a core for its thread."
}
