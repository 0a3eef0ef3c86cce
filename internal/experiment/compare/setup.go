package compare

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Difference is one way in which two set-ups differ. An unset value is "".
type Difference struct {
	What string `json:"what"`
	Base string `json:"base"`
	New  string `json:"new"`
}

// facts flattens a set-up into what could change a measurement.
func facts(s traffic.Setup) map[string]string {
	var hosts, bindings, threads []string
	for _, p := range s.Processes {
		hosts = append(hosts, p.Host)
		bindings = append(bindings, p.CPUs)
		threads = append(threads, strconv.Itoa(p.Threads))
	}
	f := map[string]string{
		"traffic":           strings.TrimSuffix(fmt.Sprintf("%s messages, %s (%.12s)", humanize.Comma(s.Messages), humanize.Bytes(uint64(s.Bytes)), s.Traffic), " ()"),
		"MPI":               s.MPI.Version,
		"MPI library":       s.MPI.Path,
		"transport":         s.Carrier(),
		"mpistalls":         s.Version,
		"processes":         strconv.Itoa(len(s.Processes)),
		"hosts":             distinct(hosts),
		"CPUs of a process": distinct(bindings),
		"threads":           distinct(threads),
	}
	for name, value := range s.Flags {
		f["--"+name] = value
	}
	for name, value := range s.Environment {
		f["$"+name] = value
	}
	return f
}

func distinct(values []string) string {
	slices.Sort(values)
	return strings.Join(slices.Compact(values), "; ")
}

// facts merges those of the side's launches, and names the ones that vary.
func (s Side) facts() (merged map[string]string, varied []string) {
	var all []map[string]string
	merged = map[string]string{}
	for _, l := range s.Launches {
		if all = append(all, facts(l.Setup)); l.Real {
			all[len(all)-1]["program"] = strings.Join(l.Setup.Command, " ")
			all[len(all)-1]["traffic"] += ", " + words.Count(l.Collectives, "collective")
		} else if l.Bench != nil {
			addBenchFacts(all[len(all)-1], l.Bench)
		}
		maps.Copy(merged, all[len(all)-1])
	}
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		var values []string
		for _, f := range all {
			values = append(values, f[name])
		}
		if merged[name] = distinct(values); merged[name] != all[0][name] && name != "traffic" { // which is a Flaw's to judge
			varied = append(varied, name)
		}
	}
	return merged, varied
}

// differences lists what differs between the set-ups of two sides, with the
// variables last.
func differences(base, next Side) []Difference {
	a, _ := base.facts()
	b, _ := next.facts()
	names := maps.Clone(a)
	maps.Copy(names, b)
	found, variables := []Difference{}, []Difference{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch d := (Difference{name, a[name], b[name]}); {
		case d.Base == d.New:
		case strings.HasPrefix(name, "$"):
			variables = append(variables, d)
		default:
			found = append(found, d)
		}
	}
	return append(found, variables...)
}
