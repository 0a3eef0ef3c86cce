package traffic

import (
	"slices"
	"strings"
)

// A Wire is what was seen to carry the idle path's messages, within a host and
// between hosts: "TCP", "shared memory" or a fabric. Either is empty if unknown.
type Wire struct {
	Local  string `json:"local,omitempty"`
	Remote string `json:"remote,omitempty"`
}

// Carrier writes what is known of the transport that ran: "ob1, shared memory, TCP between hosts".
func (s *Setup) Carrier() string {
	parts := []string{string(s.MPI.Transport), s.Wire.Local}
	if s.Wire.Remote != "" {
		parts = append(parts, s.Wire.Remote+" between hosts")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// TCPWithinHost reports whether two processes share a host, and were seen to talk through TCP all the same.
func (s *Setup) TCPWithinHost() bool {
	hosts := map[string]bool{}
	for _, p := range s.Processes {
		hosts[p.Host] = true
	}
	return s.Wire.Local == "TCP" && len(hosts) < len(s.Processes)
}
