package opencityrules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"playtap/cmd/playtap/internal/check"
	"playtap/replay/zen"
)

func TestEachFaultFailsExactlyItsOwnRule(t *testing.T) {
	for _, r := range rules {
		i := slices.IndexFunc(zen.Faults(), func(f zen.Fault) bool { return f.Rule == r.Name })
		if i < 0 {
			t.Errorf("no fault breaks %s", r.Name)
			continue
		}
		fault := zen.Faults()[i]
		for name, options := range map[string]Options{"both": {}, "tcp": {OnlyTCP: true}, "padded": {OnlyTCP: true, Dialect: &usualDialects[3].Dialect}} {
			for _, quick := range []bool{false, true} {
				if quick && r.Slow {
					continue
				}
				t.Run(fmt.Sprintf("%s,%s,quick=%v", fault.Name, name, quick), func(t *testing.T) {
					result := run(t, builtIn(zen.Config{Capacity: 12, Faults: []string{fault.Name}}), Suite(options), quick)
					want(t, result, check.Fail, r.Name)
					for _, outcome := range result.Rules {
						if outcome.Verdict == check.Skip && !strings.Contains(outcome.Text, r.Name) && !strings.Contains(outcome.Text, "--quick") {
							t.Errorf("%s was skipped: %s", outcome.Name, outcome.Text)
						}
					}
				})
			}
		}
	}
}
