package finding

import "github.com/mpistalls/mpistalls/traffic"

// Recorded is the Facts of every finding about a recording.
type Recorded struct {
	// Function is the call at the finding's Site, and WaitedIn and WaitedAt the call that lost the time.
	Function, WaitedIn, WaitedAt string
	Count                        int64 // stretches of lost time
	// Followed is how long ranks then waited for a rank that this had delayed.
	Followed traffic.Time
	// Bytes is what the messages or collectives that were held up moved, in all.
	Bytes int64
	// Rendezvous says that a late receiver held up standard sends, which MPI was free to buffer. Bytes is then the largest.
	Rendezvous bool
	// Shared says that several ranks were held in MPI together, and the evidence cannot tell by which.
	Shared bool
	// Minor says that the cause is too small a share of the run to explain it.
	Minor bool
}
