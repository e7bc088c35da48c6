package main

import (
	"context"
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/input"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/zen"
)

// readRecording learns one session of a capture. Number 0 stands for its only one.
func readRecording(ctx context.Context, path string, number int, protocol report.Protocol) (recording *zen.Recording, err error) {
	err = input.Files{path}.Reread(ctx, func(ctx context.Context, in input.Capture) error {
		result, err := in.Analyze(ctx, input.Pass{})
		if err != nil {
			return err
		}
		input.WarnOfCapture(result)
		session, err := chooseSession(result.Sessions, number, protocol)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		recording, err = zen.NewRecording(session, func(options dissector.Options) error {
			_, err := in.Analyze(ctx, input.Pass{Options: options, NoWarnings: true})
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: cannot answer as in session %d: %w", path, session.Number, err)
		}
		return nil
	})
	return recording, err
}

func chooseSession(sessions []*report.Session, number int, protocol report.Protocol) (*report.Session, error) {
	if number == 0 && len(sessions) == 1 {
		number = 1
	}
	i := slices.IndexFunc(sessions, func(s *report.Session) bool { return s.Number == number })
	switch {
	case len(sessions) == 0:
		return nil, fmt.Errorf("it has no session of %s", protocol)
	case i < 0:
		return nil, fmt.Errorf("it has %s; give --session one of the numbers that 'playtap analyze' shows", prose.Count(len(sessions), "session"))
	case sessions[i].Protocol != protocol:
		return nil, fmt.Errorf("session %d is %s, not %s", number, sessions[i].Protocol, protocol)
	}
	return sessions[i], nil
}
