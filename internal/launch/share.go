package launch

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

// Results get attached to bug reports and CI runs. So every command line and
// environment is stored through this file, which keeps the values that are known
// to be settings of MPI, its launchers or the loader, and no others.

var (
	settingName = lazy.Regexp(`^((OMPI_MCA|PRTE_MCA|MPIR_CVAR|MPICH|UCX|UCC|FI|I_MPI|MV2|MVP|PSM[23]?|HCOLL)_\w+|` +
		`LD_(PRELOAD|LIBRARY_PATH)|OMP_(NUM_THREADS|PROC_BIND|PLACES|WAIT_POLICY))$`)
	// Launchers pass these to their ranks. They hold addresses, job keys and other variables.
	launcherOwn = lazy.Regexp(`^(OMPI_MCA_(PREFIXES|orte|ess|opa_precondition|pmix|initial_wdir|shmem_RUNTIME|num_procs|cpu_type|mca_base_env_list)|` +
		`MPIR_CVAR_CH3_INTERFACE_HOSTNAME|I_MPI_(HYDRA|INFO|PIN_INFO|PIN_MAP|ROOT))`)
	// Fabrics take credentials under the same prefixes, as in FI_CXI_AUTH_KEY. Only whole
	// words count, since UCX_IB_PKEY and PSM2_FLOW_CREDITS are settings.
	credentialName = lazy.Regexp(`(?i)_(key|token|secret|pass|password|auth|cookie|licen[cs]e|uuid)(_|$)`)
	// The values of these launcher options say where ranks run.
	placementOption = lazy.Regexp(`^--?(n|np|N|c|H|w|f|rf|ppn|npernode|ntasks(-per-node)?|nodes|cpus-per-(task|rank|proc)|` +
		`bind-to|map-by|rank-by|cpu-(bind|set|list)|distribution|hint|mpi|iface|hosts?|hostfile|machinefile|rankfile|nodelist|exclude)$`)
	notTuning    = lazy.Regexp(`(?i)^(LD|OMP|PRTE)_|_(plm|ras|rmaps|hwloc)(_|$)|oversubscribe|path|dir|file|lib|prefix|agent|exec|debugger|gdb|handle_errors`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	optionName   = lazy.Regexp(`^--?[A-Za-z][A-Za-z-]*$`)
)

func isSetting(name, value string) bool {
	return settingName().MatchString(name) && !launcherOwn().MatchString(name) && !credentialName().MatchString(name) &&
		!strings.Contains(value, "://") // a URL may hold a password
}

// Tunes reports whether a variable is a setting that only tunes MPI: it names no file or
// program, and does not place the ranks, which is the launcher's to do.
func Tunes(name, value string) bool {
	return isSetting(name, value) && !notTuning().MatchString(name) && !strings.Contains(value, "/")
}

// Fingerprint stands for a value that may be secret. Its 16 bits tell two values
// apart, and are too few to give a token back.
func Fingerprint(value string) string {
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("HIDDEN-%x", sum[:2])
}

// ShareableValue returns a variable's value if it is a setting, and else its Fingerprint.
func ShareableValue(name, value string) string {
	if isSetting(name, value) {
		return value
	}
	return Fingerprint(value)
}

// Settings picks the settings out of an environment. It adds the Fingerprint of
// each other variable that this program's command line, Shareable or not, sets.
func Settings(environ []string, command ...string) map[string]string {
	var s sharer
	s.command(command)
	settings := map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); isSetting(name, value) || slices.Contains(s.named, name) {
			settings[name] = ShareableValue(name, value)
		}
	}
	return settings
}

// Shareable returns this program's command line, or a part of it, with a
// Fingerprint for each unknown value of --env and --launcher-arg.
func Shareable(args []string) []string { return new(sharer).command(args) }

// A sharer reads a command line from left to right.
type sharer struct {
	named []string // the variables that it sets
	// next deals with the launcher's next argument, if an option is waiting for it.
	next func(string) string
}

func (s *sharer) command(args []string) []string {
	share := map[string]func(string) string{"--env": s.assignment, "--launcher-arg": s.launcherArg}
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case share[flag] == nil:
		case joined:
			args[i] = flag + "=" + share[flag](value)
		case i+1 < len(args):
			i++
			args[i] = share[flag](args[i])
		}
	}
	return args
}

func (s *sharer) launcherArg(arg string) string {
	if next := s.next; next != nil {
		s.next = nil
		return next(arg)
	}
	option, value, joined := strings.Cut(arg, "=")
	if !optionName().MatchString(option) {
		return Fingerprint(arg)
	}
	share := Fingerprint
	switch name := strings.TrimLeft(option, "-"); {
	case placementOption().MatchString(option):
		share = func(value string) string { return value }
	case name == "x" || name == "export":
		share = s.assignments
	case name == "env" || name == "genv":
		share = s.nameThenValue("")
	case name == "mca" || name == "gmca" || name == "omca" || name == "prtemca":
		share = s.nameThenValue("OMPI_MCA_")
	case !joined: // If it has a value, that is no option, and so is hidden.
		return arg
	}
	if joined {
		return option + "=" + share(value)
	}
	s.next = share
	return arg
}

// nameThenValue deals with NAME VALUE as two arguments, or with NAME=VALUE.
func (s *sharer) nameThenValue(prefix string) func(string) string {
	return func(name string) string {
		if !variableName().MatchString(name) {
			return s.assignment(name)
		}
		s.named = append(s.named, prefix+name)
		s.next = func(value string) string { return ShareableValue(prefix+name, value) }
		return name
	}
}

// assignments deals with a list such as ALL,A=1,B=2. A value may hold commas, so
// all that follows an unknown one is hidden with it.
func (s *sharer) assignments(list string) string {
	first, rest, more := strings.Cut(list, ",")
	if !more || s.assignment(first) != first {
		return s.assignment(list)
	}
	return first + "," + s.assignments(rest)
}

// assignment deals with NAME=VALUE, or a bare NAME.
func (s *sharer) assignment(text string) string {
	name, value, assigned := strings.Cut(text, "=")
	if !variableName().MatchString(name) {
		return Fingerprint(text)
	}
	if s.named = append(s.named, name); !assigned {
		return name
	}
	return name + "=" + ShareableValue(name, value)
}
