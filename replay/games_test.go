package replay

import (
	"testing"

	"playtap/replay/internal/opencityscript"
	"playtap/replay/internal/postalscript"
	"playtap/replay/internal/script"
)

func TestUnknownProtocolIsSkipped(t *testing.T) {
	for _, test := range []struct {
		recording string
		other     script.Game
		reason    string
	}{
		{"postal/lobby", opencityscript.Game{}, `replay does not know the protocol "postal"`},
		{"opencity/clean-udp", postalscript.Game{}, `replay does not know the protocol "opencity"`},
	} {
		source := reader(t, recorded(t, test.recording).file())
		run, err := script.Run(t.Context(), source, script.Games{test.other}, new(Options).forScript())
		if err != nil || len(run.Outcomes) == 0 {
			t.Fatalf("%s: got %+v, %v", test.recording, run, err)
		}
		for _, s := range newResult(run, new(Options)).Sessions {
			if s.Verdict != Skipped || s.Reason != test.reason {
				t.Errorf("%s: session %d is %s: %s", test.recording, s.Number, s.Verdict, s.Reason)
			}
		}
	}
}
