package traffic

// These are a step's Doubts: what its reader found that limits the figures.
type (
	// Replayed says that a recording is of a replay, and not of the program.
	Replayed struct{}
	// CutOff says that a recording ends At a time although the program ran on.
	// Without a Problem, which is that of Rank, the job is still being recorded.
	CutOff struct {
		At      Time
		Rank    int
		Problem string
	}
	// RanksMissing says why a recording has Silent ranks, if that is known.
	RanksMissing struct{ Reason string }
	// ClocksGuessed lists the hosts whose time of day stands in for a measured offset.
	ClocksGuessed struct{ Hosts []string }
	// ClocksDrifted holds the largest drift. It is Unknown if they were compared only once.
	ClocksDrifted struct {
		PPM, PlusMinus float64
		Unknown        bool
	}
	// ClocksContradict says by how much a receive ends before its send is posted, at the best offsets.
	ClocksContradict struct{ By Time }
	// EventsDropped says that a pass had more events than room for them.
	EventsDropped struct{}
	// TimestepTooShort says that the Timestep was left out, because the log spans more than its wall time.
	TimestepTooShort struct{ Wall, Span Time }
)
