package transport_test

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/transport"
)

// Process 0 sends 88 bytes to process 1.
func ExampleLoopback() {
	network := transport.NewLoopback(
		[]transport.Request{{Op: transport.Isend, Peer: 1, Tag: 7, Size: 88}},
		[]transport.Request{{Op: transport.Irecv, Peer: 0, Tag: 7, Size: 88}})
	receiver := network.Port(1)
	for _, port := range []transport.Port{receiver, network.Port(0)} {
		if _, err := port.Post(0); err != nil {
			log.Fatal(err)
		}
		if _, length, _ := receiver.Test(0); length == transport.Pending {
			fmt.Println("pending")
		} else {
			fmt.Println("received", length, "bytes")
		}
	}
	// Output:
	// pending
	// received 88 bytes
}

func TestLoopbackFollowsMPI(t *testing.T) {
	network := transport.NewLoopback(
		[]transport.Request{
			{Op: transport.Isend, Peer: 1, Size: 1}, {Op: transport.Issend, Peer: 1, Size: 2},
			{Op: transport.Isend, Peer: 1, Size: 3, Tag: 1}, {Op: transport.Isend, Peer: 1, Size: 4, Comm: 1}},
		[]transport.Request{{Comm: 1}, {}, {}, {}, {Peer: 1, Tag: 1}})
	sender, receiver := network.Port(0), network.Port(1)
	if _, _, err := sender.Test(0); err == nil {
		t.Error("a request was tested before its post")
	}
	for _, id := range []transport.ID{3, 2, 1, 0} {
		_, _ = sender.Post(id)
	}
	recvs, lengths := []transport.ID{0, 1, 2, 3, 4}, make([]int64, 5)
	for _, id := range recvs {
		_, _ = receiver.Post(id)
	}
	if _, err := receiver.Testsome(recvs, lengths); err != nil || !slices.Equal(lengths, []int64{4, 2, 1, transport.Pending, transport.Pending}) {
		t.Errorf("the receives got %v, %v", lengths, err)
	}
	if _, err := sender.Testsome(recvs[:4], lengths); err != nil || !slices.Equal(lengths[:4], []int64{0, 0, transport.Pending, 0}) {
		t.Errorf("the sends got %v, %v", lengths, err)
	}
	if _, err := sender.Post(0); err == nil {
		t.Error("a request was posted twice")
	}
	if _, _, err := sender.Test(0); err == nil {
		t.Error("a request completed twice")
	}
}
