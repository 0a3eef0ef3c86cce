package tracefile

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mpistalls/mpistalls/transport"
)

const victimVariable = "TRACEFILE_VICTIM"

func TestMain(m *testing.M) {
	if served, _ := ServeGuard(); served {
		return
	}
	m.Run()
}

func TestTheGuardSavesAKilledProcess(t *testing.T) {
	if path := os.Getenv(victimVariable); path != "" {
		w, err := create(path, "launch", 3, make([]Entry, 5), func(*os.File) bool { return false })
		must(t, err)
		_, err = w.Guard()
		must(t, err)
		p, err := w.NextPass(false)
		must(t, err)
		p.Start, p.Records[4].Done = 100, 200
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	}
	path := filepath.Join(t.TempDir(), Name(3))
	victim := exec.Command("/proc/self/exe", "-test.run", t.Name())
	victim.Env = append(os.Environ(), victimVariable+"="+path)
	output, _ := victim.CombinedOutput() // The guard holds the output open until it has saved.
	f, err := Open(path)
	if err != nil || len(f.Summaries) != 1 || f.Control.Interim != 0 {
		t.Fatalf("the pass was not saved as that of a dead process: %v; %s", err, output)
	}
	var done int64
	_, err = f.Pass(0, func(_ int, records []transport.Record) { done = records[len(records)-1].Done })
	if must(t, err); done != 200 {
		t.Errorf("the last request was done at %d", done)
	}
}
