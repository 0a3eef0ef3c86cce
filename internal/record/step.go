package record

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// ReplayedName is the file that marks the recording of a replay, and says what was replayed.
const ReplayedName = "replayed.json"

// step puts the members on one clock, and numbers their communicators and sites.
func (r *recording) step() *traffic.Step {
	size, lines := r.members[0].process.Size, timelines(r.members)
	origin, processes := traffic.Never, make([]*probe.Process, size)
	for _, m := range r.members {
		origin, processes[m.process.Rank] = min(origin, lines[m].common(m.process.Start)), m.process
	}
	p := &traffic.Program{Ranks: make([]traffic.Rank, size), Comms: probe.Link(processes), Setup: r.setup()}
	s := &traffic.Step{Ranks: size, Unit: traffic.Nanoseconds, Hosts: make([]string, size), ClockError: clockError(lines), Program: p}
	sites := &siteIndex{table: r.sites, numbers: map[traffic.Site]int32{}}
	readers := make([]func(thread int) iter.Seq2[*traffic.Call, error], size)
	cut := traffic.Never
	for _, m := range r.members {
		at := func(t traffic.Time) traffic.Time { return lines[m].common(t) - origin }
		view := probe.View{Sites: sites.number(m), Origin: m.process.Start - at(m.process.Start)}
		rank := m.process.Rank
		s.Hosts[rank], p.Ranks[rank] = words.Printable(m.Host), m.rank(at, view)
		readers[rank] = func(thread int) iter.Seq2[*traffic.Call, error] {
			if lines[m].drifts() {
				return adjusted(m.calls(thread, view), func(t traffic.Time) traffic.Time { return at(t + view.Origin) }, cut)
			} else if cut != traffic.Never {
				return adjusted(m.calls(thread, view), func(t traffic.Time) traffic.Time { return t }, cut)
			}
			return m.calls(thread, view)
		}
	}
	p.Sites = sites.sites
	p.Calls = func(rank, thread int) iter.Seq2[*traffic.Call, error] {
		if readers[rank] == nil {
			return func(func(*traffic.Call, error) bool) {}
		}
		return readers[rank](thread)
	}
	cut = cutAlike(p.Ranks)
	explainDeaths(p.Ranks)
	for rank := range p.Ranks {
		if processes[rank] == nil {
			s.Silent, p.Ranks[rank].Ending.State = append(s.Silent, rank), traffic.Missing
		}
	}
	s.Doubts = r.doubts(s, lines, cut)
	return s
}

func (m *member) rank(at func(traffic.Time) traffic.Time, view probe.View) traffic.Rank {
	p, end := m.process, m.End
	switch {
	case p.Stopped != traffic.Never:
		end = End{State: traffic.Stopped, Seen: p.Stopped}
	case end.State == traffic.Running && time.Now().After(m.Due):
		end.State = traffic.Vanished
	}
	end.Seen = max(end.Seen, p.Start)
	rank := traffic.Rank{Threads: p.Threads, Level: p.Level, Start: at(p.Start), End: at(max(p.Start, min(p.Finalize, end.Seen))),
		Ending: traffic.Ending{State: end.State, Error: words.Printable(end.Error), Seen: at(end.Seen), Stuck: end.Stuck}}
	for _, part := range m.Parts {
		rank.Calls += part.Calls
	}
	for _, tail := range m.Tails {
		rank.Calls += tail.Calls
	}
	if m.Dropped != nil {
		rank.Dropped = p.Dropped(m.Dropped, view)
	}
	return rank
}

func (r *recording) doubts(s *traffic.Step, lines map[*member]*timeline, cut traffic.Time) (doubts []any) {
	if _, err := os.Stat(filepath.Join(r.dir, ReplayedName)); err == nil {
		doubts = append(doubts, traffic.Replayed{})
	}
	var guessed []string
	end := traffic.CutOff{At: cut}
	for _, m := range r.members {
		if host := s.Hosts[m.process.Rank]; lines[m].guessed && !slices.Contains(guessed, host) {
			guessed = append(guessed, host)
		}
		if end.Problem == "" {
			end.Rank, end.Problem = m.process.Rank, cmp.Or(m.Problem, m.process.Problem)
		}
	}
	if cut != traffic.Never {
		doubts = append(doubts, end)
	}
	if len(s.Silent) > 0 {
		doubts = append(doubts, traffic.RanksMissing{Reason: cmp.Or(r.problems...)})
	}
	if len(guessed) > 0 {
		doubts = append(doubts, traffic.ClocksGuessed{Hosts: guessed})
	}
	return doubts
}

func (r *recording) setup() traffic.Setup {
	first := r.members[0]
	version := traffic.ShortVersion(first.process.Library)
	setup := traffic.Setup{Launch: r.manifest.Job + r.manifest.Started.Format("-20060102150405"), Started: r.manifest.Started,
		Version: r.manifest.Version, Command: r.manifest.Command, Environment: first.Environment,
		MPI:       traffic.Library{Family: first.process.Family, Version: words.Printable(version), Path: first.Library, Transport: first.Transport},
		Wire:      first.Wire,
		Processes: make([]traffic.Process, first.process.Size)}
	places := make([]host.Info, len(r.members))
	for i, m := range r.members {
		places[i] = host.Info{Machine: m.Clock.Boot, CPUs: m.process.CPUs}
	}
	for i, cores := range host.Cores(places) {
		m := r.members[i]
		setup.Processes[m.process.Rank] = traffic.Process{Host: words.Printable(m.Host), Ranks: []int{m.process.Rank},
			CPUs: places[i].Binding(), Cores: cores, Threads: m.process.Threads}
	}
	return setup
}
