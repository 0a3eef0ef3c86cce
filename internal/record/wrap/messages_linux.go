package wrap

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/record"
)

func (k *keeper) complain(err error) {
	if err != nil {
		k.say("stopped", "the recording stops, and the program goes on: %v", err)
	}
}

func (k *keeper) complainOf(p *process) {
	if p.facts.Problem != "" {
		k.complain(errors.New(p.facts.Problem))
	}
	if p.Dropped != nil {
		k.say("limit", "a rank has reached --max-size; its oldest calls now give way, and its totals stay whole")
	}
}

func (k *keeper) giveUp(what, why string) {
	record.SaveProblem(k.Dir, k.place.Rank, k.Manifest.Job, why)
	k.say("unrecorded", "%s: %s", what, why)
}

// say prints a message, unless a rank of the job has spoken on its topic.
func (k *keeper) say(topic, format string, args ...any) {
	if k.said[topic] {
		return
	}
	k.said[topic] = true
	first, err := record.Once(k.Dir, topic)
	if err != nil {
		first = k.place.Local == 0
	}
	if first && k.company.first(topic) {
		fmt.Fprintf(k.stderr, "mpistalls: %s\n", fmt.Sprintf(format, args...))
	}
}

// whyNothing explains a program that left no calls.
func (k *keeper) whyNothing(e exit) string {
	entries, _ := os.ReadDir(k.spool.Dir)
	for _, entry := range entries {
		w := record.Writer{Spool: filepath.Join(k.spool.Dir, entry.Name())}
		if facts, _, _ := w.ReadProcess(); facts != nil && facts.Problem != "" {
			return facts.Problem
		} else if entry.IsDir() {
			return "the program ended inside MPI_Init"
		}
	}
	name := filepath.Base(k.Program)
	if file, err := elf.Open(k.Program); err == nil {
		defer file.Close() //nolint:errcheck // it is only read
		table, _ := file.Symbols()
		info, _ := os.Stat(k.Program)
		switch {
		case !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
			return name + " is linked statically, so no probe can be loaded into it; link it dynamically"
		case slices.ContainsFunc(table, definesInit):
			return name + " has MPI linked into it, where the probe cannot reach; link it with MPI's shared library"
		case info != nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0:
			return name + " changes its user or group, so the loader ignores LD_PRELOAD"
		}
	}
	if e.status == nil || *e.status != 0 {
		return name + " ended before it called MPI_Init"
	}
	return fmt.Sprintf("%s never called MPI_Init of a shared MPI library; if it starts the MPI program, it must pass on LD_PRELOAD", name)
}

func definesInit(s elf.Symbol) bool {
	return s.Section != elf.SHN_UNDEF && strings.HasPrefix(s.Name, "PMPI_Init")
}
