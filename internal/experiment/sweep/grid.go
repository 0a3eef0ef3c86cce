package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// The built-in grids. Those of the two MPIs have their library's Family as name.
const (
	openMPI = traffic.OpenMPI
	mpich   = traffic.MPICH
	ucx     = string(traffic.UCX)
	ofi     = string(traffic.OFI)
	intel   = "intel"
	mvapich = "mvapich"
	swift   = "swift"
	// Auto stands for the grids of the library and the transport in use.
	Auto = "auto"
)

// Grids lists the names that a sweep accepts.
var Grids = []string{Auto, openMPI, mpich, intel, mvapich, ucx, ofi, swift}

// SyncLimit is the flag of replay that stands for SWIFT's mpi_message_limit.
const SyncLimit = "sync-limit"

// A tuning is a change that is tried alone.
type tuning struct {
	grid      string
	when      func(traffic.Setup) bool // it has any effect; nil for always
	variables string                   // that work only together, as NAME=VALUE NAME=VALUE
	helps     []finding.Cause          // nil if it may help with any
}

var (
	moving   = []finding.Cause{finding.NoProgress, finding.PollDelay, finding.LateReceiver}
	queueing = []finding.Cause{finding.Backlog, finding.SlowCall, finding.MatchQueue, finding.Unexplained}
)

// In a name, SM stands for the prefix of Open MPI's shared memory. In a value, FITS stands for
// an eager limit above the large messages, and SEGMENT for room for many of those.
var tunings = []tuning{
	{openMPI, both(localTCP, version(`v[1-4]\.`)), "OMPI_MCA_btl=self,vader,tcp", nil},
	{openMPI, both(localTCP, version(`v[5-9]\.`)), "OMPI_MCA_btl=self,sm,tcp", nil},
	{openMPI, sharedMemory, "SM_eager_limit=32768", nil},
	{openMPI, sharedMemory, "SM_fbox_size=65536", queueing},
	{openMPI, sharedMemory, "SM_eager_limit=FITS SM_max_send_size=FITS SM_segment_size=SEGMENT", moving},
	{openMPI, both(sharedMemory, version(`v[1-4]\.`)), "SM_single_copy_mechanism=none", queueing},
	{openMPI, both(sharedMemory, version(`v[1-4]\.`)), "SM_single_copy_mechanism=cma", moving},
	{openMPI, both(sharedMemory, version(`v[5-9]\.`)), "OMPI_MCA_smsc=^cma,knem,xpmem", queueing},
	{openMPI, both(sharedMemory, version(`v[5-9]\.`)), "OMPI_MCA_smsc=cma", moving},
	{openMPI, both(ob1, manyHosts), "OMPI_MCA_btl_tcp_eager_limit=131072", nil},
	// Without the last two, Open MPI takes UCX only on Mellanox's hardware, and aborts elsewhere.
	{openMPI, ob1, "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any", nil},
	{openMPI, func(s traffic.Setup) bool { return !ob1(s) }, "OMPI_MCA_pml=ob1", nil},
	{openMPI, nil, "OMPI_MCA_mpi_yield_when_idle=1", []finding.Cause{finding.Starved}},
	{mpich, nil, "MPIR_CVAR_ASYNC_PROGRESS=1", moving},
	{mpich, nil, "MPIR_CVAR_NOLOCAL=1", nil},
	{mpich, sets("MPIR_CVAR_NOLOCAL"), "MPIR_CVAR_NOLOCAL=0", nil},
	{mpich, nil, "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS=256", queueing},
	{intel, nil, "I_MPI_ASYNC_PROGRESS=1", moving},
	{intel, nil, "I_MPI_FABRICS=ofi", nil},
	{intel, nil, "I_MPI_SHM_CELL_FWD_NUM=64", queueing},
	{mvapich, version(`MVAPICH2`), "MV2_SMP_EAGERSIZE=131072", nil},
	{mvapich, both(version(`MVAPICH2`), manyHosts), "MV2_IBA_EAGER_THRESHOLD=131072 MV2_VBUF_TOTAL_SIZE=131072", nil},
	{mvapich, version(`MVAPICH2`), "MPICH_ASYNC_PROGRESS=1 MV2_ENABLE_AFFINITY=0", moving}, // It grants no threads with affinity on.
	{mvapich, version(`MVAPICH `), "MVP_ASYNC_PROGRESS=1", moving},
	{mvapich, version(`MVAPICH `), "MVP_CH4_CMA_ENABLE=0", queueing},
	{ucx, sets("UCX_TLS"), "UCX_TLS=all", nil},
	{ucx, nil, "UCX_RNDV_THRESH=4096", queueing},
	{ucx, nil, "UCX_RNDV_THRESH=262144", nil},
	{ucx, nil, "UCX_RNDV_SCHEME=get_zcopy", moving},
	{ucx, nil, "UCX_MM_FIFO_SIZE=1024", queueing},
	{ofi, nil, "FI_OFI_RXM_RX_SIZE=4096 FI_OFI_RXM_TX_SIZE=4096", queueing}, // from SWIFT's hints for Intel MPI
	{ofi, nil, "FI_OFI_RXM_BUFFER_SIZE=131072", nil},
}

// ob1 holds for an unknown transport too, since it is what Open MPI falls back on.
func ob1(s traffic.Setup) bool { return s.MPI.Transport == traffic.OB1 || s.MPI.Transport == "" }

func localTCP(s traffic.Setup) bool { return s.TCPWithinHost() }

func sharedMemory(s traffic.Setup) bool { return ob1(s) && !localTCP(s) }

func sets(variable string) func(traffic.Setup) bool {
	return func(s traffic.Setup) bool { return s.Environment[variable] != "" }
}

func manyHosts(s traffic.Setup) bool {
	return slices.ContainsFunc(s.Processes, func(p traffic.Process) bool { return p.Host != s.Processes[0].Host })
}

func version(pattern string) func(traffic.Setup) bool {
	matches := regexp.MustCompile(pattern).MatchString
	return func(s traffic.Setup) bool { return matches(s.MPI.Version) }
}

func both(a, b func(traffic.Setup) bool) func(traffic.Setup) bool {
	return func(s traffic.Setup) bool { return a(s) && b(s) }
}

var isIntel, isMVAPICH = version(`Intel`), version(`MVAPICH`)

// inUse names the grids of a set-up's library and transport.
func inUse(s traffic.Setup) []string {
	switch {
	case isIntel(s):
		return []string{intel, string(s.MPI.Transport)}
	case isMVAPICH(s):
		return []string{mvapich, string(s.MPI.Transport)}
	}
	return []string{s.MPI.Family, string(s.MPI.Transport)}
}

const (
	// An eager limit counts a header too. Past mostEager, the copies cost more than they cure.
	eagerHeader, leastEager, mostEager = 4 << 10, 32 << 10, 16 << 20
	eagerInFlight                      = 32
)

// Grid returns the changes of a built-in grid that have an effect on a set-up.
// Auto also leaves out those that cannot help with the hinted causes.
func Grid(name string, s traffic.Setup, hints Hints) (changes []Settings) {
	if name == swift || name == Auto && hints.Causes == nil {
		changes = []Settings{{{Flag, SyncLimit, "0"}}, {{Flag, SyncLimit, "4096"}}, {{Flag, SyncLimit, "65536"}}}
	}
	shared := "OMPI_MCA_btl_sm_"
	if s.MPI.HasVader() {
		shared = "OMPI_MCA_btl_vader_"
	}
	fits := hints.Largest + eagerHeader
	fill := strings.NewReplacer(" SM_", " "+shared, "FITS", fmt.Sprint(fits), "SEGMENT", fmt.Sprint(fits*eagerInFlight)).Replace
	for _, t := range tunings {
		hinted := hints.Causes == nil || t.helps == nil || slices.ContainsFunc(t.helps, func(c finding.Cause) bool { return slices.Contains(hints.Causes, c) })
		if t.grid != name && (name != Auto || !hinted) || !slices.Contains(inUse(s), t.grid) || t.when != nil && !t.when(s) ||
			strings.Contains(t.variables, "FITS") && (fits <= leastEager || fits > mostEager) {
			continue
		}
		var change Settings
		for assignment := range strings.FieldsSeq(fill(" " + t.variables)) {
			name, value, _ := strings.Cut(assignment, "=")
			change = append(change, Setting{Env, name, value})
		}
		changes = append(changes, change)
	}
	return changes
}

// maxSetups keeps a slip of the hand from starting days of runs.
const maxSetups = 500

// expand lists the set-ups of one library, itself first: every combination of the
// axes, alone and with each change of the grids. plain is the library's set-up
// with nothing changed, and a setting that is in effect there is no change.
func (p *Plan) expand(library Settings, plain traffic.Setup) ([]Settings, error) {
	var axes [][]Settings
	for _, axis := range p.Axes {
		axes = append(axes, slices.Collect(slices.Chunk(Settings(axis), 1)))
	}
	varied := func(s Setting) bool {
		return slices.ContainsFunc(p.Axes, func(a Axis) bool { return a[0].Kind == s.Kind && a[0].Name == s.Name })
	}
	var tuned []Settings
	for _, name := range p.Grids {
		for _, change := range Grid(name, plain, p.Hints) {
			if !slices.ContainsFunc(change, varied) && !slices.ContainsFunc(tuned, change.within) {
				tuned = append(tuned, change)
			}
		}
	}
	differs := func(s Setting) bool {
		return (s.Kind != Flag || plain.Flags[s.Name] != s.Value) && (s.Kind != Env || plain.Environment[s.Name] != s.Value)
	}
	setups := []Settings{library}
	for _, axis := range append(axes, tuned) {
		before := setups
		for _, change := range axis {
			if !slices.ContainsFunc(change, differs) {
				continue
			}
			for _, settings := range before {
				setups = append(setups, slices.Concat(settings, change))
			}
			if len(setups) > maxSetups {
				return nil, fmt.Errorf("the axes make more than %d set-ups; sweep fewer values at a time", maxSetups)
			}
		}
	}
	return setups, nil
}
