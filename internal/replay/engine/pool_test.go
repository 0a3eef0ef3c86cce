package engine

import (
	"testing"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

func TestPoolShrinksAndGrows(t *testing.T) {
	eachMode(t, Config{Model: Pool, Injectors: 1, Pollers: 4, MinPollers: 2}, func(t *testing.T, c Config) {
		// One receive is pending until the pool has shrunk. It lets a flood loose, which is pending until the pool has grown.
		r := alone(t, new(traffic).add(1, 1, 0, 0).add(600, 1, 0, 10).engines(t, c, inject.Causal))
		r.held = func(id transport.ID) bool { return r.count(tracefile.Resizes) < 2+int64(min(id, 1)) }
		must(t, r.drain())
		for i, e := range r.events(tracefile.Resize) {
			if first := []int32{3, 2, 3}; i < len(first) && e.Value != first[i] || e.Value < 2 || e.Value > 4 {
				t.Errorf("resize %d left %d pollers", i, e.Value)
			}
		}
	})
}

func TestBalanceMovesPollersToTheReceives(t *testing.T) {
	limits := [2]balance.Limits{{Min: 1, Max: 3, Step: 1}, {Min: 2, Max: 5, Step: 2}}
	for _, policy := range []balance.Policy{balance.Idle, balance.Rate} {
		eachMode(t, Config{Model: Pool, Injectors: 1, Pollers: 6, MinPollers: 1, Balance: policy, Limits: limits}, func(t *testing.T, c Config) {
			r := alone(t, new(traffic).add(4, 0, 0, 0).add(700, 1, 0, 0).engines(t, c, inject.ASAP))
			r.held = func(id transport.ID) bool { return id >= 4 && (r.inFlight.Load() > 0 || r.count(tracefile.Moves) < 2) }
			must(t, r.drain())

			moves, pollers := r.events(tracefile.MoveToSend, tracefile.MoveToRecv), [2]int{3, 3}
			if len(moves) == 0 || moves[0].Kind != tracefile.MoveToRecv {
				t.Fatalf("the moves were %+v", moves)
			}
			for _, e := range moves {
				to := int(e.Kind - tracefile.MoveToSend)
				n := int(e.Value) - pollers[to]
				pollers[to], pollers[1-to] = pollers[to]+n, pollers[1-to]-n
				// Under Rate, a side that has finished gives up more than a step.
				if n < 1 || n > 1 && policy == balance.Idle || pollers[to] > limits[to].Max || pollers[1-to] < limits[1-to].Min {
					t.Fatalf("a move of %d left %v", n, pollers)
				}
			}
		})
	}
}
