package swiftout

import (
	"bytes"

	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// Reopen returns a pass as the log of one step, for a job that reads only logs.
func Reopen(s *traffic.Step, p *traffic.Pass) (*source.Source, error) {
	var text bytes.Buffer
	if err := Write(&text, s, p); err != nil {
		return nil, err
	}
	log, err := source.Open([]string{"-"}, source.Options{Stdin: &text})
	if err == nil {
		log.Logs.Run.MessageLimit = s.SyncLimit
	}
	return log, err
}
