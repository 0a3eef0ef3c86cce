package mpiuse

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

var (
	rateLine  = lazy.Regexp(`(?i)CPU\W+frequency\W+used\W+for\W+tick\W+conversion\W+(\d+)\W+Hz`)
	ranksLine = lazy.Regexp(`(?i)(?:MPI is up and running with|Number\W+of\W+MPI\W+ranks)\W+(\d+)`)
)

// outputHead is how far into a file the first tick rate is sought, unless the user named it.
const outputHead = 256 << 10

func ranksIn(line []byte) int {
	if m := ranksLine().FindSubmatch(line); m != nil {
		if n, err := strconv.Atoi(string(m[1])); err == nil && n <= MaxRanks {
			return n
		}
	}
	return 0
}

// readOutputs fills what is still unknown from SWIFT's captured output. It reads
// each to its end, since a restart on other nodes may have appended another rate.
func (r *Run) readOutputs(paths []string, head int64) error {
	var first float64
	var from string
	for _, path := range paths {
		ranks, read := 0, int64(0)
		for line := range lines(path, MaxText) {
			if read += int64(len(line)) + 1; read > head && from != path {
				break
			}
			if !bytes.Contains(line, []byte("main:")) {
				continue
			}
			ranks = cmp.Or(ranksIn(line), ranks)
			m := rateLine().FindSubmatch(line)
			if m == nil {
				continue
			}
			rate, err := ParseTickRate(string(m[1]))
			if r.Ranks = cmp.Or(r.Ranks, ranks); err != nil {
				continue
			} else if r.TickRate != 0 {
				return nil
			} else if first = cmp.Or(first, rate); !sameRate(first, rate) && from == path {
				return fmt.Errorf("%s gives both %.0f Hz and %.0f Hz; choose with --tick-rate", path, first, rate)
			} else if !sameRate(first, rate) {
				return fmt.Errorf("%s gives %.0f Hz and %s gives %.0f Hz; choose with --tick-rate", from, first, path, rate)
			}
			from = path
		}
	}
	r.TickRate = cmp.Or(r.TickRate, first)
	return nil
}

// readOutput reads the output that the user named.
func (r *Run) readOutput(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("cannot read SWIFT's output: %w", err)
	}
	if err := r.readOutputs([]string{path}, MaxText); err != nil || r.TickRate != 0 {
		return err
	}
	return fmt.Errorf("%s has no line \"main: CPU frequency used for tick conversion\"; name SWIFT's captured output, or give the tick rate", path)
}
