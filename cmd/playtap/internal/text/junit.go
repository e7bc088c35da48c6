package text

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"playtap/internal/safe"
	"playtap/replay"
)

type junitCounts struct {
	Tests    int       `xml:"tests,attr"`
	Failures int       `xml:"failures,attr"`
	Errors   int       `xml:"errors,attr"`
	Time     junitTime `xml:"time,attr"`
}

// junitTime has three decimals, the most that Jenkins' schema allows.
type junitTime time.Duration

func (t junitTime) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(t).Seconds()), nil
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"` // which the schema has only here
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    junitTime    `xml:"time,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func safeLines(lines []string) string {
	for i := range lines {
		lines[i] = safe.Text(lines[i])
	}
	return strings.Join(lines, "\n")
}

// JUnit writes a suite for each capture, with a case for each session.
func JUnit(out io.Writer, outcomes []Outcome) error {
	var document junitSuites
	for _, outcome := range outcomes {
		suite := junitSuite{Name: safe.Text(outcome.File)}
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
		suite.share(outcome.Took)
		document.Suites = append(document.Suites, suite)
	}
	return document.write(out)
}

// share gives each case that ran an equal part of the time, since they ran together.
func (s *junitSuite) share(took time.Duration) {
	var ran []*junitCase
	for i := range s.Cases {
		if s.Cases[i].Skipped == nil {
			ran = append(ran, &s.Cases[i])
		}
	}
	for _, test := range ran {
		test.Time = junitTime(took / time.Duration(len(ran)))
	}
	s.Time = junitTime(took)
}

func (c *junitCounts) add(test junitCase) {
	c.Tests++
	if test.Failure != nil {
		c.Failures++
	} else if test.Error != nil {
		c.Errors++
	}
}

// write counts the cases, and sums the suites' times.
func (document junitSuites) write(out io.Writer) error {
	for i := range document.Suites {
		suite := &document.Suites[i]
		document.Time += suite.Time
		for _, test := range suite.Cases {
			document.add(test)
			suite.add(test)
			if test.Skipped != nil {
				suite.Skipped++
			}
		}
	}
	data, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	}
	return err
}
