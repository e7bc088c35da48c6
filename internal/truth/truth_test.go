package truth_test

import (
	"encoding/json"
	"testing"

	"playtap/internal/truth"
)

func TestRules(t *testing.T) {
	const note, warning = `{"code":"a","severity":"note"}`, `{"code":"b","severity":"warning"}`
	for _, test := range []struct {
		want, got string
		match     bool
	}{
		{`"server":"x"`, `"server":"x","extra":1`, true},
		{`"server":"x"`, `"server":"y"`, false},
		{`"last_frame":0`, ``, false},
		{`"chat":[]`, `"chat":null`, true},
		{`"chat":[]`, `"chat":["hi"]`, false},
		{`"messages":{"ACK":1}`, `"messages":{"ACK":1,"NCK":0}`, true},
		{`"messages":{"ACK":1}`, `"messages":{"ACK":1,"NCK":1}`, false},
		{`"keepalive":{"max_rtt_ms":10}`, `"keepalive":{"max_rtt_ms":15}`, true},
		{`"keepalive":{"max_rtt_ms":10}`, `"keepalive":{"max_rtt_ms":15.1}`, false},
		{`"keepalive":{}`, ``, false},
		{`"stalls":[{"ms":900}]`, `"stalls":[{"ms":700}]`, true},
		{`"stalls":[{"ms":900}]`, `"stalls":[{"ms":699}]`, false},
		{`"links":[{"lost":1}]`, `"links":[{"lost":3}]`, true},
		{`"links":[{"lost":34}]`, `"links":[{"lost":40}]`, true},
		{`"links":[{"lost":34}]`, `"links":[{"lost":41}]`, false},
		{`"links":[{"lost":0}]`, `"links":[{"lost":1}]`, false},
		{`"senders":[{"lost":30}]`, `"senders":[{"lost":31}]`, false},
		{`"findings":["b","a"]`, `"findings":[` + note + `,` + warning + `,` + note + `]`, true},
		{`"findings":[]`, `"findings":[` + note + `]`, false},
		{`"has_findings":["b"]`, `"findings":[` + note + `]`, false},
		{`"quiet":true`, `"findings":[` + note + `]`, true},
		{`"quiet":true`, `"findings":[` + warning + `]`, false},
		{`"quiet":true,"has_findings":["b"]`, `"findings":[` + warning + `]`, true},
	} {
		var answers truth.Answers
		if err := json.Unmarshal([]byte(`{"sessions":[{`+test.want+`}]}`), &answers); err != nil {
			t.Fatal(err)
		}
		if found := answers.DifferencesJSON([]byte(`{"sessions":[{` + test.got + `}]}`)); (len(found) == 0) != test.match {
			t.Errorf("%s against %s: differences %q, want a match: %t", test.got, test.want, found, test.match)
		}
	}
}

func TestTotals(t *testing.T) {
	answers := truth.Answers{Packets: new(int64(3))}
	for got, want := range map[string]int{`{"packets":3}`: 0, `{"packets":4}`: 1, `{"sessions":[{}]}`: 2, `[`: 1} {
		if found := answers.DifferencesJSON([]byte(got)); len(found) != want {
			t.Errorf("%s: differences %q, want %d", got, found, want)
		}
	}
}
