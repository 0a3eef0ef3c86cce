package view

import "github.com/mpistalls/mpistalls/internal/analysis/finding"

// CauseColours gives each cause one colour on every page and plot, as 0xRRGGBB.
// They come from the palettes of Okabe and Ito, and of Tol, for colour-blind readers.
var CauseColours = map[finding.Cause]uint32{
	finding.LateSender: 0xe69f00, finding.LateReceiver: 0xcc79a7, finding.LateCollective: 0x999933,
	finding.SlowCall: 0xd55e00, finding.SlowCollective: 0x882255, finding.NoProgress: 0x44aa99,
	finding.Starved: 0x009e73, finding.PollDelay: 0x56b4e9, finding.MatchQueue: 0x6a5acd,
	finding.Backlog: 0xaa4499, finding.FirstUse: 0xddcc77, finding.Unexplained: 0x9c8f7a,
	finding.Hang: 0xcc1133, finding.Corrupt: 0xee3377, finding.Incomplete: 0x8c564b,
}
