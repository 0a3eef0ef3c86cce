package source

import (
	"fmt"
	"strings"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// openRecording gives a recording its message side, with a subtype for each communicator.
func openRecording(paths ...string) (*traffic.Step, error) {
	s, err := record.Open(paths...)
	if err != nil {
		return nil, err
	}
	s.Subtypes = []string{"world"}
	for i, comm := range s.Program.Comms[traffic.World+1:] {
		// Names may repeat, and a log's columns are divided by spaces.
		s.Subtypes = append(s.Subtypes, strings.Join(append([]string{fmt.Sprint("comm", i+1)}, strings.Fields(words.Printable(comm.Name))...), "_"))
	}
	s.Passes, s.Pass = 1, func(int) (*traffic.Pass, error) { return s.Program.Pass(0, traffic.Never) }
	return s, nil
}
