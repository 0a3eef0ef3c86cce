package source

import (
	"time"

	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/traffic"
)

// loadLog takes a step with hang dumps from those, since a dump leaves the step's
// ordinary files with only part of its requests.
func (s *Source) loadLog(step int) (*traffic.Step, error) {
	read, run := s.Logs.Read, &s.Logs.Run
	if s.Logs.HasDump(step) {
		read = s.Logs.ReadDump
	}
	logged, err := read(step)
	if err != nil {
		return nil, err
	}
	t, err := align.Trace(logged, run.TickRate)
	if err != nil {
		return nil, err
	}
	t.Ranks = max(t.Ranks, run.Ranks) // an idle rank writes no file
	if hosts := run.Hosts(step); len(hosts) >= t.Ranks {
		t.Hosts = hosts[:t.Ranks]
	}
	t.Overwritten, t.Synthetic, t.SyncLimit = s.Logs.Overwritten(step), run.Synthetic, s.syncLimit(step)
	if own, known := run.Timesteps[step]; known {
		addTimestep(t, own)
	}
	t.Notes = s.Logs.Notes
	return t, nil
}

func (s *Source) syncLimit(step int) int64 {
	if limit := s.Logs.Run.MessageLimitAt(step); limit >= 0 {
		return limit
	}
	return 4 << 10 // SWIFT's own default for mpi_message_limit
}

// addTimestep takes SWIFT's account of a step, unless the log is too long to lie within it.
func addTimestep(t *traffic.Step, own traffic.Timestep) {
	// SWIFT times rank 0 alone, which a busy host may start and stop a little apart from the others.
	const slack, slackOneIn = traffic.Time(20 * time.Millisecond), 4
	pass, _ := t.Pass(0) // a log's pass is in memory
	first, last := pass.Extent()
	if wall := traffic.Time(own.Wall); t.Unit == traffic.Nanoseconds && !t.Dump && t.Number > 0 && last-first > wall+wall/slackOneIn+slack {
		t.Doubts = append(t.Doubts, traffic.TimestepTooShort{Wall: wall, Span: last - first})
		return
	}
	t.Timestep = &own
}
