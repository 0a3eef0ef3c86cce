package diagnose

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// pending counts the requests that a process had open when its records end.
func (d *diagnosis) pending(process int) (n int) {
	for _, w := range d.waiting {
		if slices.Contains(d.step.Replay.Setup.Processes[process].Ranks, w.Rank) {
			n += int(w.Sends + w.Receives)
		}
	}
	return n
}

// mostUnreceived is the most messages that were ever sent and not yet received on
// a channel that left one undelivered, and their sender.
func (d *diagnosis) mostUnreceived() (sender, most int) {
	for _, sent := range channels(d.Messages) {
		received := make([]traffic.Time, len(sent))
		for place, i := range sent {
			received[place] = d.Messages[i].Recv.Done
		}
		if slices.Sort(received); received[len(received)-1] != traffic.Never {
			continue
		}
		for place, i := range sent {
			m := &d.Messages[i]
			if gone, _ := slices.BinarySearch(received, m.Send.Posted); m.Send.Posted != traffic.Never && place+1-gone > most {
				sender, most = int(m.Src), place+1-gone
			}
		}
	}
	return sender, most
}
