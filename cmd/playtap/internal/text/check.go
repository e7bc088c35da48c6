package text

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

const bytesPerLine = 16

var checkPaints = map[check.Verdict]Paint{check.Pass: Green, check.Fail: Red, check.Skip: Yellow}

// Check writes a line for each rule, the evidence for each failure, and the totals.
func Check(out io.Writer, r *check.Result, style Style) error {
	p := &page{Writer: bufio.NewWriter(out), Style: style}
	p.paragraph(0, Bold, r.Protocol+" at "+r.Server)
	for _, note := range r.Notes {
		p.paragraph(0, Faint, note)
	}
	width := 0
	for _, rule := range r.Rules {
		width = max(width, len(rule.Name))
	}
	for _, rule := range r.Rules {
		label := "  " + p.Paint(checkPaints[rule.Verdict], string(rule.Verdict)) + "  " + rule.Name
		if rule.Verdict == check.Fail {
			p.WriteString(label + "\n")
			for _, line := range failureLines(rule) {
				p.hanging("  " + line)
			}
			continue
		}
		p.labelled(label+strings.Repeat(" ", width-len(rule.Name)+2), len("  pass  ")+width+2, safe.Text(rule.Text))
	}
	paint := Green
	if r.Count(check.Fail) > 0 {
		paint = Red
	}
	p.paragraph(0, paint, fmt.Sprintf("%d passed, %d failed, %d skipped.", r.Count(check.Pass), r.Count(check.Fail), r.Count(check.Skip)))
	return p.Flush()
}

// CheckRules lists what each rule wants.
func CheckRules(out io.Writer, suite check.Suite) error {
	p := &page{Writer: bufio.NewWriter(out)}
	p.WriteString("\nRules:\n")
	width := 0
	for _, rule := range suite.Rules {
		width = max(width, len(rule.Name))
	}
	for _, rule := range suite.Rules {
		label := fmt.Sprintf("  %-*s  ", width, rule.Name)
		p.labelled(label, len(label), rule.Wants)
	}
	return p.Flush()
}

// labelled wraps text beside a label that is indent columns wide.
func (p *page) labelled(label string, indent int, text string) {
	for _, line := range Wrap(text, Width-indent) {
		p.WriteString(label + line + "\n")
		label = strings.Repeat(" ", indent)
	}
}

func failureLines(rule check.Outcome) []string {
	return slices.Concat(evidenceLines("sent ", rule.Sent), []string{"want " + rule.Wants}, evidenceLines("got  ", rule.Got))
}

func evidenceLines(label string, evidence *check.Evidence) []string {
	lines := []string{label + evidence.Text}
	data, _ := hex.DecodeString(evidence.Hex) // check encoded it
	for row := range slices.Chunk(data, bytesPerLine) {
		lines = append(lines, fmt.Sprintf("     %04x: % x", (len(lines)-1)*bytesPerLine, row))
	}
	if more := evidence.Length - len(data); more > 0 {
		lines = append(lines, "     and "+prose.Count(more, "more byte"))
	}
	return lines
}

// CheckJUnit writes one suite, with a case for each rule.
func CheckJUnit(out io.Writer, r *check.Result, took time.Duration) error {
	suite := junitSuite{Name: safe.Text(r.Protocol + " at " + r.Server)}
	for _, rule := range r.Rules {
		test := junitCase{Name: rule.Name, Class: r.Protocol}
		switch rule.Verdict {
		case check.Fail:
			test.Failure = &junitDetail{Message: safe.Text(rule.Got.Text), Text: safeLines(failureLines(rule))}
		case check.Skip:
			test.Skipped = &junitDetail{Message: safe.Text(rule.Text)}
		default:
			test.Output = safe.Text(rule.Text)
		}
		suite.Cases = append(suite.Cases, test)
	}
	suite.share(took)
	return junitSuites{Suites: []junitSuite{suite}}.write(out)
}
