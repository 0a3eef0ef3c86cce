package stall

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/trace"
)

// Count writes "1 send" or "1,280 sends".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// Milliseconds writes a time from SWIFT's timesteps file.
func Milliseconds(ms float64) string { return trace.Nanoseconds.Format(trace.Time(ms * 1e6)) }

// RankList writes "rank 3", "ranks 0, 1 and 2" or "ranks 0, 1, 2, 3 and 60 more".
func RankList(ranks []int) string {
	const named = 4
	var words []string
	for i, r := range ranks {
		if i == named && len(ranks) > named+1 {
			words = append(words, fmt.Sprintf("%d more", len(ranks)-named))
			break
		}
		words = append(words, strconv.Itoa(r))
	}
	return english.PluralWord(len(ranks), "rank", "") + " " + english.WordSeries(words, "and")
}

// String writes "xv 0→1, tag 283".
func (e Envelope) String() string {
	return fmt.Sprintf("%s %d→%d, tag %d", e.Subtype, e.From, e.To, e.Tag)
}
