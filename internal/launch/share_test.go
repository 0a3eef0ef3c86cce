package launch

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsKeepNoSecretAndNoLauncherKey(t *testing.T) {
	want := map[string]string{
		"OMPI_MCA_btl": "self,vader", "OMPI_MCA_btl_vader_eager_limit": "16384", "MPIR_CVAR_ASYNC_PROGRESS": "1",
		"UCX_RNDV_THRESH": "intra:8k,inter=64k", "FI_OFI_RXM_RX_SIZE": "4096", "I_MPI_FABRICS": "shm:ofi", "MV2_USE_CUDA": "",
		"PSM2_FLOW_CREDITS": "64", "UCX_IB_PKEY": "0x7fff", "MPIR_CVAR_CH4_OFI_MR_BYPASS": "1", "LD_PRELOAD": "/lib/tool.so",
	}
	environ := strings.Fields(`HOME=/home/a AWS_SECRET_ACCESS_KEY=x SLURM_JWT=x PMIX_SERVER_URI2=x MY_UCX_TLS=x LD_SDK_KEY=x
		OMPI_COMM_WORLD_RANK=0 OMPI_MCA_orte_precondition_transports=x OMPI_MCA_opa_precondition_transports=x
		OMPI_MCA_orte_hnp_uri=x OMPI_MCA_ess_base_jobid=1 OMPI_MCA_initial_wdir=/home/a OMPI_MCA_PREFIXES=mca
		OMPI_MCA_mca_base_env_list=A=x MPIR_CVAR_CH3_INTERFACE_HOSTNAME=a I_MPI_HYDRA_BOOTSTRAP=ssh I_MPI_AUTH_METHOD=x I_MPI_LICENSE=x
		PSM2_UUID=x FI_PSM3_UUID=x FI_CXI_AUTH_KEY=x UCX_TOKEN=x UCX_PASSWORD=x MPICH_PASS=x UCX_LOG_FILE=https://a:b@example.org`)
	for name, value := range want {
		environ = append(environ, name+"="+value)
	}
	if diff := cmp.Diff(want, Settings(environ)); diff != "" {
		t.Error(diff)
	}
}

func launcherArgs(line string) (args []string) {
	for i, word := range strings.Fields(line) {
		if i%2 == 0 {
			args = append(args, "--launcher-arg="+word)
		} else {
			args = append(args, "--launcher-arg", word)
		}
	}
	return args
}

func TestOnlyKnownValuesAreShared(t *testing.T) {
	for _, line := range []string{
		"-x T=hunter2", "-xT=hunter2", "-x T=a,hunter2", "-genv T hunter2", "-genv T -hunter2", "-genv T=hunter2", "-env T hunter2",
		"--export=ALL,T=hunter2", "--export ALL,UCX_TLS=tcp,T=hunter2", "--export=T=a,hunter2", "--mca mca_base_env_list T=hunter2",
		"--unheard-of hunter2", "--unheard-of=hunter2", "-phunter2", "--bind-to none hunter2",
	} {
		if got := strings.Join(Shareable(launcherArgs(line)), " "); strings.Contains(got, "hunter2") || !strings.Contains(got, "HIDDEN") {
			t.Errorf("%s gave %s", line, got)
		}
	}
	known := append(launcherArgs("--bind-to core --map-by=slot:PE=3 --oversubscribe -x HOME -x UCX_TLS=sm,self --mca btl self,tcp "+
		"-genv UCX_IB_PKEY 0x7fff --export=ALL,PSM2_FLOW_CREDITS=64"), "--env", "LD_PRELOAD=/a.so", "--step=3")
	if diff := cmp.Diff(known, Shareable(known)); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesThatTheCommandSetsCanBeToldApart(t *testing.T) {
	command := Shareable(append(launcherArgs("-genv B hunter2 -x C"), "--env", "A=hunter2"))
	got := Settings([]string{"A=hunter2", "B=hunter2", "C=other", "D=1"}, command...)
	if len(got) != 3 || got["A"] != got["B"] || got["A"] == got["C"] || strings.Contains(got["A"], "hunter2") {
		t.Errorf("%q gave %v", command, got)
	}
}
