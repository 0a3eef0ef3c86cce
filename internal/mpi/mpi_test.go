//go:build linux && cgo

package mpi

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/transport"
)

const rankVariable = "MPISTALLS_TEST_RANK"

func isRank() bool { return os.Getenv(rankVariable) != "" }

// inRank runs the calling test again as the one rank of a job, and the body
// there, since a process can start MPI only once.
func inRank(t *testing.T, m mpitest.MPI, env []string, body func(Library)) {
	if isRank() {
		runtime.LockOSThread()
		lib, err := Load([]string{map[string]string{"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}[m.Name]})
		must(t, err)
		body(lib)
		return
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	only := "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	rank := slices.Concat([]string{"env", rankVariable + "=1", "UCX_TLS=self,sm", "OMPI_MCA_btl=self"}, env, []string{self, only, "-test.v"})
	if out := succeed(t, m.Launch(1, rank...)...); !strings.Contains(out, "--- PASS: "+t.Name()) {
		t.Fatalf("the rank did not run the test:\n%s", out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, lib Library) (*World, Comm) {
	w, err := lib.Init(Multiple)
	must(t, err)
	t.Cleanup(func() { must(t, w.Finalize()) })
	c, err := w.Dup()
	must(t, err)
	return w, c
}

// toSelf prepares n messages. Request 2i receives into room what 2i+1 sends.
func toSelf(t *testing.T, w *World, c Comm, n int, size, room int64) *Traffic {
	var requests []transport.Request
	for tag := range int32(n) {
		requests = append(requests, transport.Request{Size: room, Tag: tag}, transport.Request{Size: size, Tag: tag, Op: transport.Isend + transport.Op(tag%2)})
	}
	each := int(max(size, room))
	memory, err := unix.Mmap(-1, 0, 2*n*each, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	traffic, err := w.NewTraffic(requests, []Comm{c}, func(id transport.ID) []byte { return memory[int(id)*each:] })
	must(t, err)
	return traffic
}

func post(t *testing.T, traffic *Traffic, ids ...transport.ID) {
	for _, id := range ids {
		_, err := traffic.Post(id)
		must(t, err)
	}
}

var nowhere *int

// UCX, under MPICH, puts its own handler of SIGSEGV in the place of Go's.
func TestNilDereferencePanics(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dereference := func(when string) {
			defer func() {
				if _, ok := recover().(runtime.Error); !ok {
					t.Errorf("no panic after %s", when)
				}
			}()
			*nowhere = 1
		}
		inRank(t, m, nil, func(lib Library) {
			dereference("Load")
			start(t, lib)
			dereference("Init")
		})
	})
}

func TestCallsDoNotAllocate(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		inRank(t, m, nil, func(lib Library) {
			const runs = 100
			w, c := start(t, lib)
			traffic, next := toSelf(t, w, c, 2*(runs+1), 88, 100), transport.ID(0)
			allocations := testing.AllocsPerRun(runs, func() {
				post(t, traffic, next, next+2)
				if _, length, _ := traffic.Test(next); length != transport.Pending {
					t.Fatal("a receive completed before its send")
				}
				post(t, traffic, next+1, next+3)
				for i, want := range [4]int64{88, 0, 88, 0} {
					if length, err := await(traffic, next+transport.ID(i), i >= 2); err != nil || length != want {
						t.Fatalf("request %d has length %d, %v", int(next)+i, length, err)
					}
				}
				next += 4
			})
			if allocations != 0 {
				t.Errorf("%v allocations for two messages", allocations)
			}
		})
	})
}

func await(traffic *Traffic, id transport.ID, batched bool) (length int64, err error) {
	lengths := [1]int64{transport.Pending}
	for lengths[0] == transport.Pending && err == nil {
		if batched {
			_, err = traffic.Testsome([]transport.ID{id}, lengths[:])
		} else {
			_, lengths[0], err = traffic.Test(id)
		}
	}
	return lengths[0], err
}

func TestErrorNamesItsRequest(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		inRank(t, m, nil, func(lib Library) {
			w, c := start(t, lib)
			traffic := toSelf(t, w, c, 4, 100, 10)
			post(t, traffic, 0, 2, 3, 6, 7)
			_, single := await(traffic, 2, false)
			var batched error
			for lengths := []int64{0, transport.Pending}; batched == nil && lengths[1] == transport.Pending; {
				_, batched = traffic.Testsome([]transport.ID{0, 6}, lengths)
			}
			for id, err := range map[int32]error{2: single, 6: batched} {
				if e, ok := errors.AsType[*Error](err); !ok || e.Request != id || !strings.Contains(e.Text, "truncated") {
					t.Errorf("receive %d is too short, and the error is %#v", id, err)
				}
			}
			post(t, traffic, 1)
		})
	})
}

func TestQueueLengths(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		inRank(t, m, []string{"OMPI_MCA_pml=ob1"}, func(lib Library) {
			w, c := start(t, lib)
			queues := w.WatchQueues([]Comm{c})
			if (queues != nil) != (m == mpitest.OpenMPI) {
				t.Fatalf("%s gives the queues %v", lib.Version, queues)
			} else if queues == nil {
				return
			}
			traffic := toSelf(t, w, c, 5, 8, 8)
			post(t, traffic, 0, 2, 4, 7, 9)
			if posted, unexpected := queues.Longest(); posted != 3 || unexpected != 2 {
				t.Errorf("%d posted and %d unexpected, want 3 and 2", posted, unexpected)
			}
			if n := testing.AllocsPerRun(10, func() { queues.Longest() }); n != 0 {
				t.Errorf("%v allocations for a sample", n)
			}
			post(t, traffic, 1, 3, 5, 6, 8)
		})
	})
}

func TestNoQueueLengthsUnderAnotherPML(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	inRank(t, mpitest.OpenMPI, []string{"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any"}, func(lib Library) {
		if w, c := start(t, lib); selectedPML("ob1") || w.WatchQueues([]Comm{c}) != nil {
			t.Error("ob1's queues are read under UCX")
		}
	})
}

// While a slow post is inside MPI, another goroutine takes Go's one processor and
// keeps it. The post cannot return to Go until then, and its times must not show that.
func TestTimesComeFromInsideC(t *testing.T) {
	const slow, tries = 40 * time.Millisecond, 20
	m := mpitest.OpenMPI
	mpitest.Need(t, m.Launcher, m.CC)
	var env []string
	if !isRank() {
		env = []string{"GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", "LD_PRELOAD=" + m.Faults(t), "FAULT=every-post:0:0:40000"}
	}
	inRank(t, m, env, func(lib Library) {
		w, c := start(t, lib)
		traffic := toSelf(t, w, c, tries, 8, 8)
		for try := range transport.ID(tries) {
			hog := make(chan transport.Call)
			go func() {
				taken, nap := Now(), unix.NsecToTimespec(int64(4*slow))
				_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0)
				hog <- transport.Call{Enter: taken, Return: taken + int64(4*slow)}
			}()
			before := Now()
			call, err := traffic.Post(2 * try)
			back, held := Now(), <-hog
			if err != nil || call.Enter < before || call.Return-call.Enter < int64(slow) || call.Return > back {
				t.Fatalf("a slow post from %d to %d gave %+v, %v", before, back, call, err)
			}
			if post(t, traffic, 2*try+1); held.Enter+int64(slow)/10 < call.Return && call.Return < held.Return && held.Return <= back {
				return
			}
		}
		t.Error("every post was timed until Go had its processor back")
	})
}
