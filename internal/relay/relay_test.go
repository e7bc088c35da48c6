package relay

import (
	"strings"
	"testing"
)

func explode() { panic("boom") }

func TestResumeKeepsTheCauseAndTheWorkersStack(t *testing.T) {
	first := Catch(explode)
	if first == nil || first.Cause() != "boom" {
		t.Fatalf("caught %v", first)
	}
	second := Catch(first.Resume)
	if second == nil || !strings.HasPrefix(second.Cause(), "boom") || !strings.Contains(second.Cause(), "relay.explode") {
		t.Errorf("resumed as %v", second)
	}
}

func TestNoPanicResumesAsNone(t *testing.T) {
	Catch(func() {}).Resume()
}
