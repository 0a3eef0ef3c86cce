package inject_test

import (
	"fmt"
	"log"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

// Rank 0 makes its two sends at twice the logged speed. A real program reads the
// step with [mpiuse.Open], and hands the posted requests to package poll.
func Example() {
	step := &mpiuse.Step{
		Subtypes: []mpiuse.Subtype{{Name: "xv"}},
		Requests: [][]mpiuse.Request{
			{{Posted: 1000, Peer: 1, Tag: 7, Size: 88, Send: true}, {Posted: 9000, Peer: 1, Tag: 8, Size: 50_000, Send: true}},
			{{Peer: 0, Tag: 7, Size: 88}, {Peer: 0, Tag: 8, Size: 50_000}},
		},
	}
	pairs, _, err := mpiuse.Match(step)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := inject.NewPlan(step, pairs, inject.Options{Process: 0, Pace: inject.Log, TickRate: 1e9, Speed: 2, SyncLimit: 4096})
	if err != nil {
		log.Fatal(err)
	}

	port := transport.NewLoopback(plan.Requests).Port(0)
	records := make([]transport.Record, len(plan.Requests))
	injector := plan.Injectors(1, nil)[0]
	injector.Prepare(port, records)
	start := port.Now()
	for injector.Start(start); !injector.Finished(); {
		posted, err := injector.Post(port.Now(), inject.Burst)
		if err != nil {
			log.Fatal(err)
		}
		for _, id := range posted {
			r := plan.Requests[id]
			fmt.Printf("%v of %d bytes, due after %d ns\n", r.Op, r.Size, records[id].Due-start)
		}
	}
	// Output:
	// MPI_Issend of 88 bytes, due after 500 ns
	// MPI_Isend of 50000 bytes, due after 4500 ns
}
