package record

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

// window is the memory that a reader needs for each thread. Calls repeat within far less.
const window = 128 << 10

var compressor = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(window), zstd.WithSingleSegment(false)) // The options are valid.
	return e
})

// WarmUp does the one-time work of a first Save, so that it is not done while the program computes.
func WarmUp() {
	_, _ = json.Marshal(&Writer{Rank: Rank{Process: compressor().EncodeAll(make([]byte, 2*window), nil)}})
}

// appendRaw appends a Zstandard frame of raw blocks (RFC 8878, 3.1.1), for which the encoder has no level.
func appendRaw(frame, data []byte) []byte {
	frame = slices.Grow(frame, len(data)+window)                                     // ample for the headers
	frame, _ = (&zstd.Header{WindowSize: window, HasCheckSum: true}).AppendTo(frame) // The header is valid.
	left := len(data)
	for block := range slices.Chunk(data, window) {
		header := len(block) << 3
		if left -= len(block); left == 0 {
			header |= 1
		}
		frame = append(append(frame, byte(header), byte(header>>8), byte(header>>16)), block...)
	}
	return binary.LittleEndian.AppendUint32(frame, uint32(xxhash.Sum64(data)))
}
