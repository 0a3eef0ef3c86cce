package gate

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
)

// JUnitPrefix is how every file from WriteJUnit begins.
const JUnitPrefix = xml.Header + `<testsuites name="mpistalls"`

// An Outcome is one check of one step.
type Outcome struct {
	Step    int
	Of      string // what was checked, if it is no step
	Name    string // the limit, as written
	Crossed bool
	Detail  string // the figures
	Verdict string
	Err     error // why the check could not be made
}

// Subject is "step 14", or "run" for all of a recording.
func (o Outcome) Subject() string {
	if o.Of != "" {
		return o.Of
	} else if o.Step == analysis.AllSteps {
		return "run"
	}
	return fmt.Sprint("step ", o.Step)
}

type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes JUnit XML with a test case for each outcome.
func WriteJUnit(w io.Writer, outcomes []Outcome) error {
	suite := junitSuite{junitTotals: junitTotals{Name: "mpistalls", Tests: len(outcomes)}}
	for _, o := range outcomes {
		c := junitCase{Class: "mpistalls." + strings.ReplaceAll(o.Subject(), " ", ""), Name: o.Name}
		switch {
		case o.Err != nil:
			suite.Errors++
			c.Error = &junitProblem{o.Err.Error(), o.Verdict}
		case o.Crossed:
			suite.Failures++
			c.Failure = &junitProblem{o.Detail, o.Verdict}
		default:
			c.Output = o.Detail
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(junitRoot{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

// A JUnitFile is the path that --junit names.
type JUnitFile string

// Check accepts a new file, an empty one, or one that an earlier run wrote.
func (f JUnitFile) Check() error {
	if info, err := os.Stat(string(f)); err == nil && info.IsDir() || outfile.Check(string(f), outfile.StartsWith(JUnitPrefix)) != nil {
		return errors.New("it exists and is not a JUnit file from mpistalls; give another name")
	}
	return nil
}

// Write replaces the file, if one is named.
func (f JUnitFile) Write(outcomes []Outcome) error {
	if f == "" {
		return nil
	}
	if err := outfile.Write(string(f), func(w io.Writer) error { return WriteJUnit(w, outcomes) }); err != nil {
		return fmt.Errorf("--junit: %w; give a path that can be written", err)
	}
	return nil
}

// Guard removes the file of an earlier run, which a command that is killed would
// leave to speak for it. The result writes the command's error, if it left no file.
func (f JUnitFile) Guard() (finish func(error)) {
	if info, err := os.Stat(string(f)); err == nil && info.Mode().IsRegular() && f.Check() == nil {
		_ = os.Remove(string(f)) // If this fails, so does Write.
	}
	return func(failure error) {
		if _, err := os.Stat(string(f)); err != nil && failure != nil {
			_ = f.Write([]Outcome{{Step: analysis.AllSteps, Name: "the command runs", Err: failure}}) // The user is told of the first error.
		}
	}
}
