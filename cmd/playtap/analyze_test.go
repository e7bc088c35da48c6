package main

import (
	"strings"
	"testing"
)

func TestAPageIsNotWrittenToATerminal(t *testing.T) {
	if err := checkPage(analyzeCommand(), 1, true); err == nil || !strings.Contains(err.Error(), "> report.html") {
		t.Errorf("got %v, want advice to redirect", err)
	}
}
