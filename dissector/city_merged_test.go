package dissector_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/synth"
)

const (
	// greet shares enough packets each way to set the clocks by.
	greet = join + ">NFO <ACK:a-town >NFO <ACK:a-town "
	ask   = greet + ">MAP <ACK=2000 "
	dat   = " <DAT*500 "
	// farewell also shows that both captures ran to the end.
	farewell = leave + " 5s"
)

// endsCase wants an outline, and a sentence that holds says.
type endsCase struct{ name, script, want, says string }

func (c endsCase) check(t *testing.T, r *report.Report) {
	t.Helper()
	wantOutline(t, r, c.want)
	var texts []string
	for _, finding := range r.Ranked() {
		texts = append(texts, finding.Text)
	}
	if all := strings.Join(texts, "\n"); !strings.Contains(all, c.says) {
		t.Errorf("no finding says %q:\n%s", c.says, all)
	}
}

var endsOnBothTransports = []endsCase{
	{"clean", ask + dat + dat + dat + dat + ">ACK=2000 <PIN >PON" + farewell, "[complete]", ""},
	{"map never sent whole", ask + dat + dat + dat + "3s" + farewell, "[short transfer.short]", "1,500 bytes of a map declared as 2,000 bytes: 500 bytes were never sent"},
	{"client gives up at once", ask + dat + dat + dat + farewell, "[short transfer.short]", "500 bytes were not yet sent"},
	{"client leaves before the last piece", ask + dat + dat + dat + "+1s<DAT*500 >DNT +1s<ACK 5s", "[short transfer.short]", "500 bytes were sent and had not arrived"},
	{"last piece slow", ask + dat + dat + dat + "+2.5s<DAT*500 2.6s >ACK=2000" + farewell, "[complete]", ""},
	{"no closing ACK", ask + dat + dat + dat + dat + "3s" + farewell, "[complete transfer.unconfirmed]", "sent no closing ACK"},
	{"overrun behind the closing ACK", ask + dat + dat + dat + dat + "+50ms<DAT*500 >ACK=2000 1s" + farewell, "[overrun transfer.overrun]", "2,500 bytes"},
	{"client late", greet + "<PIN 2.5s >PON 30s", "[keepalive.late-reply]", "was late: a PON came after 2,541 ms, of which the client took 2,501 ms and the line 40 ms"},
	{"PIN slow", greet + "+2.5s<PIN 2.5s >PON 30s", "[keepalive.late-reply]", "The line to client 10.0.0.2:40001 was late: a PON came after 2,541 ms, of which the client took 1 ms"},
	{"PON slow", greet + "<PIN +2.5s>PON 30s", "[keepalive.late-reply]", "the client took 1 ms and the line 2,540 ms"},
	{"both slow", greet + "<PIN 1.2s +1.2s>PON 30s", "[keepalive.late-reply]", "and its line were late together"},
	{"client silent", greet + "<PIN 30s", "[keepalive.no-reply]", "received a PIN and sent no PON"},
	{"client silent after a slow PIN", greet + "+2.5s<PIN 2.2s 30s", "[keepalive.no-reply]", "received a PIN and sent no PON"},
	{"client's capture over", greet + "<PIN c- 30s", "[keepalive.no-reply]", "did not answer a PIN"},
	{"client's capture over before the PIN", greet + "1s c- <PIN >PON" + farewell, "[]", ""},
	{"server's capture over", greet + "1s s- <PIN >PON" + farewell, "[]", ""},
	{"server's capture over before a late PON", greet + "1s s- <PIN 2.5s >PON 30s", "[keepalive.late-reply]", "answered a PIN after 2,501 ms"},
	{"PIN crosses DNT", greet + "+100ms<PIN >DNT +100ms<ACK 30s", "[]", ""},
	{"DNT slow", greet + "+2.5s>DNT 2.5s <ACK 5s", "[]", ""},
	{"DNT ignored", greet + ">DNT 5s", "[disconnect.unanswered]", "The server did not acknowledge"},
	{"no PIN", greet + "20s" + farewell, "[keepalive.not-sent]", ""},
	{"flood", greet + ">MSG 0.5s >MSG 30s", "[chat.flood]", "apart; the limit"},
	{"flood by the line", greet + "+0.3s>MSG 1.1s >MSG 30s", "[chat.flood]", "1,121 ms apart, but the line brought them to the server 821 ms apart"},
	{"client's capture drops a piece", ask + dat + "c!<DAT*500" + dat + dat + ">ACK=2000" + farewell, "capture.dropped [complete]", ""},
	{"server's capture drops a piece", ask + dat + "s!<DAT*500" + dat + dat + ">ACK=2000" + farewell, "capture.dropped [complete]", ""},
	{"client's capture misses a piece", ask + dat + "c~<DAT*500" + dat + dat + ">ACK=2000" + farewell, "[complete]", ""},
	{"client's capture misses a PIN", greet + "c~<PIN >PON" + farewell, "[]", ""},
	{"server's capture misses a request", greet + "s~>NFO <ACK:here" + farewell, "[]", ""},
	{"client's capture stops in a map", ask + dat + "c-" + dat + dat + dat + ">ACK=2000" + farewell, "[complete]", ""},
	{"server's capture stops in a short map", ask + dat + "s-" + dat + dat + "3s" + farewell, "[short transfer.short]", "lost or never sent"},
	{"server's capture starts late", "s- " + join + "s+ >NFO <ACK:a >NFO <ACK:b >NFO <ACK:c" + farewell, "[]", ""},
}

var endsOnUDP = []endsCase{
	{"pieces lost", ask + dat + "x<DAT*500 x<DAT*500" + dat + "3s" + farewell, "[short sequence.loss transfer.short]", "1,000 bytes were lost on the way (pieces 2-3 of the 4 sent)"},
	{"lost and never sent", ask + "x<DAT*500" + dat + dat + "3s" + farewell, "[short sequence.loss transfer.short]", "(piece 1 of the 3 sent) and 500 bytes were never sent"},
	{"every piece lost", ask + "x<DAT*500 x<DAT*500 x<DAT*500 x<DAT*500 3s" + farewell, "[short sequence.loss transfer.short]", "received 0 bytes"},
	{"a loss hides an overrun", ask + dat + "x<DAT*500" + dat + dat + dat + "3s" + farewell, "[complete sequence.loss transfer.overrun transfer.unconfirmed]", "2,500 bytes"},
	{"pieces swapped", ask + dat + "+30ms<DAT*500" + dat + dat + ">ACK=2000" + farewell, "[complete transfer.reordered]", "changed the order"},
	{"piece repeated", ask + dat + "2<DAT*500" + dat + dat + ">ACK=2000" + farewell, "[overrun transfer.overrun]", "the line may have repeated"},
	{"both captures drop a piece", ask + dat + "c!s!<DAT*500" + dat + dat + ">ACK=2000" + farewell, "capture.dropped [holed]", ""},
	{"client's capture drops, and no closing ACK", ask + dat + "c!<DAT*500" + dat + dat + "3s" + farewell, "capture.dropped [complete transfer.unconfirmed]", "does not show whether"},
	{"MAP lost", greet + "x>MAP 1s >MAP <ACK=500" + dat + ">ACK=500" + farewell, "[unsized complete sequence.loss]", "to the server: 1 MAP"},
	{"size lost", greet + ">MAP x<ACK=500" + dat + "3s" + farewell, "[complete sequence.loss transfer.unconfirmed]", "the ACK with its size was lost"},
	{"closing ACK lost", greet + ">MAP <ACK=500" + dat + "x>ACK=500 3s" + farewell, "[complete sequence.loss]", ""},
	{"PIN lost", greet + "x<PIN 30s", "[keepalive.no-reply sequence.loss]", "A PIN did not reach client"},
	{"PON lost", greet + "<PIN x>PON 30s", "[keepalive.no-reply sequence.loss]", "its PON did not reach the server"},
	{"late PON lost", greet + "<PIN 2.5s x>PON 30s", "[keepalive.no-reply sequence.loss]", "took 2,501 ms to answer"},
	{"CNT lost", "1s 1s x>CNT 1s " + greet + farewell, "[sequence.loss]", "1 CNT"},
	{"DNT after a lost PON", greet + "<PIN x>PON 5s >DNT <NCK 5s", "[disconnect.unanswered keepalive.no-reply sequence.loss]", "after a PON was lost"},
	{"DNT lost", greet + "x>DNT 15s <PIN 30s", "[disconnect.unanswered sequence.loss]", "had not reached the server"},
	{"ACK to DNT lost", greet + ">DNT x<ACK 5s", "[sequence.loss]", "1 ACK"},
	{"NFO overtakes CNT", "+50ms>CNT >NFO <NCK 30ms <ACK >NFO <ACK:a >NFO <ACK:b" + farewell, "[]", ""},
	{"lost broadcast drops nobody", greet + "x>MSG 0.5s >MSG 20s" + farewell, "[chat.flood keepalive.not-sent sequence.loss]", ""},
}

var endsOnTCP = []endsCase{
	{"PIN resent", greet + "^2.5s<PIN 2.5s >PON 30s", "[keepalive.late-reply]", "The line to client"},
	{"PON resent", greet + "<PIN ^2.5s>PON 30s", "[keepalive.late-reply]", "the client took 1 ms and the line 2,540 ms"},
	{"PIN behind a hole", greet + "^2.5s<UNI <PIN >. 2.5s >. >PON 30s", "[keepalive.late-reply]", "The line to client"},
	{"line dead before a PIN", greet + "x<PIN 30s", "[keepalive.no-reply]", "A PIN did not reach client"},
	{"line dead before a PON", greet + "<PIN x>PON 30s", "[keepalive.no-reply]", "its PON did not reach the server"},
	{"line dead in a map", ask + dat + dat + "x<DAT*500 x<DAT*500 12s", "[short transfer.short]", "1,000 bytes were sent and had not arrived"},
	{"piece resent", ask + dat + "^3s<DAT*500" + dat + dat + "3s >. >ACK=2000" + farewell, "[complete]", ""},
	{"close behind the last piece", ask + dat + dat + dat + "+1s<DAT*500 +1s<FIN 1.1s >ACK=2000 5s", "[complete disconnect.abrupt]", ""},
	{"legacy", "<#2 >. 30s >#1 <. >FIN <FIN >. 5s", "[]", ""},
	{"legacy, killed", "<#2 >. 30s >FIN <FIN >. 5s", "[disconnect.abrupt]", "without DNT"},
}

func TestBothEndsOfAVisit(t *testing.T) {
	for tcp, cases := range map[bool][]endsCase{false: endsOnUDP, true: endsOnTCP} {
		for _, c := range slices.Concat(endsOnBothTransports, cases) {
			t.Run(fmt.Sprintf("%s, TCP %t", c.name, tcp), func(t *testing.T) {
				c.check(t, playEnds(tcp, c.script).merged(t, dissector.Options{}))
			})
		}
	}
}

func TestLineAndOwners(t *testing.T) {
	for _, c := range []struct {
		tcp                bool
		script             string
		toServer, toClient int64
	}{
		{false, ask + dat + "x<DAT*500 x<DAT*500" + dat + "x>NFO 3s" + farewell, 1, 2},
		{true, ask + dat + "^1s<DAT*500" + dat + dat + "1s >. >ACK=2000" + farewell, 0, 564},
		{true, ask + dat + "c~<DAT*500" + dat + dat + ">ACK=2000" + farewell, 0, 0},
		{true, ask + dat + "x<DAT*500 x<DAT*500 12s", 0, 1128},
	} {
		e := playEnds(c.tcp, c.script)
		r := e.merged(t, dissector.Options{})
		line := r.Sessions[0].Line
		if line == nil || line.RTTMS == nil || line.ToServer == nil || line.ToClient == nil {
			t.Fatalf("%s: line %+v", c.script, line)
		}
		if *line.RTTMS != 40 || line.ToServer.Lost != c.toServer || line.ToClient.Lost != c.toClient {
			t.Errorf("%s: %v ms, %+v and %+v", c.script, *line.RTTMS, *line.ToServer, *line.ToClient)
		}
		if r.Captures[atClient].Owner != "client 10.0.0.2:40001" || r.Captures[atServer].Owner != "server 10.0.0.1:7777" {
			t.Errorf("%s: owners %+v", c.script, r.Captures)
		}
		if alone := analyze(e.captures[atClient]).Sessions[0]; alone.Line != nil || alone.Transfers[0].Delivery != nil {
			t.Errorf("%s: one capture gives %+v", c.script, alone.OpenCity)
		}
	}
}

// Whatever the line does to a map, the merge gives the bytes that the client's own
// capture gives, and accounts for the rest.
func TestMergedMapIsWhatTheClientGot(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 14))
		pieces, unsent := 1+random.IntN(40), int64(random.IntN(3)*500)
		script := fmt.Sprintf("%s >MAP <ACK=%d ", greet, int64(pieces*500)+unsent)
		var lost []int
		for number := 1; number <= pieces; number++ {
			switch random.IntN(6) {
			case 0:
				script += "x"
				lost = append(lost, number)
			case 1:
				script += fmt.Sprintf("+%dms", 1+random.IntN(200))
			}
			script += "<DAT*500 "
		}
		e := playEnds(false, script+"3s"+farewell)
		var want, got []byte
		keep := func(into *[]byte) dissector.Options {
			return dissector.Options{OnMap: func(_ int, _ report.Transfer, data []byte) { *into = slices.Clone(data) }}
		}
		analyzeBatch(decode(e.captures[atClient]), keep(&want))
		d := e.merged(t, keep(&got)).Sessions[0].Transfers[0].Delivery
		if !bytes.Equal(got, want) {
			t.Errorf("seed %d: the merge gives %d bytes, which are not the client's %d", seed, len(got), len(want))
		}
		var named []int
		for _, piece := range d.LostPieces {
			named = append(named, piece.Number)
		}
		if !slices.Equal(named, lost) || *d.Lost != int64(500*len(lost)) || *d.Unsent != unsent {
			t.Errorf("seed %d: pieces %v lost and %d bytes unsent, want %v and %d", seed, named, *d.Unsent, lost, unsent)
		}
	}
}

func byTime(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) }

func TestEachClientOfAServerIsJudgedByItsOwnCapture(t *testing.T) {
	lossy := ask + dat + "x<DAT*500" + dat + dat + "3s" + farewell
	first := playEndsFrom(host(2, 40001), false, lossy)
	dropping := playEndsFrom(host(3, 40002), false, ask+dat+"c!<DAT*500"+dat+dat+">ACK=2000"+farewell)
	uncaptured := playEndsFrom(host(4, 40003), false, ask+dat+dat+dat+"3s"+farewell)
	server := slices.Concat(first.captures[atServer], dropping.captures[atServer], uncaptured.captures[atServer])
	slices.SortStableFunc(server, byTime)

	r := analyzeTogether(t, dissector.Options{}, server, first.captures[atClient], dropping.captures[atClient])
	want := map[string]string{"10.0.0.2:40001": "[sequence.loss transfer.short]", "10.0.0.3:40002": "[]", "10.0.0.4:40003": "[transfer.short]"}
	for _, s := range r.Sessions {
		if got := fmt.Sprint(codes(s.Findings)); got != want[s.Client] || (s.Line == nil) != (s.Client == "10.0.0.4:40003") {
			t.Errorf("%s: findings %s, line %+v", s.Client, got, s.Line)
		}
	}
	var owners []string
	for _, c := range r.Captures {
		owners = append(owners, c.Owner)
	}
	if got := strings.Join(owners, ", "); len(r.Sessions) != 3 || got != "server 10.0.0.1:7777, client 10.0.0.2:40001, client 10.0.0.3:40002" {
		t.Errorf("%d sessions, and captures of %s", len(r.Sessions), got)
	}
}

// A recording stands for the server's capture, and the clients' is made from it.
func TestRecordingsReadTheSameFromBothEnds(t *testing.T) {
	paths := must(filepath.Glob("../pcaps/opencity/*.pcap"))
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			server := capturetest.Load(t, path)
			alone := analyze(server)
			clients := decode(server)
			for i := range clients.Packets {
				delay := lineDelay
				if clients.Segments[i].Flow.Dst.String() == alone.Sessions[0].Server {
					delay = -delay
				}
				clients.Packets[i].Time += int64(delay/1000 - 5*time.Hour)
			}
			slices.SortStableFunc(clients.Packets, byTime)
			r := analyzeTogether(t, dissector.Options{}, server, clients.Packets)
			wantOutline(t, r, outline(alone))
			for i, s := range r.Sessions[:min(len(r.Sessions), len(alone.Sessions))] {
				if got, want := fmt.Sprint(s.Messages, s.Ended), fmt.Sprint(alone.Sessions[i].Messages, alone.Sessions[i].Ended); got != want {
					t.Errorf("session %d has %s, want %s", i+1, got, want)
				}
			}
		})
	}
}

// halve cuts each segment in two, as offloading does at one end only.
func halve(packets []capture.Packet) (cut []capture.Packet) {
	for i, segment := range decode(packets).Segments {
		packet := packets[i]
		if half := len(segment.Payload) / 2; segment.Kind == capture.TCP && half > 0 {
			first := segment
			first.Payload = segment.Payload[:half]
			packet.Data, packet.Length = synth.Ethernet(&first), 0
			cut = append(cut, packet)
			segment.Seq += uint32(half)
			segment.Payload = segment.Payload[half:]
			packet.Data, packet.Dropped = synth.Ethernet(&segment), 0
		}
		cut = append(cut, packet)
	}
	return cut
}

func TestEndsMayCutSegmentsDifferently(t *testing.T) {
	for _, c := range slices.Concat(endsOnBothTransports, endsOnTCP) {
		if strings.HasPrefix(c.script, "s-") {
			continue // without the handshake, no packet is left that both ends hold
		}
		for end := range 2 {
			t.Run(fmt.Sprintf("%s, at end %d", c.name, end), func(t *testing.T) {
				e := playEnds(true, c.script)
				e.captures[end] = halve(e.captures[end])
				c.check(t, e.merged(t, dissector.Options{}))
			})
		}
	}
}

func TestAnyFatesLeaveTheAccountsBalanced(t *testing.T) {
	steps := strings.Fields(">CNT <ACK >MAP <ACK=1000 <DAT*500 <DAT*500 <DAT*500 >ACK=1000 <PIN >PON >MSG >DNT <NCK <MAP >ACK=500 >DAT*500")
	fates := []string{"", "", "", "", "x", "+30ms", "+2.5s", "2", "c!", "s!", "c~", "s~"}
	pauses := []string{"", "", "", "", "", "1s", "3s", "18s"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 14))
		script := greet
		for range 30 {
			script += fates[random.IntN(len(fates))] + steps[random.IntN(len(steps))] + " " + pauses[random.IntN(len(pauses))] + " "
		}
		for _, s := range playEnds(seed%2 == 0, script).merged(t, dissector.Options{}).Sessions {
			for _, transfer := range s.Transfers {
				if d := transfer.Delivery; d != nil && d.Lost != nil && *d.Sent != transfer.Received+*d.Lost+d.InTransit {
					t.Errorf("seed %d: %d sent, %d received, %d lost and %d in transit", seed, *d.Sent, transfer.Received, *d.Lost, d.InTransit)
				}
			}
			if s.Line == nil {
				continue
			}
			for _, loss := range []*report.Loss{s.Line.ToServer, s.Line.ToClient} {
				if loss != nil && (loss.Lost < 0 || loss.Lost > loss.Sent) {
					t.Errorf("seed %d: %+v", seed, *loss)
				}
			}
		}
	}
}
