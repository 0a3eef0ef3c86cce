package mpiuse

// Input past these limits is refused. Each lies far above real use, and
// together they keep every sum and difference within an int64.
const (
	MaxLine     = 64 << 10 // bytes in a line
	MaxRanks    = 1 << 17
	MaxSubtypes = 4096
	MaxSize     = 1 << 40     // bytes in a message
	MaxTicks    = Ticks(1e17) // over a year at 3 GHz
	MaxText     = 64 << 30    // bytes in a file, once decompressed

	// Logs shrink some 5 to 30 times. A file that passes both of these is
	// refused long before it reaches MaxText.
	maxRatio  = 200
	ratioFrom = 128 << 20

	maxStepBytes = 1 << 62
	maxLines     = 1<<31 - 1
)
