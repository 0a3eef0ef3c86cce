package summary

import (
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mpistalls/mpistalls/internal/words"
)

// The size of one screen of 30 lines, less one for the command that calls.
const (
	width  = 100
	height = 29
	// verdictLines holds the longest verdict.
	verdictLines = 8
)

// lines are text that is safe for a terminal, none wider than the screen.
type lines []string

// word keeps a number with its unit, and a rank, step or tag with its number.
var word = regexp.MustCompile(`\(?(?:[Rr]ank|[Ss]tep|tag|--step) \d\S*|\S*\d (?:[nµm]?s|[kMGT]?ticks|[kMGT]?B)\b\S*|\S+`)

// wrap lays text out after a label, with later lines indented as far, and cuts it
// off after the given number of lines.
func wrap(label, text string, most int) (out lines) {
	indent := utf8.RuneCountInString(label)
	line := []rune(label)
	for _, w := range word.FindAllString(words.Printable(text), -1) {
		if len(line) > indent && len(line)+1+utf8.RuneCountInString(w) > width {
			if len(out) == most-1 {
				return append(out, clip(string(line)+" …"))
			}
			out, line = append(out, clip(string(line))), []rune(strings.Repeat(" ", indent))
		}
		if len(line) > indent {
			line = append(line, ' ')
		}
		line = append(line, []rune(w)...)
	}
	return append(out, clip(string(line)))
}

func clip(line string) string {
	runes := []rune(words.Printable(line))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return strings.TrimRight(string(runes), " ")
}

// size is the number of lines that the sections take, with a blank one between them.
func size(sections ...lines) int {
	n := -1
	for _, s := range sections {
		if len(s) > 0 {
			n += len(s) + 1
		}
	}
	return n
}

func write(w io.Writer, sections ...lines) error {
	var blocks []string
	for _, s := range sections {
		if len(s) > 0 {
			blocks = append(blocks, strings.Join(s, "\n")+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}
