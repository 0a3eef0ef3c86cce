package reduce

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// FakeLauncher and RunFake serve the tests that also need render, which imports this package.
type FakeLauncher func(ctx context.Context, small *traffic.Step, args []string) (*traffic.Step, error)

func RunFake(ctx context.Context, o Options, launch FakeLauncher, analyze func(*traffic.Step, analysis.Options) (*analysis.Report, error)) (*Result, error) {
	s := background(rand.New(rand.NewPCG(1, 5)), 200).step(&traffic.Step{Number: 3, Subtypes: strings.Split("abcdef", "")})
	s.Hosts = []string{"merlin2"}
	return (&reduction{Options: o, analyze: analyze, launcher: func(ctx context.Context, small *traffic.Step, _ string, args []string) (*traffic.Step, error) {
		return launch(ctx, small, args)
	}}).run(ctx, s)
}

// Radiative transfer repeats envelopes with other sizes, so a wrong order would show.
func TestAnyCutKeepsPairsWholeAndRanksDense(t *testing.T) {
	src, err := source.Open([]string{"../../../testdata/rt-4"}, source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	full, err := src.Schedule(2, source.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	pass, _ := full.Pass(0)
	all := newCandidate(pass.Messages)
	rapid.Check(t, func(t *rapid.T) {
		r, gone := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Int32Range(0, 4).Draw(t, "rank")
		cut := all.where(func(_ int, m *operation) bool { return m.Src != gone && m.Dst != gone && r.IntN(4) == 0 })
		var text bytes.Buffer
		step := cut.tightened(traffic.Time(rapid.IntRange(0, 10_000).Draw(t, "gap"))).step(full)
		pass, _ := step.Pass(0)
		if err := swiftout.Write(&text, step, pass); err != nil {
			t.Fatal(err)
		}
		small, err := source.Open([]string{"-"}, source.Options{Stdin: &text})
		if err != nil {
			t.Fatal(err)
		}
		s, err := small.Schedule(2, source.Selection{})
		if err != nil {
			t.Fatal(err)
		}
		if pass, _ := s.Pass(0); len(pass.Messages) != len(cut) || s.Ranks != len(cut.ranks()) {
			t.Fatalf("%d messages on ranks %v gave %d on %d", len(cut), cut.ranks(), len(pass.Messages), s.Ranks)
		}
	})
}
