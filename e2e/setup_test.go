package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestResultNamesTheTransportThatRan(t *testing.T) {
	cases := map[mpitest.MPI]map[string]string{
		mpitest.OpenMPI: {
			"A=1": "ob1, shared memory",
			"OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo":                                          "ob1, TCP",
			"OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=posix,cma,self": "ucx, shared memory",
		},
		mpitest.MPICH: {"A=1": "ucx, shared memory", "UCX_TLS=tcp,self UCX_NET_DEVICES=lo MPIR_CVAR_NOLOCAL=1": "ucx, TCP"},
	}
	log := exchange(5, 1000, 8).save(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for env, want := range cases[m] {
			dir := freshDir(t)
			o := job{mpi: m, ranks: 2, env: strings.Fields(env)}.start(t, dir, log).Wait()
			if run, err := result.ReadManifest(dir); err != nil || o.Exit != 0 || run.Setup.Carrier() != want {
				t.Errorf("under %s, want %s; got %+v, %v, %s", env, want, run, err, o)
			}
		}
	})
}

// The kernel write-protects a mapped page when it writes it back, and the next store then waits for the file system.
func TestRanksMapNoFileOfTheResult(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	dir := freshDir(t)
	p := job{mpi: mpitest.OpenMPI, ranks: 3}.start(t, dir, slowLog(t, time.Minute), "--warmup", "0")
	eventually(t, "the pass that stands still was saved", func() bool {
		f, err := tracefile.Open(filepath.Join(dir, tracefile.Name(1)))
		return err == nil && len(f.Summaries) == 1
	})
	for _, pid := range survivors(dir) {
		if maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)); err != nil || strings.Contains(string(maps), dir) {
			t.Errorf("process %d maps a file of the result; %v", pid, err)
		}
	}
	if err := p.Cancel(); err != nil {
		t.Fatal(err)
	}
	p.Wait()
}

func TestMVAPICH2IsPreloaded(t *testing.T) {
	mpitest.Need(t, mpitest.MPICH.Launcher)
	dir := freshDir(t)
	o := job{mpi: mpitest.MPICH, ranks: 2, env: []string{"FAKE_VERSION=MVAPICH2 Version: 2.3.7"}}.start(t, dir, exchange(5, 1000, 8).save(t)).Wait()
	run, err := result.ReadManifest(dir)
	if err != nil || o.Exit != 0 || run.Setup.MPI.Family != traffic.MPICH || !strings.Contains(run.Setup.Environment["LD_PRELOAD"], "libmpich.so") {
		t.Errorf("got %+v, %v, %s", run, err, o)
	}
}
