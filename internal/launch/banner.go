package launch

import (
	"bytes"
	"io"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

var (
	rule = lazy.Regexp(`^-{70,}\n`)
	// suspect matches the first line of a banner that may be noise.
	suspect = lazy.Regexp(`^(Primary job|\S+ detected that one or more|MPI_ABORT was invoked|\S+ has exited due to process)`)
	// noise matches what only repeats that a rank ended with one of this program's
	// own codes, 1 to 3. The rank has said why.
	noise = lazy.Regexp(`Primary job +terminated normally|Exit code: +[123]\n|(with errorcode 3\.|Errorcode: 3)\n|calling\s+"abort"|` +
		`^Abort\(3\) on node .* called MPI_Abort`)
)

// A bannerFilter passes on a launcher's standard error less its noise. Open MPI's
// own --quiet would hide the real errors too.
type bannerFilter struct {
	to     io.Writer
	rest   []byte // a line that has not ended yet
	held   []byte // the open banner, while it may be noise
	inside bool   // between the two rules of a banner
}

func (f *bannerFilter) Write(p []byte) (int, error) {
	f.rest = append(f.rest, p...)
	for end := bytes.IndexByte(f.rest, '\n'); end >= 0; end = bytes.IndexByte(f.rest, '\n') {
		f.line(f.rest[:end+1])
		f.rest = f.rest[end+1:]
	}
	return len(p), nil
}

func (f *bannerFilter) line(line []byte) {
	ruled := rule().Match(line)
	if ruled {
		f.inside = !f.inside
	}
	switch {
	case bytes.HasPrefix(line, []byte("mpistalls: ")): // A rank's line can land inside a banner.
		f.pass(line)
	case ruled && f.inside:
		f.held = append(f.held, line...)
	case f.held == nil:
		if !noise().Match(line) {
			f.pass(line)
		}
	case ruled && noise().Match(f.held):
		f.held = nil
	case ruled || bytes.Count(f.held, []byte("\n")) == 1 && !suspect().Match(line):
		f.pass(append(f.held, line...))
		f.held = nil
	default:
		f.held = append(f.held, line...)
	}
}

// flush passes on what the launcher left unfinished.
func (f *bannerFilter) flush() { f.pass(append(f.held, f.rest...)) }

// pass ignores errors: the job must not end because nobody reads its messages.
func (f *bannerFilter) pass(text []byte) { _, _ = f.to.Write(text) }
