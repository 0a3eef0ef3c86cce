// Package words writes counts, lists and users' own text for people.
package words

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count writes "1 send" or "1,280 sends".
func Count[N ~int | ~int64](n N, noun string) string {
	plural := "" // the library's own, which does not know "ch"
	if strings.HasSuffix(noun, "ch") {
		plural = noun + "es"
	}
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, plural)
}

// Times writes "once", "twice" or "3 times".
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return Count(n, "time")
}

// Some writes "a, b and c". Of a longer list it names the first few, and counts the rest.
func Some[T any](items []T, few int) string {
	var names []string
	for i, item := range items {
		if i == few && len(items) > few+1 {
			names = append(names, fmt.Sprintf("%d more", len(items)-few))
			break
		}
		names = append(names, fmt.Sprint(item))
	}
	return english.WordSeries(names, "and")
}

// Numbered writes "rank 3", "ranks 0, 1 and 2" or "ranks 0, 1, 2, 3 and 60 more".
func Numbered(noun string, numbers []int) string {
	return english.PluralWord(len(numbers), noun, "") + " " + Some(numbers, 4)
}

// Range writes "4-8", or "4" if both ends are the same.
func Range(from, to int) string {
	if from == to {
		return strconv.Itoa(from)
	}
	return fmt.Sprintf("%d-%d", from, to)
}

// Runs writes each run of consecutive numbers as a Range.
func Runs(numbers []int) []string {
	var ranges []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		ranges, numbers = append(ranges, Range(numbers[0], numbers[n-1])), numbers[n:]
	}
	return ranges
}

// Ranges writes rising numbers as "0, 4-8, 14". It leaves out the middle of a long list.
func Ranges(numbers []int) string {
	const most = 12
	ranges := Runs(numbers)
	if len(ranges) > most {
		ranges = slices.Replace(ranges, most-1, len(ranges)-1, "...")
	}
	return strings.Join(ranges, ", ")
}

// Printable replaces the characters that a terminal would act on, or a font not draw.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, text)
}

// Elide shortens text to width characters. It cuts out the middle, because names
// and paths often differ only at their ends.
func Elide(text string, width int) string {
	letters := []rune(text)
	if len(letters) <= width {
		return text
	}
	return string(letters[:width/2]) + "…" + string(letters[len(letters)-(width-1)/2:])
}

// Bytes writes a size exactly: "64 KiB" or "4,040 B".
func Bytes(n int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if step := int64(1) << (30 - 10*i); n >= step && n%step == 0 {
			return fmt.Sprintf("%d %s", n/step, unit)
		}
	}
	return humanize.Comma(n) + " B"
}
