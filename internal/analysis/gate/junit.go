package gate

import (
	"encoding/xml"
	"fmt"
	"io"
)

// JUnitPrefix is how every file from WriteJUnit begins.
const JUnitPrefix = xml.Header + `<testsuites name="mpistalls"`

// An Outcome is one check of one step.
type Outcome struct {
	Step    int
	Name    string // the limit, as written
	Crossed bool
	Detail  string // the figures
	Verdict string
	Err     error // why the check could not be made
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
		c := junitCase{Class: fmt.Sprintf("mpistalls.step%d", o.Step), Name: o.Name}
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
