package traffic

import (
	"os"
	"regexp"
	"strconv"
)

// A log may not state its tick rate. There are two guesses, for two needs.

// AssumedGHz is the guess of an analysis, which must give the same answer on any
// machine. Server processors tick at 2 to 3 GHz.
const AssumedGHz = 2.5

// HostTickRate is the guess of a replay, which usually runs where the log was made.
// It is the rate in Hz at which SWIFT would count here, from the stated frequency.
func HostTickRate() float64 {
	cpu, _ := os.ReadFile("/proc/cpuinfo")
	for _, stated := range []struct {
		pattern string
		unit    float64
	}{{`model name.*@ *([\d.]+) *GHz`, 1e9}, {`cpu MHz\s*: *([\d.]+)`, 1e6}, {`BogoMIPS\s*: *([\d.]+)`, 5e5}} {
		if m := regexp.MustCompile(stated.pattern).FindSubmatch(cpu); m != nil {
			if rate, _ := strconv.ParseFloat(string(m[1]), 64); rate > 0 {
				return rate * stated.unit
			}
		}
	}
	return AssumedGHz * 1e9
}
