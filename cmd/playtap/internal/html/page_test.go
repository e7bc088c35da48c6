package html

import (
	"fmt"
	stdhtml "html"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
)

const recordings = "../../../../pcaps/"

func collect(t *testing.T, path string) (*Collector, *report.Report) {
	t.Helper()
	file, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	c := NewCollector()
	r, err := dissector.Analyze(t.Context(), file, c.Options())
	if err != nil {
		t.Fatal(err)
	}
	r.File = path
	return c, r
}

func render(t *testing.T, c *Collector, r *report.Report, all bool) string {
	t.Helper()
	var out strings.Builder
	if err := c.Write(&out, r, all); err != nil {
		t.Fatal(err)
	}
	checkSound(t, out.String())
	return out.String()
}

func pageOf(t *testing.T, recording string) string {
	t.Helper()
	c, r := collect(t, recordings+recording)
	return render(t, c, r, false)
}

func sectionOf(t *testing.T, recording string) section {
	t.Helper()
	c, r := collect(t, recordings+recording)
	sections := newPage(r, c.groups(r), false).Sections
	if len(sections) != 1 {
		t.Fatalf("%s has %d sections", recording, len(sections))
	}
	return sections[0]
}

// values are those of one attribute, wherever it occurs.
func values(page, attribute string) (all []string) {
	for _, rest := range strings.Split(page, " "+attribute+`="`)[1:] {
		all = append(all, rest[:strings.IndexByte(rest, '"')])
	}
	return all
}

// checkSound wants ids to be unique, links to lead to one, and numbers to be numbers.
func checkSound(t *testing.T, page string) {
	t.Helper()
	ids := map[string]bool{}
	for _, id := range values(page, "id") {
		if ids["#"+id] {
			t.Errorf("the id %q is used twice", id)
		}
		ids["#"+id] = true
	}
	for _, link := range values(page, "href") {
		if !ids[link] && link != "data:," {
			t.Errorf("%q leads nowhere on the page", link)
		}
	}
	for _, bad := range []string{"NaN", "Inf%", "Inf<", "Zgotmpl", `width="-`, ` src="`} {
		if strings.Contains(page, bad) {
			t.Errorf("the page contains %q", bad)
		}
	}
}

func TestEveryFindingLinksToItsMark(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "*/*.pcap")
	linked := 0
	for _, path := range paths {
		c, r := collect(t, path)
		page := render(t, c, r, false)
		if !strings.Contains(stdhtml.UnescapeString(page), ">"+summary.VerdictBesideBlame(r)+"</") {
			t.Errorf("%s: no verdict", path)
		}
		for _, f := range r.Ranked() {
			if f.Session == nil || f.Time == nil {
				continue
			}
			if linked++; !strings.Contains(page, fmt.Sprintf(`<a href="#mark-%d">%s</a>`, f.Number, summary.Place(f))) {
				t.Errorf("%s: finding %d has no link", path, f.Number)
			}
		}
	}
	if linked < 20 {
		t.Errorf("only %d findings were checked", linked)
	}
}

func TestOddCapturesGetAPage(t *testing.T) {
	paths, _ := filepath.Glob("../../../../capture/testdata/odd/linktype-*")
	for _, path := range append(paths, "../../../../capture/testdata/odd/snaplen-0.pcap") {
		c, r := collect(t, path)
		if page := render(t, c, r, false); !strings.Contains(page, "No OpenCity or POSTAL traffic was found.") || strings.Contains(page, "<figure") {
			t.Errorf("%s: the page does not say that there is no game", path)
		}
	}
}

// valueAt reads a place off an axis as a person would: from its first two labels.
func valueAt(t *testing.T, a axis, at percent) float64 {
	t.Helper()
	var labels [2]float64
	for i := range labels {
		var err error
		if labels[i], err = strconv.ParseFloat(strings.ReplaceAll(a.Ticks[i].Label, ",", ""), 64); err != nil {
			t.Fatal(err)
		}
	}
	return labels[0] + (labels[1]-labels[0])*float64((at-a.Ticks[0].At)/(a.Ticks[1].At-a.Ticks[0].At))
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(got >= want-tolerance && got <= want+tolerance) {
		t.Errorf("%s reads as %g, want %g", what, got, want)
	}
}

func TestAStallIsFlatAndOnItsCulpritsLane(t *testing.T) {
	s := sectionOf(t, "postal/stall3.pcap")
	for _, l := range s.Timeline.Lanes[1:] {
		if want := map[bool]string{true: "stall", false: "waiting"}[l.Label == "Hob"]; len(l.Spans) != 1 || l.Spans[0].Class != want {
			t.Errorf("%s has %+v, want one %s", l.Label, l.Spans, want)
		}
	}
	frames := s.Plots[1]
	band := frames.Bands[0]
	near(t, "the stall's length", valueAt(t, frames.X, band.X+band.Width)-valueAt(t, frames.X, band.X), 1.5, 0.1)
	for _, series := range frames.Series {
		inside := 0
		for pair := range strings.SplitSeq(series.Path[1:], "L") {
			var x, y float64
			if _, err := fmt.Sscan(pair, &x, &y); err != nil {
				t.Fatal(err)
			}
			if at := percent(x / 100); at > band.X+1 && at < band.X+band.Width-1 {
				inside++
				near(t, series.Label+"'s frame", valueAt(t, frames.Y, percent(y/100).Down()), 81, 2.5)
			}
		}
		if inside < 10 {
			t.Errorf("%s has %d points in the stall", series.Label, inside)
		}
	}
}

func TestLossMatrix(t *testing.T) {
	var got []string
	for _, row := range sectionOf(t, "postal/stall3.pcap").Matrix.Rows {
		for _, cell := range row.Cells {
			got = append(got, cell.Text)
		}
	}
	// Hob, the last sender, lost 62 of 428.
	if want := []string{"", "0", "0", "0", "", "0", "14.5", "14.5", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if m := sectionOf(t, "postal/clean4-oneside.pcap").Matrix; !m.Partial || m.Rows[0].Cells[1].Text != "-" {
		t.Errorf("a link outside the capture shows as %+v", m.Rows[0].Cells[1])
	}
}

func TestOneServersClientsShareTheCharts(t *testing.T) {
	s := sectionOf(t, "opencity/faults-udp.pcap")
	if len(s.Timeline.Lanes) != 16 {
		t.Errorf("%d lanes", len(s.Timeline.Lanes))
	}
	trips := s.Plots[0]
	near(t, "the limit", valueAt(t, trips.Y, trips.Rules[0].Y), 2, 0.001)
	near(t, "the late PON", valueAt(t, trips.Y, trips.Series[0].Points[0].Y), 2.6, 0.01)
	if top := trips.Y.Ticks[len(trips.Y.Ticks)-1]; top.Label != "none" || trips.Series[1].Points[0].Y != top.At {
		t.Errorf("the unanswered PIN is at %v, and the top row is %+v", trips.Series[1].Points[0].Y, top)
	}
	for i, kB := range []float64{6.924, 8.460, 7.948, 7.948} {
		series := s.Transfers.Series[i]
		near(t, series.Label, valueAt(t, s.Transfers.Y, series.Points[len(series.Points)-1].Y), kB, 0.001)
	}
	near(t, "the declared size", valueAt(t, s.Transfers.Y, s.Transfers.Rules[0].Y), 7.948, 0.001)
}

const hostile = "\"'></title></svg><img src=x>\u202e\x1b"

// hostilePage has such text wherever a capture can put text.
func hostilePage(t *testing.T, recording string) string {
	c, r := collect(t, recordings+recording)
	r.File = "<b>\u202e"
	for _, s := range r.Sessions {
		s.Server += hostile
		s.ChatLines = append(s.ChatLines, report.ChatLine{Time: s.Time, Speaker: hostile, To: hostile, Text: hostile})
		for i := range s.Findings {
			s.Findings[i].Text += hostile
		}
		if s.OpenCity != nil {
			s.Client, s.Version = hostile, hostile
			continue
		}
		for i := range s.Blame {
			s.Blame[i].Summary, s.Blame[i].Text, s.Blame[i].Advice = hostile, hostile+". "+hostile, hostile
		}
		s.HostName, s.Settings.LevelName = hostile, hostile
		for i := range s.Players {
			s.Players[i].Name = hostile
		}
	}
	return render(t, c, r, false)
}

func TestCapturedTextStaysText(t *testing.T) {
	raw := regexp.MustCompile("<img|<b>\\\\|'>|[\u202e\x1b]")
	for _, recording := range []string{"postal/stall3.pcap", "postal/rare.pcap", "opencity/faults-udp.pcap"} {
		page := hostilePage(t, recording)
		if at := raw.FindStringIndex(page); at != nil {
			t.Errorf("%s: unescaped text after %q", recording, page[max(at[0]-120, 0):at[1]])
		}
		for _, want := range []string{`&lt;img src=x&gt;\u202e\x1b`, `<title>&lt;b&gt;\u202e`} {
			if !strings.Contains(page, want) {
				t.Errorf("%s: no %s", recording, want)
			}
		}
	}
}

func TestAMalformedPeerDatagramGetsAPage(t *testing.T) {
	c, r := collect(t, "testdata/malformed.pcap")
	if page := render(t, c, r, false); !strings.Contains(page, "malformed peer datagram") {
		t.Error("the page does not tell of it")
	}
}
