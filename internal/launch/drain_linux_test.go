package launch

import (
	"os"
	"testing"
	"time"
)

func TestDrainWaitsForTheReader(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.WriteString("report"); err != nil {
		t.Fatal(err)
	}
	if drain(time.Millisecond, w); unread(w) != 6 {
		t.Errorf("with no reader, %d bytes are unread", unread(w))
	}
	time.AfterFunc(20*time.Millisecond, func() { _, _ = r.Read(make([]byte, 6)) })
	if drain(time.Minute, w); unread(w) != 0 {
		t.Errorf("it returned with %d bytes unread", unread(w))
	}
}
