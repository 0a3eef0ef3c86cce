package record

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestARawFrameReadsBackAndShowsDamage(t *testing.T) {
	read := func(frame []byte) ([]byte, error) {
		r, _ := zstd.NewReader(bytes.NewReader(frame), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		defer r.Close()
		return io.ReadAll(r)
	}
	for _, size := range []int{1, window - 1, window, window + 1, 8 * window} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		frame := appendRaw(nil, data)
		if got, err := read(frame); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d bytes read back as %d: %v", size, len(got), err)
		}
		frame[len(frame)-5] ^= 1
		if _, err := read(frame); err == nil {
			t.Errorf("a changed bit in %d bytes went unseen", size)
		}
	}
}
