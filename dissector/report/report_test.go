package report_test

import (
	"encoding/json"
	"testing"

	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/truth"
)

func TestJSONReadsBack(t *testing.T) {
	for _, recording := range truth.Recordings(t, "../../pcaps") {
		result, err := dissector.AnalyzeFile(recording.Path)
		if err != nil {
			t.Fatal(err)
		}
		first, _ := json.Marshal(result)
		var read report.Report
		if err := json.Unmarshal(first, &read); err != nil {
			t.Fatalf("%s: %v", recording.Name, err)
		}
		if second, _ := json.Marshal(read); string(first) != string(second) {
			t.Errorf("%s: wrote %s, then %s", recording.Name, first, second)
		}
	}
}

func TestOnlyRealSeveritiesAreRead(t *testing.T) {
	for text, want := range map[string]report.Severity{"note": report.Note, "error": report.Error, "none": 0, "Error": 0, "": 0} {
		var got report.Severity
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %v and error %v, want %v", text, got, err, want)
		}
	}
}
