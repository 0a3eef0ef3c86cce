package machine

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
)

// size writes bytes exactly, since limits are found to the byte.
func size(bytes int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if step := int64(1) << (30 - 10*i); bytes >= step && bytes%step == 0 {
			return fmt.Sprintf("%d %s", bytes/step, unit)
		}
	}
	return humanize.Comma(bytes) + " B"
}

func si(n int64, unit string) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'e', 2, 64), 64)
	return humanize.SI(rounded, unit)
}

func rate(bytesPerSecond int64) string { return si(bytesPerSecond, "B/s") }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
