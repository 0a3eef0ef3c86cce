package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }

// To check other installations too, list their mpicc in MPISTALLS_MPICC, as in PATH.
func TestABI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		if family := checkHeader(t, m.CC); string(family) != m.Name {
			t.Errorf("%s passes for %s", m.CC, family)
		}
	})
	for _, cc := range filepath.SplitList(os.Getenv("MPISTALLS_MPICC")) {
		t.Run(cc, func(t *testing.T) { t.Log(checkHeader(t, cc)) })
	}
}

func checkHeader(t *testing.T, cc string) Family {
	got, family := readHeader(t, cc), MPICH
	if got[abis[OpenMPI].marker] == "1" {
		family = OpenMPI
	} else if got[abis[MPICH].marker] != "1" {
		family = Standard
	}
	a := abis[family]
	want := map[string]any{
		"MPI_COMM_WORLD": a.world.text(), "MPI_ERRORS_RETURN": a.errorsReturn.text(),
		"sizeof(MPI_Comm)": a.handleSize, "sizeof(MPI_Datatype)": a.handleSize, "sizeof(MPI_Request)": a.handleSize, "sizeof(MPI_Errhandler)": a.handleSize,
		"sizeof(MPI_Aint)": 8, "sizeof(MPI_Count)": 8, "sizeof(MPI_T_pvar_session)": 8, "sizeof(MPI_T_pvar_handle)": 8,
		"sizeof(MPI_Status)": a.statusSize, "offsetof(MPI_Status, MPI_SOURCE)": a.statusSource, "offsetof(MPI_Status, MPI_ERROR)": a.statusError,
		"MPI_SUCCESS": 0, "MPI_TAG_UB": a.tagUB, "MPI_ANY_SOURCE": a.anySource, "MPI_UNDEFINED": a.undefined,
		"MPI_ERR_IN_STATUS": a.errInStatus, "MPI_ERR_PENDING": a.errPending, "MPI_THREAD_FUNNELED": a.threadLevels[Funneled], "MPI_THREAD_MULTIPLE": a.threadLevels[Multiple],
	}
	for i, name := range [constants]string{bytesType: "BYTE", doubleType: "DOUBLE", sum: "SUM", or: "BOR",
		requestNull: "REQUEST_NULL", nullInfo: "INFO_NULL", statusIgnore: "STATUS_IGNORE", anyTag: "ANY_TAG"} {
		want["MPI_"+name] = a.constants[i].text()
	}
	want["MPI_STATUSES_IGNORE"] = want["MPI_STATUS_IGNORE"]
	if family == OpenMPI {
		want["MPI_T_PVAR_CLASS_SIZE"] = 2
	}
	for name, value := range want {
		if got[name] != fmt.Sprint(value) {
			t.Errorf("%s is %q, and the binding assumes %v", name, got[name], value)
		}
	}
	for _, name := range []string{"MPI_MAX_LIBRARY_VERSION_STRING", "MPI_MAX_ERROR_STRING"} {
		if n, err := strconv.Atoi(got[name]); err != nil || n > maxText {
			t.Errorf("%s is %q, and the binding has room for %d", name, got[name], maxText)
		}
	}
	return family
}

func (p predefined) text() string {
	if p.symbol != "" {
		return p.symbol
	}
	return fmt.Sprint(p.number)
}

func readHeader(t *testing.T, cc string) map[string]string {
	program, a := filepath.Join(t.TempDir(), "abi"), abis[OpenMPI]
	succeed(t, cc, "-o", program, filepath.Join("testdata", "abi.c"), "-ldl")
	values := map[string]string{}
	command := []string{program, a.marker, abis[MPICH].marker, a.world.symbol, a.errorsReturn.symbol}
	for _, c := range a.constants {
		if c.symbol != "" {
			command = append(command, c.symbol)
		}
	}
	for line := range strings.Lines(succeed(t, command...)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = value
	}
	return values
}

func succeed(t *testing.T, line ...string) string {
	t.Helper()
	o := mpitest.Start(t, line...).Wait()
	if o.Exit != 0 {
		t.Fatalf("%q: %s", line, o)
	}
	return o.Stdout
}
