package filter

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"playtap/dissector/report"
	"playtap/internal/safe"
)

// mistakes mark the spot with « and ».
var mistakes = []struct{ text, message, suggestion string }{
	{"«postal.nmae» == x", "not a field", "postal.name"},
	{"udp && «severity»", "not a field", "finding.severity"},
	{"«frame.num» > 1", "not a field", "frame.number"},
	{"frame.time > «25:00:00»", "holds a time", ""},
	{"frame.time > «9999-01-01»", "holds a time", ""},
	{`frame.time > «"21:04:05 XYZT"»`, "holds a time", ""},
	{"frame.time > «2026-12-26 21:04:05»", "needs quotes", `"2026-12-26 21:04:05"`},
	{"frame.time in {23:00..«01:00»}", "runs forward", ""},
	{"postal.from < «Hob»", "a whole number", ""},
	{"«tcp.flags.reset» == 1", "not a field", "signal"},
	{"«TCP»", "not a field", "tcp"},
	{"«JOINED»", "not a field", "message == JOINED"},
	{"«lockstep.stall»", "not a field", "finding == lockstep.stall"},
	{"«xyzzyplugh»", "not a field", ""},
	{"message == «JOIND»", "not a value of message", "JOINED"},
	{`finding == «"lockstep.stal"»`, "not a value of finding", `"lockstep.stall"`},
	{"opencity.command == «MPA»", "not a value", "MAP"},
	{"message < «PING»", "no place in an order", ""},
	{"frame.number == «abc»", "holds a whole number", ""},
	{`frame.number == «"5"»`, "holds a whole number", ""},
	{"frame.number == «1.5»", "holds a whole number", ""},
	{"tcp.port == «70000»", "holds 0 to 65535", ""},
	{"postal.input.fire == «2»", "holds 0 to 1", ""},
	{"time > «soon»", "holds seconds", ""},
	{"ip.addr == «::1»", "holds an IPv4 address", ""},
	{"ip.addr == «10.0.0.0/33»", "holds an IPv4 address", ""},
	{"ipv6.addr == «10.0.0.1»", "holds an IPv6 address", ""},
	{"opencity.version == «0.4»", "holds a version", ""},
	{"opencity.data == «a:b»", "holds bytes", ""},
	{"port == «ip.src»", "holds an IPv4 address", ""},
	{"port «contains» 1", "needs text or bytes", ""},
	{"port in {9..«1»}", "is empty", ""},
	{"port in {«}»", "expected a value", ""},
	{"port in «{»1, 2", "never closed", ""},
	{"port in «1»", "set in braces", ""},
	{"port «=» 1", "not an operator", "=="},
	{"port ==«»", "expected a value, not the end", ""},
	{"udp &&«»", "expected a field", ""},
	{"udp «tcp»", "expected an operator", ""},
	{"postal.text «contain» x", "expected an operator", "contains"},
	{"«(»udp", "never closed", ""},
	{"udp«)»", "closes nothing", ""},
	{`postal.text == «"hi»`, "no closing quote", ""},
	{`postal.text == "a«\q»"`, "not a valid escape", ""},
	{`postal.text == «'»hi'`, "double quotes", ""},
	{`postal.text ~ «"("»`, "missing closing )", ""},
	{"«len»(postal.text) > 1", "functions are not supported", ""},
	{"udp «\x1b»", `unexpected "\x1b"`, ""},
	{strings.Repeat("(", maxDepth) + "«(»udp", "nested", ""},
	{strings.Repeat("!", maxDepth) + "«!»udp", "nested", ""},
	{strings.Repeat(" ", maxLength) + "«udp»", "longer than", ""},
}

var unmark = strings.NewReplacer("«", "", "»", "")

func mistakeIn(t *testing.T, text string) *Error {
	t.Helper()
	_, err := Compile(text)
	mistake, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("%s: got %v", text, err)
	}
	return mistake
}

func TestMistakes(t *testing.T) {
	for _, want := range mistakes {
		text := unmark.Replace(want.text)
		got := mistakeIn(t, text)
		end := got.Offset + got.Length
		marked := text[:got.Offset] + "«" + text[got.Offset:end] + "»" + text[end:]
		if marked != want.text || !strings.Contains(got.Message, want.message) || got.Suggestion != want.suggestion {
			t.Errorf("got %s: %v\nwant %v", marked, got, want)
		}
	}
}

func TestCaret(t *testing.T) {
	for text, want := range map[string]string{
		"postal.name == \"日本\x1b\" &&\nupd": "postal.name == \"日本\\x1b\" && upd\n" + strings.Repeat(" ", 29) + "^~~",
		"udp ||":                            "udp ||\n      ^",
		strings.Repeat("udp || ", 20) + "upd" + strings.Repeat(" || udp", 20): "… udp || udp || udp || udp || udp || upd || udp || u…\n" + strings.Repeat(" ", 37) + "^~~",
	} {
		if shown, pointer := mistakeIn(t, text).Caret(text); shown+"\n"+pointer != want {
			t.Errorf("got\n%s\n%s\nwant\n%s", shown, pointer, want)
		}
	}
}

func TestComplete(t *testing.T) {
	for prefix, want := range map[string]string{
		"ip.":                                 "ip.addr ip.dst ip.src",
		"udp && !(FIND":                       "finding finding.severity finding.text",
		"message == peer":                     "PEER_INPUT PEER_REQUEST",
		`postal.type eq "JOINE`:               "JOINED",
		"finding in {chat.flood, lockstep.st": "lockstep.stall",
		"finding.severity not in {":           "error note warning",
		"finding.severity >= ":                "error note warning",
		"postal.context == ":                  "lobby",
		"port == ":                            "",
		"udp ip":                              "",
		"message in {PING} P":                 "",
		`postal.text == "it is a messag`:      "",
	} {
		if got := strings.Join(Complete(prefix), " "); got != want {
			t.Errorf("%s: got %q, want %q", prefix, got, want)
		}
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	for _, f := range Fields() {
		if compile(t, f.Name); f.Description == "" || f.Type() == "" {
			t.Errorf("%s has type %q and description %q", f.Name, f.Type(), f.Description)
		}
	}
}

func TestEveryFindingCodeIsKnown(t *testing.T) {
	source, err := os.ReadFile("../../../../dissector/report/finding.go")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, match := range regexp.MustCompile(`Code = "(.*)"`).FindAllSubmatch(source, -1) {
		want = append(want, string(match[1]))
	}
	if got := Complete("finding == "); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzCompile(f *testing.F) {
	for _, meaning := range meanings {
		f.Add(meaning[0])
	}
	for _, mistake := range mistakes {
		if len(mistake.text) < maxLength {
			f.Add(unmark.Replace(mistake.text))
		}
	}
	subjects := samples()
	f.Fuzz(func(t *testing.T, text string) {
		Complete(text, match)
		filter, err := Compile(text)
		if err != nil {
			shown, _ := err.(*Error).Caret(text)
			if printed := shown + err.Error(); safe.Text(printed) != printed {
				t.Errorf("the error %q is not safe to print", printed)
			}
			return
		}
		if hint := filter.Hint([]*report.Session{match}); safe.Text(hint) != hint {
			t.Errorf("the hint %q is not safe to print", hint)
		}
		matched := matching(filter, subjects)
		if got := matching(filter, bare(filter, subjects)); got != matched {
			t.Errorf("matches %q, but %q with only what it says it needs", matched, got)
		}
		if opposite, err := Compile("!(" + text + ")"); err == nil {
			if rest := matching(opposite, subjects); len(rest)+len(matched) != len(subjects) || strings.ContainsAny(rest, matched) {
				t.Errorf("matches %q, and its negation %q", matched, rest)
			}
		}
	})
}
