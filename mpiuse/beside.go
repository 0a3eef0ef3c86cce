package mpiuse

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The files beside the logs are a convenience: what cannot be read from them
// stays unknown.

var (
	// outputName matches the names that people and batch systems give captured output.
	outputName = regexp.MustCompile(`(?i)(out|\.(log|txt|o\d*|err)$|^log|^slurm)`)
	notOutput  = regexp.MustCompile(`(?i)(^mpiuse|^timesteps|\.(dat|hdf5|h5|png|csv|yml)$)`)
	rateLine   = regexp.MustCompile(`CPU frequency used for tick conversion: (\d+) Hz`)
	ranksLine  = regexp.MustCompile(`(?:MPI is up and running with|^# Number of MPI ranks:) (\d+)`)
)

// outputHead is how far into a file the tick rate is sought, unless the user named it.
const outputHead = 256 << 10

// lines yields the lines in the first limit bytes of a file.
func lines(path string, limit int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		f, err := os.Open(path)
		if err != nil {
			return
		}
		defer f.Close() //nolint:errcheck // it is only read
		_ = decode(f, func(r io.Reader) error {
			in := bufio.NewScanner(io.LimitReader(r, limit))
			for in.Scan() {
				if !yield(in.Text()) {
					break
				}
			}
			return nil
		})
	}
}

// output returns the tick rate and rank count in SWIFT's captured output, or zeros.
func output(path string, limit int64) (rate float64, ranks int) {
	for line := range lines(path, limit) {
		if !strings.Contains(line, "main: ") {
			continue
		}
		if m := ranksLine.FindStringSubmatch(line); m != nil {
			ranks = rankCount(m[1])
		}
		if m := rateLine.FindStringSubmatch(line); m != nil {
			rate, _ = ParseTickRate(m[1])
			return rate, ranks
		}
	}
	return 0, 0
}

func rankCount(s string) int {
	if n, err := strconv.Atoi(s); err == nil && n <= MaxRanks {
		return n
	}
	return 0
}

// readOutput fills what is still unknown from the output that the user named.
func (r *Run) readOutput(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("cannot read SWIFT's output: %w", err)
	}
	rate, ranks := output(path, MaxText)
	if rate == 0 {
		return fmt.Errorf("%s has no line \"main: CPU frequency used for tick conversion\"; name SWIFT's captured output, or give the tick rate", path)
	}
	r.TickRate, r.Ranks = cmp.Or(r.TickRate, rate), cmp.Or(r.Ranks, ranks)
	return nil
}

// lookBeside fills what is still unknown from the folders of the logs.
func (l *Logs) lookBeside(paths []string) {
	r := &l.Run
	var outputs []string
	timesteps := map[string]map[int]Timestep{} // by folder
	for _, path := range filesBeside(paths) {
		switch name := filepath.Base(path); {
		case strings.HasPrefix(name, "timesteps") && strings.HasSuffix(name, ".txt"):
			r.Timesteps = timesteps[filepath.Dir(path)]
			r.readTimesteps(path)
			timesteps[filepath.Dir(path)] = r.Timesteps
		case name == "used_parameters.yml":
			r.readParameters(path)
		case name == "rank_hostname.log":
			r.readHosts(path)
		case outputName.MatchString(name) && !notOutput.MatchString(name):
			outputs = append(outputs, path)
		}
	}
	l.joinTimesteps(timesteps)
	if r.TickRate != 0 && r.Ranks != 0 {
		return
	}
	known := r.TickRate != 0
	var from string
	for _, path := range outputs {
		rate, ranks := output(path, outputHead)
		switch {
		case rate == 0:
		case known:
			r.Ranks = cmp.Or(r.Ranks, ranks)
		case from == "":
			from, r.TickRate, r.Ranks = path, rate, cmp.Or(r.Ranks, ranks)
		case !sameRate(rate, r.TickRate):
			l.note("The tick rate is unknown, because %s gives %.0f Hz and %s gives %.0f Hz; choose with --swift-output or --tick-rate.", from, r.TickRate, path, rate)
			r.TickRate = 0
			return
		}
	}
}

// joinTimesteps leaves out a step on which folders disagree, lest it get another run's times.
func (l *Logs) joinTimesteps(folders map[string]map[int]Timestep) {
	if len(folders) < 2 {
		return
	}
	all, disputed := map[int]Timestep{}, map[int]bool{}
	for _, steps := range folders {
		for step, t := range steps {
			if other, seen := all[step]; seen && other != t {
				disputed[step] = true
			}
			all[step] = t
		}
	}
	maps.DeleteFunc(all, func(step int, _ Timestep) bool { return disputed[step] })
	if l.Run.Timesteps = all; len(disputed) > 0 {
		l.note("The folders' timesteps files disagree, so they hold different runs; give one run at a time.")
	}
}

func filesBeside(paths []string) (files []string) {
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == "-" || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		if !info.IsDir() {
			path = filepath.Dir(path)
		}
		if seen[path] {
			continue
		}
		seen[path] = true
		entries, _ := os.ReadDir(path)
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), "mpiuse") {
				continue
			}
			// Opening a pipe would block.
			name := filepath.Join(path, e.Name())
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, name)
			}
		}
	}
	return files
}

// readTimesteps counts columns from the end, since those before differ between versions.
func (r *Run) readTimesteps(path string) {
	hasDead := false
	for line := range lines(path, MaxText) {
		if strings.HasPrefix(line, "#") {
			if m := ranksLine.FindStringSubmatch(line); m != nil {
				r.Ranks = cmp.Or(r.Ranks, rankCount(m[1]))
			}
			hasDead = hasDead || strings.Contains(line, "Dead time")
			continue
		}
		f := strings.Fields(line)
		if len(f) < 10 {
			continue
		}
		t := Timestep{Wall: milliseconds(f[len(f)-2]), Dead: -1}
		if hasDead {
			t = Timestep{Wall: milliseconds(f[len(f)-3]), Dead: milliseconds(f[len(f)-1])}
		}
		if step, err := strconv.Atoi(f[0]); err == nil && t.Wall >= 0 {
			if r.Timesteps == nil {
				r.Timesteps = map[int]Timestep{}
			}
			r.Timesteps[step] = t
		}
	}
}

// milliseconds returns -1 unless s has a decimal point, which a cut line's columns lack.
func milliseconds(s string) time.Duration {
	d, err := time.ParseDuration(s + "ms")
	if err != nil || !strings.Contains(s, ".") {
		return -1
	}
	return d
}

func (r *Run) readParameters(path string) {
	for line := range lines(path, outputHead) {
		var kib uint32
		if _, err := fmt.Sscanf(line, " mpi_message_limit: %d", &kib); err == nil {
			r.MessageLimit = int64(kib) << 10
		}
	}
}

func (r *Run) readHosts(path string) {
	for line := range lines(path, MaxText) {
		var step, rank int
		var host string
		if _, err := fmt.Sscan(line, &step, &rank, &host); err != nil {
			continue
		}
		if rank == 0 {
			r.placements = append(r.placements, placement{step: step})
		}
		if n := len(r.placements) - 1; n >= 0 && rank == len(r.placements[n].hosts) {
			r.placements[n].hosts = append(r.placements[n].hosts, host)
		}
	}
}
