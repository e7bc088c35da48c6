package viewer

import (
	"testing"

	"github.com/gdamore/tcell/v2"
)

func TestOverviewLeadsFromAFindingToItsMessage(t *testing.T) {
	d := view(t, stall3)
	d.shows(`Hob's uplink was dead for 1.5 s`, `(?s)warning .*lockstep.stall.*note .*sequence.loss`, `Dead Letter Office: Fenwick, Gilda and Hob`, `\? help  q quit`)
	d.keys("Enter").highlights(`569 +3.392 +Gilda +Hob +PEER_REQUEST wanted_frame=81`).shows(`warning +Hob's uplink was dead`)
	d.keys("Esc j G Enter").highlights(`597 .* Hob`)
	d.keys("Esc Right Enter").shows(`Session 1: POSTAL match "Dead Letter Office"`)
}

func TestOverviewPutsTheWorstFirst(t *testing.T) {
	d := view(t, faultsUDP)
	d.highlights(`error +The server sent client 127.0.0.5:40004`).keys("G").highlights(`warning +Client 127.0.0.14:40013`)
	d.keys("j").highlights(`1 +error +OpenCity`).keys("G").highlights(`15 +ok +OpenCity`)
	d.keys("PgUp g k g j Enter").shows(`following session 5`).highlights(`47 .*DAT`).lacks(`127.0.0.5:`)
	d.keys("f").lacks(`following`).shows(`47 of 144`).highlights(`47 .*DAT`)
}

func TestMovingThroughMessages(t *testing.T) {
	d := view(t, faultsUDP).keys("Tab").shows(` 1 of 144`)
	for _, step := range [][2]string{{"j j Down", "4"}, {"k", "3"}, {"PgDn", "12"}, {"G", "144"}, {"Up PgUp", "134"}, {"g", "1"}, {"k", "1"}, {"End j", "144"}} {
		d.keys(step[0]).shows(` ` + step[1] + ` of 144`).highlights(`▸. +` + step[1] + ` `)
	}
}

func TestSelectedFieldHighlightsItsBytes(t *testing.T) {
	d := view(t, stall3).keys("Enter Enter j j j j j")
	d.highlights(`postal.wanted_frame: 81`).highlights(`(?m)^00 51\.Q$`)
	d.keys("j j l j")
	if nodes := d.messages.nodes(d.messages.selected()); nodes[d.messages.tree.cursor].depth != 2 {
		t.Errorf("the input did not unfold:\n%s", d.text())
	}
	d.keys("h").highlights(`- postal.input`).keys("h").highlights(`\+ postal.input`)
	d.keys("g Enter").shows(`from: 127.0.0.11:61667`, `transport: UDP`)
	d.keys("Esc").highlights(`569 .*PEER_REQUEST`)
}

func TestEveryFieldMakesAFilterThatFindsIt(t *testing.T) {
	for _, path := range []string{"../../../../pcaps/postal/rare.pcap", "../../../../pcaps/opencity/clean-tcp6.pcap", "../../../../pcaps/postal/lossy4-oneside.pcap", faultsUDP} {
		d := view(t, path)
		d.messages.tree.toggled = map[string]bool{packetBranch: true, "input0": true}
		d.selection.showSignals(true)
		for id := range min(d.state.End(), 150) {
			m, _ := d.state.Reader().Read(id)
			for _, n := range d.messages.nodes(m) {
				if err := d.selection.setFilter(n.filter); err != nil || !d.selection.passes(d.state, id) {
					t.Fatalf("%s, packet %d: %s: %v", path, m.At.Packet, n.filter, err)
				}
			}
		}
	}
	view(t, stall3).keys("Enter Enter j j j j j = Enter").shows(`filter: postal.wanted_frame == 81`).lacks(`PEER_INPUT`)
}

func TestRequestAndReply(t *testing.T) {
	d := view(t, faultsUDP).filter("message == PIN").shows(`1 of 2`)
	d.keys("r").highlights(`132 .*PON`).shows(`The filter hid this message`)
	d.keys("r").highlights(`PIN`).keys("j r").shows(`This PIN has no request or reply`)
	d.keys("/ Up").shows(`Filter: message == PIN`)
}

func TestFilterPrompt(t *testing.T) {
	d := view(t, stall3).filter("udp && postal.frm == 2")
	d.shows(`did you mean postal.from\?`)
	x, y := d.find("postal.frm ==")
	if pointerX, pointerY := d.find("▼▼▼▼▼▼▼▼▼▼ "); pointerX != x || pointerY != y-1 {
		t.Errorf("the pointer is off:\n%s", d.text())
	}
	d.keys("Tab").shows(`Filter: udp && postal.from == 2`).keys("Enter").shows(`1 of 366`).lacks(`\d +Gilda `)

	d.keys("/ Ctrl-U").types("postal.wan").keys("Tab").shows(`Filter: postal.wanted_frame `)
	d.keys("Ctrl-W").types("message == peer").shows(`PEER_INPUT  PEER_REQUEST`)
	d.keys("Tab").shows(`== PEER_ `).keys("Tab").shows(`== PEER_INPUT`).keys("Tab").shows(`== PEER_REQUEST`)
	d.keys("Enter").shows(`5 of 36 `)
	d.keys("/ Ctrl-U Up Up").shows(`Filter: udp && `).keys("Esc").shows(`filter: message`)
	d.filter("time > 100").shows(`No message matches`).keys("c").shows(`of 1,174`)
	d.filter("udp &&").shows(`▼`, `Filter: udp &&`)
}

func TestStartingFilterSeesFindingsAndSessions(t *testing.T) {
	options := optionsFor(contents(t, faultsUDP))
	options.Filter = "finding && session in {4 5}"
	loaded(t, options).shows(`1 of 2 `, `E +24 `, `E +47 `)
}

func TestTimelineShowsWhoStalled(t *testing.T) {
	d := view(t, stall3).keys("3")
	d.shows(`(?s)Fenwick.*~waiting~.*Gilda.*~waiting~.*Hob.*stall 1.5 s`, `Play stood still for 1.5 s at frame 81 \(uplink: Hob\)`, `Hob at 3.[23]\d\d s +0 messages · frame 80`)
	d.keys("k l l").shows(`Gilda waited 1.5 s at frame 81`, `1 request`)
	d.keys("Enter").highlights(`3\.[456]\d\d +Gilda +Hob +PEER_REQUEST`)
	d.keys("Esc + +").shows(`zoom 4x`, `3\d ms a column`, `3.5 s`).lacks(` 6 s`)
	d.keys("PgDn PgDn PgDn").lacks(`waiting~`).keys("N N").shows(`waiting~`, `Hob's uplink was dead`)
	d.keys("g").shows(` 0.0 s`).keys("G").shows(`8.0 s`).keys("- -").lacks(`zoom \d`)
	d.keys("+ 0 g n").shows(`Level 1 starts at frame 0`).keys("N").shows(`no more events`)
}

func TestTimelineShowsLoss(t *testing.T) {
	view(t, lossy4).keys("3").shows(`Brindle.*x`, `Cass.*x`, `Dorrit.*x`, `Ebon.*x`)
}

func TestTimelineHasALaneForEachClient(t *testing.T) {
	d := view(t, faultsUDP).keys("3")
	d.shows(`16 clients`, `127.0.0.2:40001 .*2.6 s ◆─+E late-reply`, `127.0.0.3:40002 .*no answer`, `127.0.0.9:40008 .*M map refused`, `Map short: 6,924 of 7,948 bytes`)
	d.keys("j 4").shows(`Session 5:`).keys("3 f").shows(`following session 5`).lacks(`127.0.0.2:`)
	d.keys("f 1 g j j j j j t").shows(`127.0.0.2:40001 at 17.621 s`).keys("h").shows(`PIN answered in 2.6 s`)
	d.keys("l Enter").highlights(`132 .*PON`).keys("g t").shows(`127.0.0.2:40001 at 0.000 s`)
}

func TestSessionScreen(t *testing.T) {
	d := view(t, stall3).keys("4")
	d.shows(`24.6 frames/s`, `to Fenwick +to Gilda +to Hob`, `Hob +~14.5% 0.9 ms +~14.5% 0.9 ms`, `Gilda +0% 0.9 ms +0% 1.3 ms`)
	d.keys("G").shows(`Max silence`).keys("s").shows(`No map was transferred`)
	view(t, lossy4).resize(50, 60).keys("4").shows(`(?s)to Brindle +to Cass.*to Dorrit +to Ebon`).keys("G").shows(`Chat`)

	d = view(t, faultsUDP).keys("4").shows(`Map 1 +█+░+ +87% +short +6,924 of 7,948 bytes`)
	d.keys("[ [ [").shows(`Session 1:`, `127.0.0.2:40001 +1 +1 +2.6 s +2.6 s`).keys("[").shows(`Session 16:`, `visit my city now`)
	d.keys("Enter").shows(`1 of 5 · following session 16`)
}

func TestHelpAndTabs(t *testing.T) {
	d := view(t, stall3).keys("Backtab Backtab ?").shows(`(?s)Timeline.*zoom in.*Everywhere`)
	d.keys("G").shows(`playtap fields`).keys("Esc").shows(`stall 1.5 s`).keys("q")
	if d.ctx.Err() == nil {
		t.Error("q did not quit")
	}
}

func TestMouse(t *testing.T) {
	d := view(t, stall3).click("Hob sends").highlights(`bandwidth.exceeded`).click("Hob sends").highlights(`▸i +61 `)
	d.click("1 Overview").click("Fenwick and Gilda").click("Fenwick and Gilda").click("571 ").highlights(`571 `)
	d.mouseOn("571 ", tcell.WheelDown).highlights(`574 `)
	d.click("51 00").highlights(`wanted_frame: 81`)
	d.click("Timeline").click("waiting~").shows(`Fenwick waited 1.5 s`).mouseOn("waiting~", tcell.WheelUp).shows(`zoom 2x`)
	d.click("Session").mouseOn("Loss and jitter", tcell.WheelDown).lacks(`Session 1:`)
}
