package launch

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Drain waits until the launcher has read what this rank has printed, for up to a second.
// MPICH 4.0's launcher may see an abort first, and then drops what is still in the pipes.
func Drain() { drain(time.Second, os.Stdout, os.Stderr) }

func drain(limit time.Duration, streams ...*os.File) {
	deadline := time.Now().Add(limit)
	for _, stream := range streams {
		for unread(stream) > 0 && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
	}
}

// unread is how many bytes wait in a pipe.
func unread(stream *os.File) (bytes int) {
	if info, err := stream.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		bytes, _ = unix.IoctlGetInt(int(stream.Fd()), unix.TIOCINQ)
	}
	return bytes
}
