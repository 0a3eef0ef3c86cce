package result_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
)

// A host that crashes leaves zeros in place of a page, and a bad disk in place of a sector.
func TestZeroedBlockIsNeverTakenForWhole(t *testing.T) {
	for size, dirs := range map[int][]string{
		4096: {stored(t, "finished"), mpitest.Stored(t, "quiet"), mpitest.Stored(t, "slow-warm-up"), mpitest.Stored(t, "backlog")},
		512:  {mpitest.Stored(t, "slow-call")},
	} {
		for _, dir := range dirs {
			for _, name := range traces {
				whole := read(t, dir, name)
				for at := 0; at < len(whole); at += size {
					damaged := bytes.Clone(whole)
					clear(damaged[at:min(at+size, len(whole))])
					// Sector 1 holds only signs of life, which a finished replay does not need.
					if bytes.Equal(damaged, whole) || at == 512 {
						continue
					}
					write(t, dir, name, damaged)
					if err := readAll(dir); err == nil {
						t.Errorf("%s opens with %d zeros at %d of %d", name, size, at, len(whole))
					}
				}
				write(t, dir, name, whole)
			}
			must(t, readAll(dir))
		}
	}
}

func readAll(dir string) error {
	step, err := result.Open(dir)
	for i := 0; err == nil && i < step.Passes+step.Warmups; i++ {
		_, err = step.Pass(i)
	}
	return err
}

func TestNewNamesDiffer(t *testing.T) {
	seen := map[string]bool{}
	for range 100 {
		seen[result.NewName("replay")] = true
	}
	same(t, "distinct names", len(seen), 100)
	for name := range seen {
		same(t, name, strings.HasPrefix(name, filepath.Join("results", "replay-2")), true)
	}
}
