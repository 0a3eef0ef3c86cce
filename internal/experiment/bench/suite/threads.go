//go:build linux && cgo

package suite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/traffic"
)

// An order tells a process that runs alone what to measure.
type order struct {
	Library string
	Level   string
	CPUs    []int
	Time    time.Duration
}

// rowsMark goes before the answer, since a library may print too.
const rowsMark = "\nmpistalls-rows "

// threads measures what MPI_THREAD_MULTIPLE costs. A process has one thread level for life, so
// process 0 starts one for each level, as an MPI job of its own that sends to itself.
func (p *process) threads() (t bench.Test) {
	const starting = 10 * time.Second
	defer p.net.Barrier()
	if p.net.Rank != 0 {
		return t
	}
	var cpus unix.CPUSet // The other ranks rest, so those of this host lend theirs.
	o := order{Library: p.world.Path, Time: 2 * p.Time}
	for _, place := range p.places {
		for _, cpu := range place.CPUs {
			if place.Machine == p.places[0].Machine && !cpus.IsSet(cpu) {
				cpus.Set(cpu)
				o.CPUs = append(o.CPUs, cpu)
			}
		}
	}
	for _, o.Level = range []string{bench.Single, bench.Multiple} {
		limit := starting + 10*o.Time
		p.dog.expect(limit)
		rows, err := p.askAlone(o, limit)
		if err != nil {
			return bench.Test{Error: err.Error()}
		}
		t.Rows = append(t.Rows, rows...)
	}
	return t
}

func (p *process) askAlone(o order, limit time.Duration) (rows []bench.Row, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	text, _ := json.Marshal(o) // It holds nothing that can fail.
	cmd := exec.CommandContext(ctx, "/proc/self/exe", p.Alone...)
	var complaint bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = launch.Singleton(os.Environ()), bytes.NewReader(text), &complaint, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.Output()
	if _, answer, found := bytes.Cut(out, []byte(rowsMark)); found {
		return rows, json.NewDecoder(bytes.NewReader(answer)).Decode(&rows)
	}
	line, _, _ := strings.Cut(strings.TrimLeft(complaint.String(), "-\n"), "\n")
	return nil, fmt.Errorf("%s", cmp.Or(strings.TrimPrefix(line, "mpistalls: "), fmt.Sprint(cmp.Or(ctx.Err(), err))))
}

// Alone is the whole life of a process that the test of threads has started.
func Alone(in io.Reader, out io.Writer) error {
	const mostThreads = 8
	runtime.LockOSThread()
	var o order
	if err := json.NewDecoder(in).Decode(&o); err != nil {
		return fmt.Errorf("only bench starts this command: %w", err)
	}
	lib, err := mpi.Load([]string{o.Library})
	if err != nil {
		return err
	}
	level, most := mpi.Single, 1
	if o.Level == bench.Multiple {
		level, most = mpi.Multiple, min(mostThreads, len(o.CPUs))
	}
	world, err := control.Init(lib, level)
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(most + 1)
	var rows []bench.Row
	for threads := 1; threads <= most && err == nil; threads *= 2 {
		row := bench.Row{Size: bench.SmallSize, Case: o.Level, Threads: threads}
		err = o.toSelf(world, &row)
		rows = append(rows, row)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(out, rowsMark)
	return cmp.Or(json.NewEncoder(out).Encode(rows), world.Finalize())
}

// toSelf has the row's threads send messages to their own process, all at once and each on a CPU of its own.
func (o order) toSelf(world *mpi.World, row *bench.Row) (err error) {
	const messages, batch, usualBatch = 8, 100, 400 * time.Microsecond
	batches := max(1, int(o.Time/passes/usualBatch)/row.Threads)
	var arrived atomic.Int64
	samples, errs := make([][passes][]traffic.Time, row.Threads), make([]error, row.Threads)
	var done sync.WaitGroup
	callers := make([]*caller, row.Threads)
	for i := range callers {
		if callers[i], err = newCaller(world, bench.SmallSize, func(err error) { errs[i] = err }); err != nil {
			return err
		}
	}
	work := func(i int) {
		var cpu unix.CPUSet
		cpu.Set(o.CPUs[i])
		_ = unix.SchedSetaffinity(0, &cpu) // A cgroup may refuse, and then it stays where it is.
		c := callers[i]
		t := trial{per: messages, once: c.write(func() {
			c.stamp()
			for slot := range messages {
				c.message(irecv, 0, i, bench.SmallSize, slot)
				c.message(isend, 0, i, bench.SmallSize, messages+slot)
			}
			c.waitFirst(2 * messages)
			c.stamp()
		})}
		for n := range passes * batches {
			// A thread that ran ahead would have the locks to itself.
			for arrived.Add(1); arrived.Load() < int64((n+1)*row.Threads); {
				host.Yield()
			}
			samples[i][n/batches] = append(samples[i][n/batches], t.samples(c.repeat(&t, 1, batch))...)
		}
	}
	for i := 1; i < row.Threads; i++ {
		done.Go(func() {
			runtime.LockOSThread()
			work(i)
		})
	}
	work(0)
	done.Wait()
	var all [passes][]traffic.Time
	for _, own := range samples {
		for pass := range all {
			all[pass] = append(all[pass], own[pass]...)
		}
	}
	row.SetTimes(all[:]...)
	return cmp.Or(errs...)
}
