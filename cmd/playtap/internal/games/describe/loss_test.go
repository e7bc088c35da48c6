package describe

import (
	"strings"
	"testing"

	"playtap/dissector/report"
)

func TestEstimatesAreToldFromExactLoss(t *testing.T) {
	counted := report.Link{Lost: 3, LostFrom: "captures"}
	shared := report.Link{Lost: 3, LostFrom: "ids"}
	none := report.Link{LostFrom: "rounds"}
	for _, test := range []struct {
		links         []report.Link
		marks, legend string
	}{
		{[]report.Link{shared, none}, "~|", "~ marks an estimate."},
		{[]report.Link{counted, shared, none}, "|~|~", "Loss is exact where"},
		{[]report.Link{counted}, "", "Loss is exact, since"},
	} {
		loss := LossOf(test.links)
		var marks []string
		for _, link := range test.links {
			marks = append(marks, loss.Mark(link))
		}
		if got := strings.Join(marks, "|"); got != test.marks || !strings.HasPrefix(loss.Legend(), test.legend) {
			t.Errorf("%+v: marks %q and legend %q", test.links, got, loss.Legend())
		}
	}
}
