//go:build linux && cgo

package replay

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/mpistalls/mpistalls/internal/place"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A deal is what process 0 learns from the log besides its rows.
type deal struct {
	Step      *mpiuse.Step // without requests until the rows are joined to it
	TickRate  float64
	SyncLimit int64
	Placement []int32 // nil unless folded
	Notes     []string
}

const rowsPerBatch = 256

// dealRows has process 0 read the log and hand each row to the processes at its
// two ends. So the log is read once, and no process holds more than its own messages.
func (p *process) dealRows() (d deal, err error) {
	var rows mpiuse.Builder
	if p.net.Rank == 0 {
		p.net.While(func(call func(func())) { d, err = p.readLog(&rows, call) })
		for peer := 1; peer < p.net.Size; peer++ {
			p.net.Send(peer, nil)
		}
	} else {
		for batch := p.net.Recv(0); len(batch) > 0; batch = p.net.Recv(0) {
			for i := range len(batch) / rowSize {
				rows.Add((*mpiuse.Row)(unsafe.Pointer(&batch[i*rowSize])))
			}
		}
	}
	if err = p.net.Agree(err); err != nil {
		return d, err
	}
	d = control.Broadcast(p.net, d)
	p.net.Busy(func() { d.Step, err = rows.Finish(d.Step) })
	return d, p.net.Agree(err)
}

const rowSize = int(unsafe.Sizeof(mpiuse.Row{}))

// readLog runs off the MPI thread, and sends through call.
func (p *process) readLog(own *mpiuse.Builder, call func(func())) (d deal, err error) {
	logs, number, err := p.Open()
	if err != nil {
		return d, err
	}
	d = p.settings(logs, number)
	if p.Fold {
		if d.Placement, err = fold(logs, number, p.net.Size); err != nil {
			return d, err
		}
	}
	batches := make([][]byte, p.net.Size)
	flush := func(to int) {
		call(func() { p.net.Send(to, batches[to]) })
		batches[to] = batches[to][:0]
	}
	hand := func(to int, row *mpiuse.Row) {
		switch {
		case to == 0:
			own.Add(row)
		case to < p.net.Size: // Too few processes are reported once the ranks have been counted.
			batches[to] = append(batches[to], unsafe.Slice((*byte)(unsafe.Pointer(row)), rowSize)...)
			if len(batches[to]) == rowsPerBatch*rowSize {
				flush(to)
			}
		}
	}
	d.Step, err = logs.Scan(number, func(row *mpiuse.Row) error {
		near, far := d.process(row.Rank), d.process(row.Peer)
		if hand(near, row); far != near {
			hand(far, row)
		}
		return nil
	})
	if err != nil {
		return deal{}, err
	}
	for to, batch := range batches {
		if len(batch) > 0 {
			flush(to)
		}
	}
	if ranks := len(d.Step.Requests); ranks > p.net.Size && d.Placement == nil {
		return d, fmt.Errorf("step %d has %d ranks, but the job has %d; start it with -np %d, or add --fold to run it on %d",
			number, ranks, p.net.Size, ranks, p.net.Size)
	}
	if d.TickRate == 0 {
		return d, errors.New("neither the log nor this machine gives a tick rate; give --tick-rate")
	}
	return d, nil
}

func (d *deal) process(rank int32) int {
	if int(rank) < len(d.Placement) {
		return int(d.Placement[rank])
	}
	return int(rank)
}

// settings fills in what the flags leave to the run that wrote the log.
func (p *process) settings(logs *mpiuse.Logs, step int) deal {
	d := deal{TickRate: logs.Run.TickRate, SyncLimit: SyncLimit(p.SyncLimit, logs.Run.MessageLimitAt(step)), Notes: logs.Notes}
	if d.TickRate == 0 {
		d.TickRate = host.TickRate()
		d.Notes = append(d.Notes, fmt.Sprintf(
			"The log's tick rate is unknown, so its times assume this machine's, %.3g GHz; give --tick-rate to correct them.", d.TickRate/1e9))
	}
	return d
}

// fold places the ranks on the processes, or returns nil if each can have its own.
func fold(logs *mpiuse.Logs, step, processes int) ([]int32, error) {
	problem, err := place.ReadTraffic(logs, []int{step})
	if err != nil || len(problem.Loads) <= processes {
		return nil, err
	}
	return place.Balance(problem.Loads, problem.Links, processes), nil
}
