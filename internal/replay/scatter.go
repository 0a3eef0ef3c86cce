//go:build linux && cgo

package replay

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/place"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/source"
)

// A layout is what process 0 learns from the log besides its rows.
type layout struct {
	*source.Head
	Placement []int32 // nil unless folded
}

func (l *layout) process(rank int32) int {
	if int(rank) < len(l.Placement) {
		return int(l.Placement[rank])
	}
	return int(rank)
}

const rowsPerBatch = 256

// scatter has process 0 read the log and hand each row to the processes at its
// two ends. So the log is read once, and no process holds more than its own messages.
func (p *process) scatter(own *source.Share) (l layout, err error) {
	if p.net.Rank == 0 {
		p.net.While(func(call func(func())) { l, err = p.readLog(own, call) })
		for peer := 1; peer < p.net.Size; peer++ {
			p.net.Send(peer, nil)
		}
	} else {
		for batch := p.net.Recv(0); len(batch) > 0; batch = p.net.Recv(0) {
			own.Add(batch)
		}
	}
	if err = p.net.Agree(err); err != nil {
		return l, err
	}
	return control.Broadcast(p.net, l), nil
}

// readLog runs off the MPI thread, and sends through call.
func (p *process) readLog(own *source.Share, call func(func())) (l layout, err error) {
	src, number, err := p.Open()
	if err == nil && p.Fold {
		l.Placement, err = fold(src, number, p.net.Size)
	}
	if err != nil {
		return l, err
	}
	batches := make([][]byte, p.net.Size)
	flush := func(to int) {
		call(func() { p.net.Send(to, batches[to]) })
		batches[to] = batches[to][:0]
	}
	hand := func(to int, row []byte) {
		switch {
		case to == 0:
			own.Add(row)
		case to < p.net.Size: // Too few processes are reported once the ranks have been counted.
			if batches[to] = append(batches[to], row...); len(batches[to]) == rowsPerBatch*source.RowSize {
				flush(to)
			}
		}
	}
	l.Head, err = src.Scatter(number, p.Selection, func(rank, peer int32, row []byte) {
		near, far := l.process(rank), l.process(peer)
		if hand(near, row); far != near {
			hand(far, row)
		}
	})
	if err != nil {
		return l, err
	}
	for to, batch := range batches {
		if len(batch) > 0 {
			flush(to)
		}
	}
	if ranks := l.Ranks(); ranks > p.net.Size && l.Placement == nil {
		return l, fmt.Errorf("step %d has %d ranks, but the job has %d; start it with -np %d, or add --fold to run it on %d",
			number, ranks, p.net.Size, ranks, p.net.Size)
	}
	if p.SyncLimit >= 0 {
		l.SyncLimit = p.SyncLimit
	}
	return l, nil
}

// fold places the ranks on the processes, or returns nil if each can have its own.
func fold(src *source.Source, step, processes int) ([]int32, error) {
	ranks, volumes, err := src.Volumes([]int{step})
	if err != nil || ranks <= processes {
		return nil, err
	}
	problem, err := place.NewProblem(ranks, volumes)
	if err != nil {
		return nil, err
	}
	problem.Nodes = processes
	return problem.Solve()
}
