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

func TestAnotherGamesPartIsEmpty(t *testing.T) {
	match := report.Session{Postal: &report.Postal{HostName: "Yard"}}
	city := report.Session{OpenCity: &report.OpenCity{Transport: "udp"}}
	if match.AsPostal().HostName != "Yard" || city.AsOpenCity().Transport != "udp" || city.AsPostal().Stalls != nil || match.AsOpenCity().Transfers != nil {
		t.Errorf("got %+v and %+v", city.AsPostal(), match.AsOpenCity())
	}
}
