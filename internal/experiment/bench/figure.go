package bench

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/words"
)

// A Figure is one number of a result, named TEST.KEY or TEST.ROW.KEY. A ROW is a size, a depth
// or a case. Without one, a test by size means its Headline, and another its worst row.
type Figure struct {
	Test, Row, Key string
}

var figureName = regexp.MustCompile(`^([a-z-]+)(?:\.([a-z0-9]+))?\.(p50|p99|p999|max|mean|bytes_per_second|messages_per_second|share)$`)

// keys are those of a row's JSON.
var keys = map[string]struct {
	kind   gate.Kind
	of     func(Row) int64
	enough int      // samples
	tests  []string // nil for all that have times
}{
	"p50":                 {gate.Duration, func(r Row) int64 { return int64(r.P50) }, 1, nil},
	"p99":                 {gate.Duration, func(r Row) int64 { return int64(r.P99) }, EnoughForP99, nil},
	"p999":                {gate.Duration, func(r Row) int64 { return int64(r.P999) }, EnoughForP999, nil},
	"max":                 {gate.Duration, func(r Row) int64 { return int64(r.Max) }, 1, nil},
	"mean":                {gate.Duration, func(r Row) int64 { return int64(r.Mean) }, 1, nil},
	"bytes_per_second":    {gate.Size, func(r Row) int64 { return r.BytesPerSecond }, 1, []string{Bandwidth, MessageRate, PairBandwidth}},
	"messages_per_second": {gate.Size, func(r Row) int64 { return r.MessagesPerSecond }, 1, []string{Bandwidth, MessageRate, PairBandwidth}},
	"share":               {gate.Percentage, func(r Row) int64 { return int64(r.Share * 1e6) }, 1, []string{Noise}},
}

// ParseFigure reports whether a result could have a figure of that name.
func ParseFigure(name string) (Figure, bool) {
	parts := figureName.FindStringSubmatch(strings.Replace(strings.ToLower(name), ".p99.9", ".p999", 1))
	if parts == nil {
		return Figure{}, false
	}
	f, family := Figure{parts[1], parts[2], parts[3]}, strings.TrimSuffix(parts[1], Local)
	_, notSize := humanize.ParseBytes(f.Row)
	return f, slices.Contains(Names, family) && family != EagerLimit && family != Progress &&
		(keys[f.Key].tests == nil || slices.Contains(keys[f.Key].tests, family)) &&
		(notSize == nil || slices.Contains([]string{"", Single, Multiple, First, Later, Idle, Own, Others}, f.Row))
}

// Kind says how the figure is written.
func (f Figure) Kind() gate.Kind { return keys[f.Key].kind }

// Of takes the figure from its row.
func (f Figure) Of(row Row) int64 { return keys[f.Key].of(row) }

// Find returns the figure's row, or says why the result has none.
func (f Figure) Find(r *Result) (Row, error) {
	t := r.Test(f.Test)
	if t == nil {
		return Row{}, notRun(f.Test)
	}
	rows := t.Rows
	if number, err := humanize.ParseBytes(f.Row); f.Row != "" {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
			if t.Name == MatchQueue || t.Name == Unexpected {
				return err != nil || row.Depth != int(number)
			}
			return row.Case != f.Row && (err != nil || row.Size != int64(number))
		})
	} else if t.BySize() {
		rows = []Row{t.Headline()}
	}
	if len(rows) == 0 {
		return Row{}, fmt.Errorf("%s has no row %s; sizes are written such as 8 or 64KiB", f.Test, f.Row)
	}
	if few := slices.MinFunc(rows, func(a, b Row) int { return a.Samples - b.Samples }); few.Samples < keys[f.Key].enough {
		return Row{}, fmt.Errorf("%s needs %d samples, and %s has %d; run bench with a longer --time", f.Key, keys[f.Key].enough, f.Test, few.Samples)
	}
	order := func(a, b Row) int { return cmp.Compare(f.Of(a), f.Of(b)) }
	if f.Kind() == gate.Size {
		return slices.MinFunc(rows, order), nil
	}
	return slices.MaxFunc(rows, order), nil
}

func notRun(test string) error { return fmt.Errorf("the test %s did not run", test) }

// The names of a limit that are neither a Figure nor a Kind.
const (
	Hang        = "hang"
	AnyOutliers = "outliers"
)

// Vocabulary is what --fail-if may name.
var Vocabulary = gate.Vocabulary{
	Help: fmt.Sprintf("TEST.FIGURE or TEST.ROW.FIGURE (latency.p99, bandwidth.1MiB.bytes_per_second, noise.share), %s, %s, %s or a finding %v",
		EagerLimit, Hang, AnyOutliers, Kinds),
	Kind: func(name string) (gate.Kind, bool) {
		if f, ok := ParseFigure(name); ok {
			return f.Kind(), true
		} else if strings.TrimSuffix(name, Local) == EagerLimit {
			return gate.Size, true
		}
		return gate.Presence, name == Hang || name == AnyOutliers || slices.Contains(Kinds, Kind(name))
	},
}

// shownBy lists, for a kind of finding, the tests of which one must have run.
var shownBy = map[Kind][]string{SlowHost: Groups["pairs"], SlowLink: Groups["pairs"], NoProgress: {Progress}, Rendezvous: {EagerLimit},
	Noisy: {Noise}, LongTail: {Latency}, Congested: {Congestion}, LongSearch: {MatchQueue, Unexpected}, SlowStart: {FirstMessage}, Locking: {Threads}}

// Blind says why the result could not have had a finding of a kind, or is nil.
func (r *Result) Blind(kind Kind) error {
	tests := shownBy[kind]
	switch {
	case r.Failure != nil:
		return errors.New("the benchmark did not finish")
	case (kind == SlowHost || kind == SlowLink) && len(r.Hosts()) < LeastHosts:
		return fmt.Errorf("it takes %d hosts for one to stand out", LeastHosts)
	case kind == LocalTCP && r.Setup.Wire.Local == "":
		return errors.New("no host had two ranks")
	case tests != nil && !slices.ContainsFunc(tests, func(name string) bool { return r.Test(name) != nil }):
		return notRun(tests[0])
	case r.Crowded() && (kind == Noisy || kind == LongTail || kind == Congested):
		return errors.New("some ranks shared a core")
	}
	return nil
}

// MainFigures names the few times that stand for the result: each test's medians at the usual sizes, and the tail of latency.
func (r *Result) MainFigures() (names []string) {
	for _, t := range r.Tests {
		switch family := t.Family(); {
		case len(t.Rows) == 0 || slices.Contains([]string{EagerLimit, Progress, FirstMessage, Noise}, family): // too few samples, or no median to speak of
		case family == Threads:
			names = append(names, t.Name+"."+Single+".p50", t.Name+"."+Multiple+".p50")
		case !t.BySize() || t.Name == Collectives[0]:
			names = append(names, t.Name+".p50")
		default:
			for _, row := range t.Rows {
				if r.Setup.Flags["sizes"] != "" || row.Size == SmallSize || row.Size == 64<<10 || (family == Latency || family == Bandwidth) && slices.Contains(UsualSizes, row.Size) {
					names = append(names, fmt.Sprintf("%s.%s.p50", t.Name, strings.NewReplacer(" ", "", ",", "").Replace(words.Bytes(row.Size))))
				}
			}
			if family == Latency {
				names = append(names, t.Name+".p99")
			}
		}
	}
	return names
}

// UsualSizes are the rows of a short table.
var UsualSizes = []int64{SmallSize, 256, 4 << 10, 64 << 10, 1 << 20}
