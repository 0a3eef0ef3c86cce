package machine

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
)

func si(n int64, unit string) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'e', 2, 64), 64)
	return humanize.SI(rounded, unit)
}

func rate(bytesPerSecond int64) string { return si(bytesPerSecond, "B/s") }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
