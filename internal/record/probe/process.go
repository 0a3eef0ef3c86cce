package probe

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/mpistalls/mpistalls/traffic"
)

// ProcessFile is in a process's folder. It defines the sites and communicators that its segments refer to.
const ProcessFile = "process"

const processMagic = "mpistalls probe "

var commKeys = [][]byte{[]byte("comm\t"), []byte("name\t"), []byte("neighbours\t")}

// maxRanks is beyond any machine. It keeps a damaged file from taking all memory.
const maxRanks = 1 << 24

// A Process is what the probe noted of one rank. Times are its CLOCK_MONOTONIC, or Never.
type Process struct {
	Rank, Size      int // Size is 0 until MPI_Init has returned
	PID             int
	Threads         int
	Level           int // of thread support
	Family, Library string
	CPUs            []int // that it could run on, after MPI_Init
	Start, Finalize traffic.Time
	Aborted         bool
	Stopped         traffic.Time // when the recording had to stop
	Problem         string       // why it stopped, or never started
	Sites           []Site

	comms []comm
}

// A Site is one function, called from one place.
type Site struct {
	Function traffic.Function
	Object   string
	Address  uint64 // in Object's ELF addresses, of the instruction after the call
	// A line of Python has these instead.
	File, Symbol string
	Line         int
}

// ParseProcess reads a ProcessFile. It leaves out a last line that is still being written.
func ParseProcess(data []byte) (*Process, error) { return parseProcess(data, true) }

// SkimProcess leaves out the communicators, of which a program may make thousands a second.
// It is for a reader that looks again and again, and shares its core with a rank.
func SkimProcess(data []byte) (*Process, error) { return parseProcess(data, false) }

func parseProcess(data []byte, comms bool) (*Process, error) {
	p := &Process{Start: traffic.Never, Finalize: traffic.Never, Stopped: traffic.Never}
	number := 0
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		if number++; !comms && slices.ContainsFunc(commKeys, func(key []byte) bool { return bytes.HasPrefix(line, key) }) {
			continue
		}
		text := string(line[:len(line)-1])
		var err error
		if number == 1 {
			err = checkVersion(text)
		} else {
			f := fields{rest: strings.Split(text, "\t")}
			p.parseLine(&f)
			err = f.err
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return p, nil
}

func checkVersion(line string) error {
	version, ok := strings.CutPrefix(line, processMagic)
	if !ok {
		return errors.New("this is not a file of the probe")
	} else if version != "1" {
		return fmt.Errorf("format %.20q needs a newer mpistalls", version)
	}
	return nil
}

func (p *Process) parseLine(f *fields) {
	switch key := f.text(); key {
	case "stopped":
		if at, errno := f.time(), syscall.Errno(f.number(0, math.MaxInt16)); errno == syscall.ENOBUFS {
			p.Stopped, p.Problem = at, "its records were not collected as fast as it made them"
		} else if errno != 0 {
			p.Stopped, p.Problem = at, errno.Error()
		}
	case "problem":
		p.Problem = f.text()
	case "pid":
		p.PID = f.number(0, math.MaxInt32)
	case "library":
		p.Family, p.Library = f.text(), strings.Join(strings.Fields(f.text()), " ")
	case "world":
		p.Rank = f.number(0, maxRanks-1)
		p.Size = f.number(p.Rank+1, maxRanks)
		p.Level = f.number(0, 3)
	case "cpus":
		p.CPUs = f.numbers()
	case "thread":
		p.Threads = f.number(p.Threads, p.Threads) + 1
	case "start":
		p.Start = f.time()
	case "finalize":
		p.Finalize = f.time()
	case "abort":
		p.Aborted = true
	case "site":
		f.number(len(p.Sites), len(p.Sites))
		s := Site{Function: f.function(), Address: uint64(f.time()), Object: f.text(), Symbol: f.text(), Line: f.number(math.MinInt32, math.MaxInt32)}
		if s.Symbol != "" {
			s.File, s.Object = s.Object, ""
		}
		p.Sites = append(p.Sites, s)
	case "comm", "name", "neighbours":
		p.parseComm(key, f)
	default:
		f.fail("%.20q is no kind of line", key)
	}
}

// fields hands out the rest of a line, and keeps the first error.
type fields struct {
	rest []string
	err  error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) text() string {
	if len(f.rest) == 0 {
		f.fail("a field is missing")
		return ""
	}
	text := f.rest[0]
	f.rest = f.rest[1:]
	return text
}

func (f *fields) parse(text string, low, high int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		f.fail("expected a number from %d to %d, not %.20q", low, high, text)
		return low
	}
	return n
}

func (f *fields) number(low, high int) int { return f.parse(f.text(), low, high) }

func (f *fields) time() traffic.Time { return traffic.Time(f.number(0, maxTime)) }

func (f *fields) numbers() (list []int) {
	for text := range strings.FieldsSeq(f.text()) {
		list = append(list, f.parse(text, -maxRanks, maxRanks))
	}
	return list
}

func (f *fields) function() traffic.Function {
	name := f.text()
	function, ok := traffic.Lookup(name)
	if !ok {
		f.fail("%.40q is not a function that this mpistalls knows", name)
	}
	return function
}
