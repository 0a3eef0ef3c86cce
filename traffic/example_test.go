package traffic_test

import (
	"fmt"

	"github.com/mpistalls/mpistalls/traffic"
)

// A receive's wait has two parts. Until the send is posted it is the program's
// own. Only what follows can be MPI's.
func ExampleMessage() {
	const ms = 1_000_000
	m := traffic.Message{
		Src: 1, Dst: 0, Size: 4096,
		Recv: traffic.End{Posted: 2 * ms, Done: 33 * ms},
		Send: traffic.End{Posted: 30 * ms, Done: 33 * ms},
	}
	fmt.Println("late sender:", traffic.Nanoseconds.Format(m.LateSender()))
	fmt.Println("transit:", traffic.Nanoseconds.Format(m.Transit()))
	// Output:
	// late sender: 28 ms
	// transit: 3 ms
}
