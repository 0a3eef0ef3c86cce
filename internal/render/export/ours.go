package export

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
)

// IsTable is the outfile.Ours of CSV, which has no comments to hold a seal. It
// reports whether CSV or Calls could have written every cell.
func IsTable(f *io.SectionReader) bool {
	in := csv.NewReader(f)
	in.ReuseRecord = true
	row, err := in.Read()
	header := slices.Clone(row)
	if err != nil || !slices.Equal(header, columns) && !slices.Equal(header, callColumns) {
		return false
	}
	for row, err = in.Read(); err == nil; row, err = in.Read() {
		for i, cell := range row {
			if cell != "" && !fits(header[i], cell) {
				return false
			}
		}
	}
	return errors.Is(err, io.EOF)
}

func fits(column, cell string) bool {
	switch column {
	case "subtype", "src_host", "dst_host", "function", "site":
		return true
	case "status":
		return cell == "complete" || cell == "incomplete" || strings.HasPrefix(cell, "lone-")
	case "unit":
		return cell == "ns" || cell == "ticks"
	case "stalled":
		return cell == "true" || cell == "false"
	case "cause":
		return slices.Contains(finding.Causes, finding.Cause(cell))
	case "call":
		return cell == "Isend" || cell == "Issend"
	}
	return !strings.ContainsFunc(cell, func(r rune) bool { return (r < '0' || r > '9') && r != '-' })
}
