package text

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"testing"
	"time"

	"playtap/replay"
)

func TestJUnitWithHostileNames(t *testing.T) {
	const hostile = "]]></failure><x a=\"&\x00\x1b\xff\uffff"
	difference := replay.Difference{Kind: replay.Different, To: hostile, Want: hostile, Got: hostile}
	result := &replay.Result{Sessions: []*replay.Session{
		{Verdict: replay.Match, HostName: hostile, StandIns: []string{hostile}},
		{Verdict: replay.Diverged, Reason: hostile, Differences: []replay.Difference{difference}, Exchange: []string{hostile}},
		{Verdict: replay.Skipped, Reason: hostile},
	}}
	var out bytes.Buffer
	if err := JUnit(&out, []Outcome{{File: hostile, Result: result, Took: 1500 * time.Millisecond}, {File: "absent", Err: errors.New(hostile)}}); err != nil {
		t.Fatal(err)
	}
	elements, counts := map[string]int{}, ""
	for decoder := xml.NewDecoder(&out); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok {
			elements[start.Name.Local]++
			counts = cmp.Or(counts, fmt.Sprint(start.Attr))
		}
	}
	want := map[string]int{"testsuites": 1, "testsuite": 2, "testcase": 4, "failure": 1, "error": 1, "skipped": 1, "system-out": 1}
	if !maps.Equal(elements, want) || counts != "[{{ tests} 4} {{ failures} 1} {{ errors} 1} {{ time} 1.500}]" {
		t.Errorf("the elements are %v, and the counts %s", elements, counts)
	}
}
