package poll_test

import (
	"fmt"
	"log"

	"github.com/mpistalls/mpistalls/poll"
	"github.com/mpistalls/mpistalls/transport"
)

// A process posts a receive, and later the send to itself that completes it.
func Example() {
	requests := []transport.Request{{Op: transport.Irecv, Size: 88}, {Op: transport.Isend, Size: 88}}
	port := transport.NewLoopback(requests).Port(0)
	queue := poll.NewQueue(len(requests))
	poller := poll.Poller{Port: port, Records: make([]transport.Record, len(requests)), Mode: poll.Test}

	for id := range transport.ID(len(requests)) {
		if _, err := port.Post(id); err != nil {
			log.Fatal(err)
		}
		queue.Put(id)
		completed, err := poller.Sweep(queue, transport.Never)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("after %v: %d completed, %d pending\n", requests[id].Op, completed, queue.Len())
	}
	fmt.Printf("the receive got %d bytes in %d tests\n", poller.Records[0].Length, poller.Records[0].Tests)
	// Output:
	// after MPI_Irecv: 0 completed, 1 pending
	// after MPI_Isend: 2 completed, 0 pending
	// the receive got 88 bytes in 2 tests
}
