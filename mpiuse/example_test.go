package mpiuse_test

import (
	"fmt"
	"log"
	"os"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func Example() {
	logs, err := mpiuse.Open([]string{"../testdata/sedov-2"}, mpiuse.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d ranks at %.2f GHz, steps %v\n", logs.Run.Ranks, logs.Run.TickRate/1e9, logs.Steps())

	step, err := logs.Read(16)
	if err != nil {
		log.Fatal(err)
	}
	pairs, lone, err := mpiuse.Match(step)
	if err != nil {
		log.Fatal(err)
	}
	var bytes int64
	for _, p := range pairs {
		bytes += step.At(p.Send).Size
	}
	fmt.Printf("%d messages, %d bytes, %d requests with no partner\n", len(pairs), bytes, len(lone))
	// Output:
	// 2 ranks at 2.60 GHz, steps [0 1 2 8 15 16 17 24]
	// 1280 messages, 15414528 bytes, 0 requests with no partner
}

// This keeps one rank's requests, and never holds those of the others.
func ExampleLogs_Scan() {
	logs, err := mpiuse.Open([]string{"../testdata/sedov-2"}, mpiuse.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var mine mpiuse.Builder
	header, err := logs.Scan(16, func(r *mpiuse.Row) error {
		if r.Rank == 1 {
			mine.Add(r)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	step, err := mine.Finish(header)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(step.Requests[0]), len(step.Requests[1]))
	// Output: 0 1280
}

func ExampleWrite() {
	step := &mpiuse.Step{
		Number:   1,
		Subtypes: []mpiuse.Subtype{{Name: "xv", Number: 9}},
		Requests: [][]mpiuse.Request{{{Posted: 100, Done: 350, Size: 1 << 20, Peer: 1, Tag: 7, Send: true}}, nil},
	}
	if err := mpiuse.Write(os.Stdout, step, 1e9); err != nil {
		log.Fatal(err)
	}
	// Output:
	// # stic etic dtic step rank otherrank type itype subtype isubtype activation tag size sum
	// ## Tick rate: 1000000000 Hz
	// ## Number of MPI ranks: 2
	// 100 100 0 1 0 1 send 23 xv 9 1 7 1048576 1048576
	// 350 350 250 1 0 1 send 23 xv 9 0 7 -1048576 0
	// ##
	// ## Number of requests: 1
	// ## Maximum request size: 1.0000 (MB)
	// ## Sum of all requests: 1.0000 (MB)
	// ## Mean of all requests: 1.0000 (MB)
	// ##
}
