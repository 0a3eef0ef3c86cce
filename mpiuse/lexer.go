package mpiuse

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

// An Error is a fault in a log.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// A token is what a line turned out to be.
type token int

const (
	nothing token = iota
	headerLine
	commentLine // see lexer.key and lexer.value
	rowLine     // see lexer.row, lexer.name and lexer.isubtype
)

// The comments that mean something, as in "## Number of requests: 28".
const (
	keyRequests  = "Number of requests"
	keyRanks     = "Number of MPI ranks"
	keyTickRate  = "Tick rate"
	keySynthetic = "Synthetic"
	keyHold      = "Hold (step rank from to)"
)

// A lexer reads any line that users may have, one at a time and in order. What
// it returns is valid until the next line.
type lexer struct {
	file   *file
	line   int
	layout *layout
	// inside says that the rows have begun and no footer has ended them. Text
	// that is no row is an error there, and a title anywhere else.
	inside bool
	// skimming says that only the step and rank of a row are wanted.
	skimming bool
	title    int // lines of title since the last header or row

	fields     [][]byte
	row        Row
	name       []byte
	isubtype   int
	key, value []byte
}

func (x *lexer) start(s *span) {
	x.file, x.line, x.layout, x.inside = s.file, s.line, s.layout, false
}

func (x *lexer) fail(err error) error { return &Error{x.file.name, x.line, err} }

func (x *lexer) is(key string) bool { return bytes.EqualFold(x.key, []byte(key)) }

// launcherPrefix is what mpirun --tag-output, mpiexec -l and srun -l put before each line.
var launcherPrefix = lazy.Regexp(`^(\[[^\]\s]*\](<std(out|err)>:)?|\d+:)\s*`)

// next reads the line after x.line.
func (x *lexer) next(line []byte) (token, error) {
	x.line++
	if len(line) > MaxLine {
		return nothing, x.fail(errLongLine)
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) > 0 && (line[0] == '[' || bytes.IndexByte(line[:min(8, len(line))], ':') > 0) {
		line = line[len(launcherPrefix().Find(line)):]
	}
	t, err := x.classify(line)
	if err != nil {
		return nothing, x.fail(err)
	}
	return t, nil
}

func (x *lexer) classify(line []byte) (token, error) {
	if len(bytes.Trim(line, ",;|\"`\x1a")) == 0 {
		return nothing, nil
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return nothing, errors.New("binary data; expected a text log, plain or compressed with gzip, zstd, bzip2 or xz (unpack a tar or zip archive first)")
	}
	if bytes.IndexByte(line, '\r') >= 0 {
		return nothing, errors.New("some lines end in a bare carriage return; convert them with: tr '\\r' '\\n'")
	}
	comment := bytes.HasPrefix(bytes.TrimPrefix(line, []byte(`"`)), []byte("#"))
	var rowErr error
	if !comment {
		if rowErr = x.readRow(line); rowErr == nil {
			x.inside, x.title = true, 0
			return rowLine, nil
		}
	}
	if len(line) > len("stic rank tag size") {
		if l, err := parseHeader(line); l != nil || err != nil {
			x.layout, x.inside, x.title = l, true, 0
			return headerLine, err
		}
	}
	if comment {
		return x.readComment(line), nil
	}
	if x.inside || x.looksLikeRow() {
		return nothing, rowErr
	}
	if x.title++; x.title > maxTitle {
		return nothing, errNoLog
	}
	return nothing, nil
}

func (x *lexer) readComment(line []byte) token {
	key, value, found := bytes.Cut(line, []byte(":"))
	if !found {
		return nothing
	}
	// A spreadsheet or tr may have put its separator between the words.
	words := func(s []byte) []byte {
		return bytes.Join(bytes.FieldsFunc(s, func(r rune) bool { return bytes.ContainsRune([]byte("# \t,;|\""), r) }), []byte(" "))
	}
	x.key, x.value = words(key), words(value)
	if x.is(keyRequests) {
		x.inside = false
	}
	return commentLine
}

// looksLikeRow tells a damaged row from a title.
func (x *lexer) looksLikeRow() bool {
	numbers := 0
	for i, f := range x.fields {
		if _, ok := integer(f); ok {
			numbers++
		}
		if i == int(colStep) && numbers == i+1 { // skim takes such a line for a row
			return true
		}
	}
	return numbers >= 3 && 2*numbers > len(x.fields)
}

// A visitor takes what walk finds.
type visitor interface {
	// token takes a line that the lexer has read, and its place in the text.
	token(t token, from, to int64) error
	// plain takes the lines that a worker has read, as a range of its count of rows.
	plain(b *block, from, to int, end place) error
}

// A place is the start of a line, and the number of lines before it.
type place struct {
	offset int64
	line   int
}

// walk goes through a block in order. The worker's reading of a line holds only
// where SWIFT's own layout is in force.
func (x *lexer) walk(b *block, v visitor) error {
	base, at, done := x.line, 0, 0
	end := oddLine{int32(len(b.text)), int32(len(b.text)), int32(b.lines), int32(b.taken)}
	if base+b.lines > maxLines || b.offset > MaxText {
		return x.fail(errTooBig)
	}
	for _, o := range append(b.odd, end) {
		if x.layout == standard && int(o.rows) > done {
			x.line, x.inside = base, true
			if err := v.plain(b, done, int(o.rows), place{b.offset + int64(o.from), base + int(o.line)}); err != nil {
				return err
			}
			x.line, at = base+int(o.line), int(o.from)
		} else if int(o.rows) == done {
			x.line, at = base+int(o.line), int(o.from)
		}
		for line := range bytes.Lines(b.text[at:o.to]) {
			t, err := x.next(line)
			if from := b.offset + int64(at); err == nil && t != nothing {
				err = v.token(t, from, from+int64(len(line)))
			}
			if err != nil {
				return err
			}
			at += len(line)
		}
		done = int(o.rows)
	}
	if b.err != nil {
		return &Error{x.file.name, x.line + 1, b.err}
	}
	return nil
}
