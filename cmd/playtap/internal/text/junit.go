package text

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"playtap/internal/safe"
	"playtap/replay"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func countsOf(outcomes ...Outcome) junitCounts {
	t := Tally(outcomes)
	return junitCounts{t.Matched + t.Diverged + t.Skipped + t.Failed, t.Diverged, t.Failed, t.Skipped}
}

func safeLines(lines []string) string {
	for i := range lines {
		lines[i] = safe.Text(lines[i])
	}
	return strings.Join(lines, "\n")
}

// JUnit writes a suite for each capture, with a case for each session.
func JUnit(out io.Writer, outcomes []Outcome) error {
	document := junitSuites{junitCounts: countsOf(outcomes...)}
	for _, outcome := range outcomes {
		suite := junitSuite{Name: safe.Text(outcome.File), junitCounts: countsOf(outcome)}
		if outcome.Err != nil {
			suite.Cases = append(suite.Cases, junitCase{Name: "replay", Class: suite.Name, Error: &junitDetail{Message: safe.Text(outcome.Err.Error())}})
		}
		for i := 0; outcome.Result != nil && i < len(outcome.Result.Sessions); i++ {
			s := outcome.Result.Sessions[i]
			test := junitCase{Name: safe.Text(fmt.Sprintf("session %d, %s", s.Number, sessionName(s))), Class: suite.Name, Output: safeLines(remarks(s))}
			switch s.Verdict {
			case replay.Diverged:
				test.Failure = &junitDetail{safe.Text(s.Reason), safeLines(Divergence(s))}
			case replay.Skipped:
				test.Skipped = &junitDetail{Message: safe.Text(s.Reason)}
			}
			suite.Cases = append(suite.Cases, test)
		}
		document.Suites = append(document.Suites, suite)
	}
	return document.write(out)
}

func (document junitSuites) write(out io.Writer) error {
	data, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	}
	return err
}
