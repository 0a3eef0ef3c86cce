//go:build linux && cgo

// Package control carries a replay's own traffic: agreement, clocks, calibration
// and signs of life. It has its own communicator and makes no Isend, Issend,
// Irecv or Test, so a profiler of those sees only the log's requests.
//
// Only the thread that initialised MPI may use a Net. Its methods return no
// errors: once control traffic fails, the processes cannot agree on anything, so
// the job must end.
package control

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// The tags of control traffic.
const (
	tagData = iota
	tagBeat
	tagPing
	tagQueued
	tagFile
)

// A communicator is an mpi.Comm, or a test's stand-in.
type communicator interface {
	Send(data []byte, peer, tag int) error
	Recv(data []byte, peer, tag int) error
	Sendrecv(out, in []byte, peer, tag int) error
	Probe(peer, tag int) (source, length int, err error)
	Irecv(peer, tag int) (mpi.Unseen, error)
}

// A Net is one process's end of the control traffic.
type Net struct {
	Rank, Size int
	// Crowded makes a waiting process give up its CPU. MPI's own blocking calls
	// may spin, which costs a time slice a message when ranks outnumber cores.
	Crowded bool
	// Life is where the net shows that it is alive and getting on.
	Life *tracefile.Thread
	// Rescue is called when a call fails, or with nil after Abandon. It does not return.
	Rescue func(error)

	family                  mpi.Family
	comm                    communicator
	linger                  func() error
	in, out                 buffer // all that MPI ever reads or writes for the net
	beat, listen, abandoned atomic.Bool
	heard                   atomic.Int64
}

// Connect gives the net its communicator.
func (n *Net) Connect(w *mpi.World) {
	comm, err := w.Dup()
	n.must(err)
	n.Rank, n.Size, n.family, n.comm, n.linger, n.Crowded = w.Rank, w.Size, w.Family, comm, w.Linger, true
}

// Abandon ends the current or next wait with a call of Rescue. Any goroutine may call it.
func (n *Net) Abandon() { n.abandoned.Store(true) }

func (n *Net) must(err error) {
	if err != nil {
		n.Rescue(fmt.Errorf("control traffic failed: %w", err))
	}
}

// Send delivers data to a peer's Recv.
func (n *Net) Send(peer int, data []byte) { n.send(peer, tagData, data) }

// Recv waits for the next Send of a peer.
func (n *Net) Recv(peer int) []byte {
	_, data := n.recv(peer, tagData)
	return bytes.Clone(data)
}

func (n *Net) send(peer, tag int, data []byte) {
	copy(n.sized(&n.out, len(data)), data)
	n.sendOut(peer, tag, len(data))
}

// sendOut sends the start of n.out as it is.
func (n *Net) sendOut(peer, tag, length int) {
	n.must(n.comm.Send(n.out[:length], peer, tag))
	n.Life.Progress++
	n.Pulse()
}

// recv waits for a message. The next one overwrites it.
func (n *Net) recv(peer, tag int) (int, []byte) {
	// An answer usually comes within the spin. After it, naps leave the core to the peer.
	const spin, nap = 2 * time.Millisecond, 100 * time.Microsecond
	for began := mpi.Now(); ; n.Pulse() {
		source, length, err := n.comm.Probe(peer, tag)
		n.must(err)
		if length >= 0 {
			n.must(n.comm.Recv(n.sized(&n.in, length), source, tag))
			n.Life.Progress++
			return source, n.in[:length]
		}
		switch n.Life.Seen = mpi.Now(); {
		case !n.Crowded:
		case n.Life.Seen-began < int64(spin):
			host.Yield()
		default:
			host.Sleep(int64(nap))
		}
	}
}

// Barrier returns once every process has called it.
func (n *Net) Barrier() { n.Announce(func() []byte { return nil }) }

// Announce waits for every process, and then gives all of them what process 0 says.
func (n *Net) Announce(say func() []byte) []byte {
	if n.Rank != 0 {
		n.Send(0, nil)
		return n.Recv(0)
	}
	for peer := 1; peer < n.Size; peer++ {
		n.Recv(peer)
	}
	return n.spread(say())
}

func (n *Net) spread(data []byte) []byte {
	for peer := 1; peer < n.Size; peer++ {
		n.Send(peer, data)
	}
	return data
}

// Gather gives process 0 the value of every process, and the others nil.
func Gather[T any](n *Net, own T) []T {
	if n.Rank != 0 {
		n.Send(0, encode(n, own))
		return nil
	}
	all := []T{own}
	for peer := 1; peer < n.Size; peer++ {
		all = append(all, decode[T](n, n.Recv(peer)))
	}
	return all
}

// Broadcast gives every process the value of process 0.
func Broadcast[T any](n *Net, value T) T {
	if n.Rank != 0 {
		return decode[T](n, n.Recv(0))
	}
	n.spread(encode(n, value))
	return value
}

// Agree gives every process the error of the lowest process that has one.
func (n *Net) Agree(own error) error {
	var text string
	if own != nil {
		text = own.Error()
	}
	if text = Broadcast(n, cmp.Or(Gather(n, text)...)); text != "" {
		return errors.New(text)
	}
	return nil
}

// box lets gob carry any value, nil and empty ones included.
type box[T any] struct{ Value T }

func encode[T any](n *Net, value T) []byte {
	var b bytes.Buffer
	n.must(gob.NewEncoder(&b).Encode(box[T]{value}))
	return b.Bytes()
}

func decode[T any](n *Net, data []byte) T {
	var b box[T]
	n.must(gob.NewDecoder(bytes.NewReader(data)).Decode(&b))
	return b.Value
}
