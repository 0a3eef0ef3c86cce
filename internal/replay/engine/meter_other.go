//go:build !linux

package engine

// Replays need Linux. This lets the commands that share the engine's Config build elsewhere.
type meter struct{}

func (*meter) open()                              {}
func (*meter) close()                             {}
func (*meter) read(int64) (queued, blocked int64) { return 0, 0 }
