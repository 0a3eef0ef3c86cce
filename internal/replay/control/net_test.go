//go:build linux && cgo

package control

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// A wire stands in for MPI between two processes, which send in the order that they receive.
type wire struct {
	mpi.Comm
	t       *testing.T
	net     *Net
	in, out chan []byte
	next    []byte
}

func (w *wire) want(own buffer, data []byte) {
	if len(data) > 0 && unsafe.SliceData(data) != unsafe.SliceData(own) {
		w.t.Errorf("MPI was given %d bytes of Go's own memory", len(data))
	}
}

func (w *wire) Send(data []byte, _, _ int) error {
	w.want(w.net.out, data)
	w.out <- bytes.Clone(data)
	return nil
}

func (w *wire) Probe(_, _ int) (source, length int, err error) {
	w.next = <-w.in
	return 1 - w.net.Rank, len(w.next), nil
}

func (w *wire) Recv(data []byte, _, _ int) error {
	w.want(w.net.in, data)
	copy(data, w.next)
	return nil
}

func onTwo(t *testing.T, work func(*Net)) {
	queues := [2]chan []byte{make(chan []byte, 8), make(chan []byte, 8)}
	var all sync.WaitGroup
	for rank := range 2 {
		n := &Net{Rank: rank, Size: 2, Life: &tracefile.Thread{}}
		n.comm = &wire{t: t, net: n, in: queues[rank], out: queues[1-rank]}
		all.Go(func() { work(n) })
	}
	all.Wait()
}

func TestNoGoMemoryReachesMPI(t *testing.T) {
	large := bytes.Repeat([]byte("abc"), 100_000)
	onTwo(t, func(n *Net) {
		if n.Rank == 0 {
			n.Send(1, []byte("first"))
		} else if first, second := n.Recv(0), Broadcast(n, []byte(nil)); string(first) != "first" || !bytes.Equal(second, large) {
			t.Errorf("got %q and %d bytes", first, len(second))
		}
		if n.Rank == 0 {
			Broadcast(n, large)
		}
		if all := Gather(n, n.Rank+5); n.Rank == 0 && !slices.Equal(all, []int{5, 6}) {
			t.Errorf("gathered %v", all)
		}
		if err := n.Agree([]error{nil, errors.New("of 1")}[n.Rank]); err == nil || err.Error() != "of 1" {
			t.Errorf("agreed on %v", err)
		}
		if sync, _ := n.SyncClocks([]string{"one", "one"}); sync.Offsets[1].Ahead != 0 {
			t.Errorf("one clock is %v apart", sync.Offsets)
		}
	})
}

// A file system that caches can show a process's file to process 0 only after that took it for unseen.
func TestFetchedFileNeverReplacesALiveOne(t *testing.T) {
	dir := t.TempDir()
	own, copied := filepath.Join(dir, "own"), filepath.Join(dir, "copied")
	content := bytes.Repeat([]byte("12345"), fileChunk/4)
	if err := os.WriteFile(own, content, 0o666); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(own)
	onTwo(t, func(n *Net) {
		for _, name := range []string{own, copied} {
			transfer := func() error { return n.SendFile(own) }
			if n.Rank == 0 {
				transfer = func() error { return n.ReceiveFile(func(int) string { return name }) }
			}
			if err := transfer(); err != nil {
				t.Error(err)
			}
		}
	})
	after, _ := os.Stat(own)
	got, _ := os.ReadFile(copied)
	if files, _ := os.ReadDir(dir); !os.SameFile(before, after) || !bytes.Equal(got, content) || len(files) != 2 {
		t.Errorf("same file %v, %d bytes copied, files %v", os.SameFile(before, after), len(got), files)
	}
}
