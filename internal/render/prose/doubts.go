package prose

import (
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Notes words every doubt about an input.
func Notes(s *traffic.Step) []string {
	notes := slices.Clone(s.Notes)
	for _, d := range s.Doubts {
		notes = append(notes, doubt(s, d))
	}
	return notes
}

func doubt(s *traffic.Step, facts any) string {
	switch d := facts.(type) {
	case traffic.Replayed:
		return "This is a replay of a recording, not a run of the program."
	case traffic.CutOff:
		if d.Problem == "" {
			return fmt.Sprintf("The job is still running. These are its first %s.", s.Unit.Format(d.At))
		}
		return fmt.Sprintf("The recording stops after %s, and the program ran on. On rank %d, %s.", s.Unit.Format(d.At), d.Rank, words.Printable(d.Problem))
	case traffic.RanksMissing:
		advice := "If the hosts share no file system, give the folder of each."
		if d.Reason != "" {
			advice = "The reason: " + d.Reason + "."
		}
		return fmt.Sprintf("The recording lacks %s. %s", words.Numbered("rank", s.Silent), advice)
	case traffic.ClocksGuessed:
		return fmt.Sprintf("The clock of %s was not measured. The time of day stands in for it, so short waits between hosts may be wrong.", words.Some(d.Hosts, 3))
	case traffic.ClocksDrifted:
		if d.Unknown {
			return "The clocks were compared only before the replay, so their drift is unknown."
		}
		return fmt.Sprintf("The clocks drifted apart by up to %.1f ± %.1f ppm, which the times allow for.", d.PPM, d.PlusMinus)
	case traffic.ClocksContradict:
		return fmt.Sprintf("The ranks' clocks contradict each other: even at the best offsets, a receive ends %s before its send is posted.", s.Unit.Format(d.By))
	case traffic.EventsDropped:
		return "A pass had more long calls and gaps than it can store, so some of its time may lack its true cause."
	case traffic.TimestepTooShort:
		return fmt.Sprintf("The timesteps file gives step %d only %s, but its log spans %s. It was left out; check it and the tick rate.",
			s.Number, s.Unit.Format(d.Wall), s.Unit.Format(d.Span))
	}
	return fmt.Sprint(facts)
}
