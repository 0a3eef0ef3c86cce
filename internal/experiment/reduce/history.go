package reduce

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/internal/outfile"
)

// A history holds the outcome of every trial so far, one JSON object a line. A
// search resumes by running again from the start, with these in place of replays.
type history struct {
	file   *os.File
	unread map[string][]outcome // by the candidate's digest
}

// The first entry holds only the job, a digest of the log and the options.
type entry struct {
	Job       string  `json:"job,omitempty"`
	Candidate string  `json:"candidate,omitempty"`
	Outcome   outcome `json:"outcome,omitzero"`
	Wrote     string  `json:"wrote,omitempty"` // the digest of a file of the report
}

// openHistory starts or resumes the job's history in the folder work. It
// refuses an output folder that holds anything else's files.
func openHistory(out, work, job string) (*history, error) {
	path := filepath.Join(work, "trials.jsonl")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; choose another folder with -o", err)
	}
	h := &history{unread: map[string][]outcome{}}
	var owner string
	wrote := map[string]bool{}
	for line := range bytes.Lines(text) {
		var e entry
		switch {
		case json.Unmarshal(line, &e) != nil: // cut short by a kill
		case e.Job != "":
			owner = e.Job
		case e.Wrote != "":
			wrote[e.Wrote] = true
		default:
			h.unread[e.Candidate] = append(h.unread[e.Candidate], e.Outcome)
		}
	}
	files, err := os.ReadDir(out)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; choose another folder with -o", err)
	case len(files) > 0 && owner == "":
		return nil, fmt.Errorf("%s is not empty; choose a new folder with -o", out)
	case len(files) > 0 && owner != job:
		return nil, fmt.Errorf("%s holds a reduction of another log or with other options; repeat those to resume it, or choose a new folder with -o", out)
	}
	for _, name := range []string{LogFile, ProgramFile, SummaryFile} {
		if text, err := os.ReadFile(filepath.Join(out, name)); err == nil && !wrote[digestOf(text)] {
			return nil, fmt.Errorf("%s was edited, and resuming would replace it; move it away, or choose a new folder with -o", filepath.Join(out, name))
		}
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if owner != job || err != nil { // Removing the folder asks for a fresh start.
		flags |= os.O_TRUNC
		clear(h.unread)
	}
	if err = errors.Join(os.MkdirAll(out, 0o777), os.MkdirAll(work, 0o777)); err == nil {
		h.file, err = os.OpenFile(path, flags, 0o666)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another folder with -o", err)
	}
	return h, h.add(entry{Job: job})
}

// recall returns the next outcome that an earlier attempt had for the candidate.
func (h *history) recall(digest string) (outcome, bool) {
	outcomes := h.unread[digest]
	if len(outcomes) == 0 {
		return outcome{}, false
	}
	h.unread[digest] = outcomes[1:]
	return outcomes[0], true
}

// add puts the newline first, so that an entry never joins a torn one.
func (h *history) add(e entry) error {
	line, err := json.Marshal(e)
	if err == nil {
		_, err = fmt.Fprintf(h.file, "\n%s", line)
	}
	return err
}

func digestOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text))[:24] }

// write replaces a file of the report, and notes it as the reduction's own.
func (h *history) write(path string, fill func(io.Writer) error) error {
	var text bytes.Buffer
	if err := cmp.Or(fill(&text), h.add(entry{Wrote: digestOf(text.Bytes())})); err != nil {
		return err
	}
	return outfile.Write(path, func(w io.Writer) error { _, err := text.WriteTo(w); return err })
}
