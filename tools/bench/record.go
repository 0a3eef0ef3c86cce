package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

//go:embed testdata/*.c
var sources embed.FS

func compile(name string, flags ...string) string {
	source, out := fresh(".c"), fresh("")
	must(0, os.WriteFile(source, must(sources.ReadFile("testdata/"+name)), 0o600))
	execute(append([]string{"mpicc.openmpi", "-O2", "-o", out, source}, flags...)...)
	return out
}

func folderSize(dir string) (size float64) {
	must(0, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			size += float64(must(entry.Info()).Size())
		}
		return err
	}))
	return size
}

// recording compares record and analyze with EZTrace and OTF2's own reader.
func recording() {
	const trips, calls = 1_000_000, 4 * 1_000_000
	program := compile("pingpong.c")
	latency := func(wrapper ...string) float64 {
		return number(twoRanks(append(wrapper, program, strconv.Itoa(trips))...).output, `latency ([\d.]+)`)
	}
	ours, theirs := fresh(""), fresh("")
	defer remove(ours)
	defer remove(theirs)
	m := medians(*rounds,
		func() float64 { return latency() },
		func() float64 { remove(ours); return latency(self("record", "-o", ours, "--")...) },
		func() float64 {
			remove(theirs)
			must(0, os.Mkdir(theirs, 0o700))
			return latency(*eztrace, "-o", theirs, "-t", "openmpi")
		},
		func() float64 { return folderSize(ours) / calls },
		func() float64 { return folderSize(theirs) / calls },
		func() float64 { return execute(self("analyze", ours)...).ns },
		func() float64 {
			return execute("otf2-print", "--silent", must(filepath.Glob(filepath.Join(theirs, "*", "*.otf2")))[0]).ns
		},
	)
	table("Recording, beside EZTrace", fmt.Sprintf("An 8-byte ping-pong of %d calls on Open MPI. Unrecorded, its latency is %.0f ns. Medians of %d runs.", calls, m[0], *rounds),
		"", "mpistalls", "EZTrace", "Ratio")
	row("Added latency", fmt.Sprintf("%.0f ns", m[1]-m[0]), fmt.Sprintf("%.0f ns", m[2]-m[0]), ratio(m[1]-m[0], m[2]-m[0]))
	row("Stored for a call", fmt.Sprintf("%.1f B", m[3]), fmt.Sprintf("%.1f B", m[4]), ratio(m[3], m[4]))
	row("`analyze`, and `otf2-print --silent`", duration(m[5]), duration(m[6]), ratio(m[5], m[6]))
}
