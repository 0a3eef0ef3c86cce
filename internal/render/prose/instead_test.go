package prose

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestWhatMattersInsteadOfASetting(t *testing.T) {
	for _, c := range []struct {
		program string
		mpi     traffic.Time
		want    string
	}{{"/bin/swift_mpi", 40, "max_top_level_cells"}, {"lmp", 40, "fewer, larger"}, {"/bin/swift_mpi", 1, "computed for 99%"}} {
		s := &traffic.Step{Program: &traffic.Program{Sites: []traffic.Site{{Object: c.program}}}}
		r := &analysis.Report{Span: 100, Budget: analysis.Budget{MPI: c.mpi, Compute: 100 - c.mpi}, Evidence: analysis.Evidence{Program: true}}
		if got := Instead(s, r); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
