package finding

import (
	"fmt"

	"github.com/mpistalls/mpistalls/traffic"
)

// An Envelope identifies a message.
type Envelope struct {
	Message int    `json:"message"` // indexes Pass.Messages
	From    int    `json:"from"`
	To      int    `json:"to"`
	Subtype string `json:"subtype"`
	Tag     int    `json:"tag"`
	Size    int64  `json:"size"`
}

// EnvelopeOf identifies the message or lone request that p.At(i) returns.
func EnvelopeOf(s *traffic.Step, p *traffic.Pass, i int32) Envelope {
	m := p.At(int(i))
	e := Envelope{Message: int(i), From: int(m.Src), To: int(m.Dst), Tag: int(m.Tag), Size: m.Size}
	if int(m.Subtype) < len(s.Subtypes) {
		e.Subtype = s.Subtypes[m.Subtype]
	}
	return e
}

// String writes "xv 0→1, tag 283".
func (e Envelope) String() string {
	return fmt.Sprintf("%s %d→%d, tag %d", e.Subtype, e.From, e.To, e.Tag)
}
