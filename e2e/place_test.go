package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/place"
)

func TestPlaceWritesWhatMpirunAccepts(t *testing.T) {
	mpitest.Need(t, mpitest.OpenMPI.Launcher)
	rankfile, hostfile := filepath.Join(t.TempDir(), "ranks"), filepath.Join(t.TempDir(), "hosts")
	if o := mpitest.Run(t, "place", mpitest.Testdata("sedov-4"), "--hosts", "localhost", "--rankfile", rankfile, "--hostfile", hostfile); o.Exit != 0 {
		t.Fatal(o)
	}
	o := mpitest.Start(t, mpitest.OpenMPI.Launcher, "-np", "4", "--rankfile", rankfile, "printenv", "OMPI_COMM_WORLD_RANK").Wait()
	if ranks := slices.Sorted(strings.FieldsSeq(o.Stdout)); o.Exit != 0 || !slices.Equal(ranks, []string{"0", "1", "2", "3"}) {
		t.Error(o)
	}
	if hosts, _ := os.ReadFile(hostfile); string(hosts) != strings.Repeat("localhost\n", 4) {
		t.Errorf("the host list is %q", hosts)
	}
}

func TestPlaceEvensOutARealStep(t *testing.T) {
	args := []string{"place", mpitest.Testdata("gravity-32"), "--step", "6", "--nodes", "4", "--max-per-node", "8", "--json"}
	o := mpitest.Run(t, args...)
	var p place.Plan
	if err := json.Unmarshal([]byte(o.Stdout), &p); err != nil {
		t.Fatal(err, o)
	}
	// Balancing without regard to partners sends about 90% of the bytes between nodes.
	if p.Ranks != 32 || p.Before.Imbalance < 1.9 || p.After.Imbalance > 1.005 || p.After.MaxRanks != 8 || p.After.Between > p.Bytes*2/3 {
		t.Errorf("%+v", p)
	}

	mine := filepath.Join(t.TempDir(), "mine")
	if err := os.WriteFile(mine, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	o = mpitest.Run(t, append(args, "--rankfile", mine)...)
	if left, _ := os.ReadFile(mine); o.Exit != 2 || string(left) != "mine" {
		t.Errorf("the file holds %q after %v", left, o)
	}
}
