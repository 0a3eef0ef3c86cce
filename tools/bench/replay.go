package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

func speed() {
	table("Unpaced replay", fmt.Sprintf("Open MPI, two ranks, Isend only, all under the witness; first post to last completion, medians of %d launches. "+
		"Warm is the first pass after the warm-up, but for the bare loop the median of its seven.", *rounds),
		"Step", "Ancestor", "Warm", "Faster by", "Cold", "Faster by", "Bare, warm", "Testsome, warm", "Against bare", "4th warm pass", "Against bare")
	for _, s := range twoRankSteps {
		log := fresh(".dat")
		execute(self(append([]string{"export", "--format", "mpiuse", "-o", log}, s.args()...)...)...)
		ours := func(warmup int, poll string) func() float64 {
			return func() float64 {
				dir := fresh("")
				defer remove(dir)
				ns, _ := witnessed(log, warmup+1, self("replay", log, "-o", dir, "--quiet", "--pace", "asap", "--sync-limit", "0",
					"--poll", poll, "--warmup", strconv.Itoa(warmup)))
				return ns
			}
		}
		m := medians(*rounds, func() float64 {
			ns, _ := witnessed(log, 1, []string{*ancestor})
			return ns
		}, ours(1, "test"), ours(0, "test"), func() float64 {
			_, output := witnessed(log, 1, []string{*bare})
			return 1e6 * number(output, `median_ms (\S+)`)
		}, ours(1, "testsome"), ours(4, "testsome"))
		row(s.String(), duration(m[0]), duration(m[1]), ratio(m[0], m[1]), duration(m[2]), ratio(m[0], m[2]),
			duration(m[3]), duration(m[4]), ratio(m[4], m[3]), duration(m[5]), ratio(m[5], m[3]))
	}
}

func number(text, pattern string) float64 {
	return must(strconv.ParseFloat(regexp.MustCompile(pattern + `|\z`).FindStringSubmatch(text)[1], 64))
}

// witnessed times the last of a program's passes from outside.
func witnessed(log string, passes int, program []string) (ns float64, output string) {
	dir := must(os.MkdirTemp(*work, "witness"))
	defer remove(dir)
	output = twoRanks(append([]string{"env", "MPIUSE_LOG=" + log, "WITNESS_DIR=" + dir, "LD_PRELOAD=" + *witness}, program...)...).output
	first, last := math.Inf(1), 0.0
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.tsv"))) {
		head, rest, _ := strings.Cut(strings.TrimSpace(string(must(os.ReadFile(file)))), "\n")
		posts := strings.Split(rest, "\n")
		last = max(last, number(head, `last_done (\d+)`))
		first = min(first, number(posts[len(posts)-len(posts)/passes], `(\d+)\t\d+$`))
	}
	return last - first, output
}

func lateness() {
	table("Lateness of posts", fmt.Sprintf("Open MPI, `--pace log`; medians of %d launches. A post is on time if it goes out before the rank's next is due.", min(*rounds, 3)),
		"Log", "Median", "99th percentile", "On time")
	measure := func(name string, log []string) {
		var p50, p99, onTime []float64
		for range min(*rounds, 3) {
			_, pass := replay(log)
			late, share := latenessOf(pass)
			p50, p99, onTime = append(p50, quantile(late, 0.5)), append(p99, quantile(late, 0.99)), append(onTime, share)
		}
		row(name, duration(quantile(p50, 0.5)), duration(quantile(p99, 0.5)), fmt.Sprintf("%.2f%%", 100*quantile(onTime, 0.5)))
	}
	measure("10,000 posts a rank, 25 µs apart", []string{synth("halo", "--messages", "5000", "--size", "1KiB", "--gap", "25us")})
	for _, s := range []step{{"sedov-2", 16}, {"gravity-2", 6}, {"gravity-2", 14}} {
		measure(s.String(), s.args())
	}
}

func latenessOf(p *traffic.Pass) (late []float64, onTime float64) {
	type post struct {
		rank        int32
		due, posted traffic.Time
	}
	var posts []post
	for i, m := range p.Messages {
		posts = append(posts, post{m.Src, p.Details[i].Send.Due, m.Send.Posted}, post{m.Dst, p.Details[i].Recv.Due, m.Recv.Posted})
	}
	slices.SortFunc(posts, func(a, b post) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.due, b.due)) })
	for i, p := range posts {
		late = append(late, float64(p.posted-p.due))
		if i+1 == len(posts) || posts[i+1].rank != p.rank || p.posted < posts[i+1].due {
			onTime++
		}
	}
	return late, onTime / float64(len(posts))
}

func latency() {
	table("Transit of a lone message", fmt.Sprintf("Open MPI, Isend, one message in flight at a time; the median of %d launches of 9 passes. "+
		"`osu_latency` reuses one cached buffer on small pages, as a log of one message does. In longer logs each message has its own buffer on huge pages, "+
		"cached or not as their sum allows.", *rounds),
		"Size", "Messages", "osu_latency", "mpistalls", "Difference")
	for _, c := range []struct{ size, messages string }{{"8", "1"}, {"8", "40"}, {"1048576", "1"}, {"1048576", "8"}, {"1048576", "40"}} {
		log := synth("incast", "--size", c.size, "--messages", c.messages, "--gap", "200us")
		m := medians(*rounds, func() float64 {
			return 1e3 * number(twoRanks(*osu, "-i", "200", "-x", "20").output, `(?m)^`+c.size+` +(\S+)`)
		}, func() float64 {
			report, _ := replay([]string{log}, "--sync-limit", "0", "--repeat", "9")
			return float64(report.Transit.P50)
		})
		row(c.size+" B", c.messages, duration(m[0]), duration(m[1]), fmt.Sprintf("%+.2f µs (%+.0f%%)", (m[1]-m[0])/1e3, 100*(m[1]/m[0]-1)))
	}
}

func floods() {
	table("Floods", "Two ranks, 256-byte Isends, one cold pass at the log's pace. The larger two have `--window 16384`, without which they pass a limit of either library. The last column is the share of the span that the busier rank spent inside MPI calls.",
		"Traffic", "MPI", "Span", "First finding", "Inside MPI")
	for _, c := range []struct{ name, pattern, messages, gap, window string }{
		{"70,000 sends before any receive", "flood", "70000", "100ns", "0"},
		{"300,000 receives, then a send every 4 µs", "in-order", "300000", "4us", "16384"},
		{"300,000 receives and sends at once", "in-order", "300000", "100ns", "16384"},
	} {
		log := synth(c.pattern, "--messages", c.messages, "--size", "256", "--gap", c.gap)
		for _, mpi := range []string{"openmpi", "mpich"} {
			report, pass := replay([]string{log}, "--launcher", mpi, "--sync-limit", "0", "--warmup", "0", "--window", c.window)
			cause := "none"
			if len(report.Findings) > 0 {
				cause = string(report.Findings[0].Cause)
			}
			row(c.name, mpi, duration(float64(report.Span)), cause, fmt.Sprintf("%.0f%%", 100*float64(pass.Counters["peak-mpi-ns"])/float64(report.Span)))
		}
	}
}

func models() {
	steps := []step{{"sedov-2", 16}, {"gravity-2", 6}, {"gravity-2", 14}}
	columns := []string{"Flags"}
	for _, s := range steps {
		columns = append(columns, s.String())
	}
	table("Models", fmt.Sprintf("Open MPI, `--pace asap`; the span, as the median of %d launches of 5 passes.", min(*rounds, 3)), append(columns, "Mostly receives")...)
	logs := [][]string{steps[0].args(), steps[1].args(), steps[2].args(), {synth("incast", "--messages", "5000", "--size", "8KiB")}}
	for _, flags := range []string{"--model pollers", "--model pollers --poll testsome", "--model pollers --threads own", "--model single",
		"--model pool", "--model pool --balance idle", "--model pool --balance rate", "--model steal", "--model steal --compute 1ms"} {
		var spans []func() float64
		for _, log := range logs {
			spans = append(spans, func() float64 {
				report, _ := replay(log, append(strings.Fields(flags), "--pace", "asap", "--repeat", "5")...)
				return float64(report.Span)
			})
		}
		cells := []string{"`" + flags + "`"}
		for _, span := range medians(min(*rounds, 3), spans...) {
			cells = append(cells, duration(span))
		}
		row(cells...)
	}
}
