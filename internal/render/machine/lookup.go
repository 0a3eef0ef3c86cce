package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Lookup is the [gate.Lookup] of the result.
func (r *Report) Lookup(name string) (value int64, detail string, err error) {
	f, isFigure := bench.ParseFigure(name)
	kinds := []bench.Kind{bench.Kind(name)}
	switch _, known := bench.Vocabulary.Kind(name); {
	case !known:
		return 0, "", errors.New("a result of bench has only " + bench.Vocabulary.Help)
	case isFigure:
		return r.figure(f)
	case name == bench.Hang && r.Failure != nil && r.Failure.Hung > 0:
		return 1, Failure(*r.Failure), nil
	case strings.HasPrefix(name, bench.EagerLimit) && r.Test(name) == nil:
		return 0, "", fmt.Errorf("the test %s did not run", name)
	case strings.HasPrefix(name, bench.EagerLimit):
		limit := bench.Limit(r.Test(name).Rows)
		return limit, "sends of up to " + words.Bytes(limit) + " were eager", nil
	case name == bench.AnyOutliers:
		kinds = []bench.Kind{bench.SlowHost, bench.SlowLink}
	}
	var found []string
	named := map[string]bool{} // A host may stand out in both tests.
	for _, f := range r.Findings {
		if slices.Contains(kinds, f.Kind) {
			found, named[fmt.Sprint(f.Hosts, f.Case)] = append(found, f.Evidence), true
		}
	}
	if found == nil {
		return 0, "no " + name, r.Blind(kinds[0])
	}
	return int64(len(named)), strings.Join(found, " "), nil
}

func (r *Report) figure(f bench.Figure) (int64, string, error) {
	row, err := f.Find(r.Result)
	if err != nil {
		return 0, "", err
	}
	value, of := f.Of(row), words.Bytes(row.Size)
	shown := duration(traffic.Time(value))
	switch {
	case f.Kind() == gate.Percentage:
		shown = percent(row.Share)
	case f.Kind() == gate.Size:
		shown = si(value, "")
	}
	switch {
	case row.Hosts != nil:
		of = strings.Join(row.Hosts, " to ")
	case row.Case != "":
		of = row.Case
	case row.Size == 0:
		of = "no data"
	case row.Depth > 0:
		of = fmt.Sprint("depth ", row.Depth)
	}
	return value, fmt.Sprintf("%s of %s (%s) is %s", f.Key, f.Test, of, strings.TrimSpace(shown)), nil
}
