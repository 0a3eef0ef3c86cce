package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/words"
)

var (
	osuOpenMPI = flag.String("osu-openmpi", "", "a `folder` with osu_latency, osu_bw, osu_mbw_mr and osu_allreduce of OSU 7, built for Open MPI")
	osuMPICH   = flag.String("osu-mpich", "", "the same `folder` for MPICH")
)

// An osuTest is a test of bench and its peer, each of which gives a time per message or call.
type osuTest struct {
	name    string
	program []string
	sizes   []int64
	ns      func(printed float64, size int64) float64
}

func fromMicroseconds(us float64, _ int64) float64   { return 1e3 * us }
func fromMegabytes(rate float64, size int64) float64 { return 1e3 * float64(size) / rate }

var osuTests = []osuTest{
	{bench.Latency, []string{"osu_latency", "-i", "2000", "-m", "8:1048576"}, []int64{8, 256, 4 << 10, 16 << 10, 64 << 10, 1 << 20}, fromMicroseconds},
	{bench.Bandwidth, []string{"osu_bw", "-m", "65536:1048576"}, []int64{64 << 10, 256 << 10, 1 << 20}, fromMegabytes},
	{bench.MessageRate, []string{"osu_mbw_mr", "-i", "1000", "-m", "8:8"}, []int64{8}, fromMegabytes},
	{"allreduce", []string{"osu_allreduce", "-T", "mpi_float", "-m", "65536:1048576"}, []int64{64 << 10, 256 << 10, 1 << 20}, fromMicroseconds},
}

// besideOSU makes a section for one MPI.
func besideOSU(mpi string, folder *string) func() {
	return func() {
		table("bench beside OSU, on "+mpi, fmt.Sprintf("Two ranks, each bound to a core; the median of %d launches of each, in turn. "+
			"OSU prints a mean. Both reuse one send and one receive buffer. "+
			"OSU's allreduce sums floats here, and bench's sums doubles. Bandwidth and message rate are given as time per message.", *rounds),
			"Test", "Size", "OSU", "bench, p50", "Difference", "bench, mean", "Difference")
		launch := func(line ...string) string {
			return execute(append([]string{"mpirun." + mpi, "-np", "2", "--bind-to", "core"}, line...)...).output
		}
		for _, t := range osuTests {
			var sizes []string
			for _, size := range t.sizes {
				sizes = append(sizes, fmt.Sprint(size))
			}
			samples := make([][3][]float64, len(sizes))
			for range *rounds {
				printed, dir := launch(append([]string{filepath.Join(*folder, t.program[0])}, t.program[1:]...)...), fresh("")
				launch(self("bench", t.name, "--quiet", "--sizes", strings.Join(sizes, ","), "-o", dir)...)
				for i, own := range must(bench.Open(dir)).Test(t.name).Rows {
					samples[i][0] = append(samples[i][0], t.ns(number(printed, `(?m)^`+sizes[i]+` +(\S+)`), own.Size))
					samples[i][1] = append(samples[i][1], float64(own.P50))
					samples[i][2] = append(samples[i][2], float64(own.Mean))
				}
				remove(dir)
			}
			for i, size := range t.sizes {
				peer := quantile(samples[i][0], 0.5)
				cells := []string{t.name, words.Bytes(size), duration(peer)}
				for _, figure := range samples[i][1:] {
					own := quantile(figure, 0.5)
					cells = append(cells, duration(own), fmt.Sprintf("%+.0f ns (%+.0f%%)", own-peer, 100*(own/peer-1)))
				}
				row(cells...)
			}
		}
	}
}
