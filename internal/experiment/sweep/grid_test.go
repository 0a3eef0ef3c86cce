package sweep

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestAutoTriesWhatIsInUse(t *testing.T) {
	stuck := Hints{Causes: []finding.Cause{finding.NoProgress}, Largest: 100_000}
	for _, c := range []struct {
		family, version string
		transport       traffic.Transport
		hints           Hints
		has, lacks      string
	}{
		{openMPI, "Open MPI v4.1.4", traffic.OB1, Hints{}, "btl_vader_fbox pml_ucx_tls=any pml_ucx_devices=any sync-limit", "UCX_ FI_ FITS max_send"},
		{openMPI, "Open MPI v4.1.4", traffic.UCX, Hints{}, "UCX_RNDV_THRESH pml=ob1", "btl_ pml=ucx"},
		{openMPI, "Open MPI v5.0.8", traffic.OB1, Hints{}, "btl_sm_eager_limit smsc", "vader"},
		{openMPI, "Open MPI v4.1.4", traffic.OB1, stuck, "mechanism=cma max_send_size=104096", "mechanism=none fbox sync-limit yield"},
		{mpich, "MPICH 4.0.2", traffic.UCX, Hints{}, "MPIR_CVAR_ASYNC_PROGRESS UCX_", "FI_ OMPI"},
		{mpich, "Intel(R) MPI Library 2021.16 for Linux* OS", traffic.OFI, Hints{}, "I_MPI_ASYNC_PROGRESS FI_OFI_RXM_RX_SIZE", "MPIR_CVAR UCX_"},
		{mpich, "MVAPICH2 2.3.7", "", Hints{}, "MV2_SMP_EAGERSIZE MV2_ENABLE_AFFINITY=0", "MVP_ UCX_"},
		{mpich, "MVAPICH 4.1", traffic.OFI, Hints{}, "MVP_ASYNC_PROGRESS FI_", "MV2_"},
	} {
		got := fmt.Sprint(Grid(Auto, traffic.Setup{MPI: traffic.Library{Family: c.family, Version: c.version, Transport: c.transport}}, c.hints))
		for _, word := range strings.Fields(c.has + " " + c.lacks) {
			if strings.Contains(got, word) != strings.Contains(c.has, word) {
				t.Errorf("%s over %s: %s is wrongly there or missing in %s", c.version, c.transport, word, got)
			}
		}
	}
}

func TestAutoLeavesASlowTransport(t *testing.T) {
	s := traffic.Setup{MPI: traffic.Library{Family: openMPI, Version: "Open MPI v4.1.4"}, Wire: traffic.Wire{Local: "TCP"}}
	for other, want := range map[string]bool{"a": true, "b": false} {
		s.Processes = []traffic.Process{{Host: "a"}, {Host: other}}
		got := fmt.Sprint(Grid(Auto, s, Hints{}))
		if strings.Contains(got, "btl=self,vader,tcp") != want || strings.Contains(got, "btl_vader_") == want {
			t.Errorf("on hosts a and %s: %s", other, got)
		}
	}
	s = traffic.Setup{MPI: traffic.Library{Family: mpich, Transport: traffic.UCX}, Environment: map[string]string{"UCX_TLS": "tcp", "MPIR_CVAR_NOLOCAL": "1"}}
	if got := fmt.Sprint(Grid(Auto, s, Hints{})); !strings.Contains(got, "UCX_TLS=all") || !strings.Contains(got, "NOLOCAL=0") {
		t.Error(got)
	}
}
