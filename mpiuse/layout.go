package mpiuse

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
)

// A column is one of the columns that SWIFT writes, in its order.
type column int

const (
	colStic column = iota
	colEtic
	colDtic
	colStep
	colRank
	colPeer
	colType
	colIType
	colSubtype
	colISubtype
	colActivation
	colTag
	colSize
	colSum
	columns
)

const header = "stic etic dtic step rank otherrank type itype subtype isubtype activation tag size sum"

var columnNames = strings.Fields(header)

// required are the columns without which a row means nothing.
var required = []column{colStic, colRank, colPeer, colType, colSubtype, colActivation, colTag, colSize}

// A layout says where the columns of a row are.
type layout struct {
	at        [columns]int // -1 if absent
	width     int
	separator byte // a space stands for any run of spaces and tabs
}

// standard is SWIFT's own layout, which is assumed until a header says otherwise.
var standard = &layout{at: [columns]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, width: int(columns), separator: ' '}

func standardWith(separator byte) *layout {
	if separator == ' ' {
		return standard
	}
	return &layout{standard.at, standard.width, separator}
}

// separatorOf tells how a header, or a row without one, is divided by what
// follows its first field.
func separatorOf(line []byte) byte {
	if i := bytes.IndexAny(line, " \t,;|"); i >= 0 {
		if rest := bytes.TrimLeft(line[i:], " \t"); len(rest) > 0 && bytes.IndexByte([]byte(",;|"), rest[0]) >= 0 && bytes.Count(rest, rest[:1]) >= len(required)-1 {
			return rest[0]
		}
	}
	return ' '
}

// split appends the fields of line to fields.
func split(fields [][]byte, line []byte, separator byte) [][]byte {
	if separator == ' ' {
		start := 0
		for i := 0; i <= len(line); i++ {
			if i == len(line) || line[i] == ' ' || line[i] == '\t' {
				if i > start {
					fields = append(fields, unquote(line[start:i]))
				}
				start = i + 1
			}
		}
		return fields
	}
	if bytes.IndexByte(line, '"') >= 0 {
		quoted := csv.NewReader(bytes.NewReader(line))
		quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = rune(separator), true, true
		record, _ := quoted.Read() // a bad one has the wrong number of fields
		for _, f := range record {
			fields = append(fields, bytes.TrimSpace([]byte(f)))
		}
		return fields
	}
	for f := range bytes.SplitSeq(line, []byte{separator}) {
		fields = append(fields, bytes.TrimSpace(f))
	}
	return fields
}

// trimmed drops the empty fields past the first keep, which spreadsheets pad lines with.
func trimmed(fields [][]byte, keep int) [][]byte {
	for len(fields) > keep && len(fields[len(fields)-1]) == 0 {
		fields = fields[:len(fields)-1]
	}
	return fields
}

func unquote(f []byte) []byte {
	if len(f) > 1 && f[0] == '"' && f[len(f)-1] == '"' {
		return f[1 : len(f)-1]
	}
	return f
}

// parseHeader returns nil if line is not a header.
func parseHeader(line []byte) (*layout, error) {
	line = bytes.ToLower(bytes.TrimLeft(line, "# \t"))
	if string(line) == header {
		return standard, nil
	}
	l := &layout{separator: separatorOf(line)}
	for c := range l.at {
		l.at[c] = -1
	}
	names := trimmed(split(nil, line, l.separator), 0)
	known, twice := 0, ""
	for i, name := range names {
		c := slices.Index(columnNames, string(bytes.TrimLeft(name, "# ")))
		if c < 0 {
			continue
		}
		if l.at[c] >= 0 {
			twice = columnNames[c]
		}
		l.at[c] = i
		known++
	}
	l.width = len(names)
	// A title may use a few of the names. A header has more, and they are one word in oneIn or else plenty.
	const few, oneIn, plenty = 5, 3, 10
	switch {
	case known < few || oneIn*known < len(names) && known < plenty:
		return nil, nil
	case twice != "":
		return nil, fmt.Errorf("the header has two %s columns; rename one", twice)
	case *l == *standard:
		return standard, nil
	}
	for _, c := range required {
		if l.at[c] < 0 {
			return l, fmt.Errorf("the header has no %s column; expected: %s", columnNames[c], header)
		}
	}
	return l, nil
}
