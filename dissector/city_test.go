package dissector_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/internal/capturetest"
)

var cityClient, cityServer = host(2, 40001), host(1, 7777)

// visit is one OpenCity client's conversation in a scene.
type visit struct {
	*scene
	client, server *end
	dialect        opencity.Dialect
}

func (s *scene) visit(tcp bool, dialect opencity.Dialect) *visit {
	v := &visit{scene: s, dialect: dialect}
	if v.client, v.server = s.pair(cityClient, cityServer, false); tcp {
		v.client, v.server = s.dial(cityClient, cityServer)
	}
	return v
}

// play acts out a script of steps:
//
//	>CNT <ACK    a frame from the client, or from the server
//	<DAT*300     with so many bytes of data
//	<ACK=900     with an integer, and <ACK:text with text
//	>UNI         a MSG to one client
//	>#1          a frame of the legacy format, by its opcode
//	>? >FIN >RST bytes that are no frame, a close, a reset
//	>.           a bare acknowledgement
//	2.5s         a pause, with other traffic at its end
//	SYN          a new connection from the same port
//	~STEP !STEP  missed by the capture, silently or with a count of drops
func (v *visit) play(script string) *visit {
	for step := range strings.FieldsSeq(script) {
		switch step[0] {
		case '>':
			v.act(v.client, step[1:])
		case '<':
			v.act(v.server, step[1:])
		case '~':
			v.miss(func() { v.play(step[1:]) })
		case '!':
			v.overrun(func() { v.play(step[1:]) })
		case 'S':
			*v = *v.visit(v.client.tcp, v.dialect)
		default:
			v.wait(must(time.ParseDuration(step)))
		}
	}
	return v
}

func (v *visit) act(from *end, action string) {
	switch {
	case action == "FIN":
		from.close()
	case action == "RST":
		from.reset()
	case action == ".":
		from.ack()
	case action == "?":
		from.write(bytes.Repeat([]byte("no frame "), 10))
	case action[0] == '#':
		from.write((&opencity.LegacyFrame{Opcode: uint32(action[1] - '0'), Length: 1024}).Append(nil))
	default:
		from.write(v.encode(from, action))
	}
}

func (v *visit) encode(from *end, action string) []byte {
	frame := opencity.Frame{Word: action, Dialect: v.dialect, Source: from.addr, Destination: from.peer.addr}
	if at := strings.IndexAny(action, "*=:"); at >= 0 {
		frame.Word, frame.Data = action[:at], []byte(action[at+1:])
		if number, _ := strconv.Atoi(action[at+1:]); action[at] == '*' {
			frame.Data = bytes.Repeat([]byte{'x'}, number)
		} else if action[at] == '=' {
			frame.Data = v.dialect.Uint32(uint32(number))
		}
	}
	switch frame.Word {
	case "CNT":
		frame.Data = v.dialect.Uint32(4)
	case "MSG":
		frame.Destination = opencity.Frame{}.Destination
	case "UNI":
		frame.Word = "MSG"
	}
	return frame.Append(nil)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	join  = ">CNT <ACK:welcome "
	offer = join + ">MAP <ACK=900 <DAT*512 "
	leave = " >DNT <ACK"
)

type cityCase struct{ name, script, want string }

var onBothTransports = []cityCase{
	{"clean", offer + "<DAT*388 >ACK=900 >NFO <ACK:a-town 15.1s <PIN >PON >MSG*128 <MSG*128" + leave + " 60s", "[complete]"},
	{"PON just in time", join + "<PIN 1.99s >PON" + leave, "[]"},
	{"PON late", join + "<PIN 2.01s >PON 30s", "[keepalive.late-reply]"},
	{"no PON", join + "<PIN 2.01s 30s", "[keepalive.no-reply]"},
	{"no PON yet", join + "<PIN 1.99s", "[]"},
	{"one PIN of two unanswered", join + "<PIN 15s <PIN >PON" + leave, "[drop.not-enforced keepalive.no-reply]"},
	{"silence", join + "17.1s", "[keepalive.not-sent]"},
	{"silence within the slack", join + "16.9s", "[]"},
	{"chat from others restarts the timer", join + "14s <MSG:hi 14s", "[]"},
	{"silence after a late PON, though the server goes on", join + "<PIN 2.5s >PON 20s <PIN >PON", "[drop.not-enforced keepalive.late-reply keepalive.not-sent]"},
	{"silence before the ACK to CNT", ">CNT 30s", "[connect.timeout]"},
	{"silence after a refusal", ">CNT <NACK:full 30s", "[connect.refused]"},

	{"short, by time", offer + "2.1s", "[short transfer.short]"},
	{"short, by DNT", offer + leave, "[short transfer.short]"},
	{"short, by another MAP", offer + ">MAP <ACK=5 <DAT*5 >ACK=5", "[short complete transfer.short]"},
	{"short, and confirmed as received", offer + ">ACK=512", "[short transfer.ack-mismatch transfer.short]"},
	{"short so far", offer + "1.9s", "[short]"},
	{"overrun through the declared size", offer + "<DAT*388 <DAT*1 >ACK=900", "[overrun transfer.overrun]"},
	{"overrun and unconfirmed", offer + "<DAT*512 2.1s", "[overrun transfer.overrun transfer.unconfirmed]"},
	{"wrong size confirmed", offer + "<DAT*388 >ACK=899", "[complete transfer.ack-mismatch]"},
	{"unconfirmed", offer + "<DAT*388 2.1s", "[complete transfer.unconfirmed]"},
	{"unconfirmed so far", offer + "<DAT*388 1.9s", "[complete]"},
	{"empty map", join + ">MAP <ACK=0 >ACK=0", "[complete]"},
	{"refused map", join + ">MAP <NCK 3s", "[refused]"},
	{"size as four digits", join + ">MAP <ACK:1024 <DAT*512 <DAT*512 >ACK:1024", "[complete]"},
	{"server's NFO during a transfer", offer + "<NFO >ACK:okay <DAT*388 >ACK=900", "[complete]"},
	{"requests in a row", join + ">NFO >MAP <ACK:town <ACK=3 <DAT*3 >ACK=3", "[complete]"},
	{"NCK to a bad command before MAP", join + ">BLD >MAP <NCK <ACK=3 <DAT*3 >ACK=3", "[complete protocol.unknown-command]"},
	{"upload", join + "<MAP >ACK=3 >DAT*3 <ACK=3", "[complete]"},

	{"long chat", join + ">MSG*129", "[chat.too-long]"},
	{"oversized chat", join + ">MSG*513 <NCK" + leave + " 3s", "[chat.too-long protocol.oversize]"},
	{"full frame", join + ">NFO*512 <ACK:town", "[]"},
	{"flood, and the silence after the drop", join + ">MSG <MSG 0.99s >MSG 30s", "[chat.flood]"},
	{"a broadcast a second", join + ">MSG <MSG 1s >MSG <MSG <MSG", "[]"},
	{"unicasts", join + ">UNI >UNI >MSG >UNI", "[]"},

	{"DNT unanswered", join + ">DNT 2.1s", "[disconnect.unanswered]"},
	{"DNT answered late", join + ">DNT 2.1s <ACK", "[disconnect.unanswered]"},
	{"DNT unanswered so far", join + ">DNT 1.9s", "[]"},
	{"DNT answered, NFO not", join + ">NFO" + leave + " 3s", "[request.unanswered]"},
	{"DNT answered, MAP not", join + ">MAP" + leave + " 3s", "[unsized request.unanswered]"},
	{"NFO answered, DNT not", join + ">NFO >DNT <ACK:town 3s", "[disconnect.unanswered]"},
	{"CNT repeated", ">CNT 0.5s " + join + leave + " 3s", "[]"},

	{"NFO too early", ">NFO <NCK " + join, "[protocol.before-connect]"},
	{"MAP too early", ">MAP <NCK 30s", "[refused protocol.before-connect]"},
	{"MSG too early", ">MSG:hi " + join, "[protocol.before-connect]"},
	{"PON too early", ">PON <NCK 30s", "[protocol.before-connect]"},
	{"DNT too early", ">DNT <NCK " + join + leave + " 3s", "[protocol.before-connect]"},
	{"unknown command too early", ">BLD <NCK 30s", "[protocol.before-connect protocol.unknown-command]"},
	{"bytes that are no frame", join + ">NFO <ACK:town >?" + leave, "[protocol.malformed]"},
}

var onUDP = []cityCase{
	{"again after DNT", join + leave + " " + join, "[] []"},
	{"again after a refusal", ">CNT <NCK " + join, "[connect.refused] []"},
	{"again after a flood", join + ">MSG >MSG " + join, "[chat.flood] []"},
	{"again after a missed PON", join + "<PIN 3s " + join, "[keepalive.no-reply] []"},
	{"a dropped client talks on", join + "<PIN 3s >NFO <NCK 30s", "[keepalive.no-reply]"},
	{"midstream", ">NFO <ACK:town" + leave, "[capture.midstream]"},
	{"midstream at a PON", ">PON 5s" + leave + " " + join, "[capture.midstream] []"},
	{"midstream at a refused MAP", ">MAP <NCK >NFO <ACK:town", "[refused capture.midstream]"},
	{"midstream at an unknown command", ">BLD <NCK 15s <PIN >PON", "[capture.midstream protocol.unknown-command]"},
	{"midstream in a transfer", "<DAT*512 <DAT*3 >ACK=9000 17.1s", "[capture.midstream keepalive.not-sent]"},
	{"midstream at the last ACK", "<ACK 30s", "[capture.midstream]"},
	{"DAT lost", offer + "~<DAT*388 3s", "[short transfer.short]"},
	{"DAT dropped by the kernel", offer + "!<DAT*388 >ACK=900", "capture.dropped [holed]"},
	{"PON dropped by the kernel", join + "<PIN !>PON 3s", "capture.dropped []"},
	{"DNT dropped by the kernel", join + "!>DNT !<ACK 1s 30s", "capture.dropped []"},
	{"a fault well after a kernel drop", join + "!<MSG 1s <PIN >PON 18s", "capture.dropped [keepalive.not-sent]"},
}

var onTCP = []cityCase{
	{"client closes", join + ">FIN <FIN 30s", "[disconnect.abrupt]"},
	{"server resets", join + "<RST", "[disconnect.abrupt]"},
	{"close after a flood", join + ">MSG >MSG <FIN", "[chat.flood disconnect.abrupt]"},
	{"close at the PON deadline", join + "<PIN 2.001s <FIN", "[disconnect.abrupt keepalive.no-reply]"},
	{"close in a transfer", offer + "<FIN", "[short disconnect.abrupt transfer.short]"},
	{"close after DNT", join + leave + " <FIN >RST", "[]"},
	{"close after a refusal", ">CNT <NCK <FIN >FIN", "[connect.refused]"},
	{"close without waiting for the ACK", join + ">DNT >FIN <FIN 2.1s", "[disconnect.unanswered]"},
	{"port reused", join + leave + " >FIN <FIN SYN " + join, "[] []"},
	{"port reused with no close", join + "SYN " + join + leave + " 30s", "[] []"},
	{"hole in a transfer", offer + "~<DAT*100 <DAT*288 >ACK=900", "[holed capture.gap]"},
	{"hole at its end", offer + "~<DAT*388 >. 3s", "[holed capture.gap]"},
	{"hole that nobody acknowledges", offer + "~<DAT*100 <DAT*288 11s", "[holed capture.gap]"},
	{"hole over the closing ACK", offer + "<DAT*388 ~>ACK=900" + leave, "[complete capture.gap]"},
	{"hole over a PON", join + "<PIN ~>PON <. 3s", "[capture.gap]"},
	{"hole over the DNT", join + "~>DNT <ACK >FIN", "[capture.gap]"},
	{"hole long before a close", join + "~>NFO <ACK:town >NFO <ACK:town >FIN", "[capture.gap disconnect.abrupt]"},
	{"hole over a refusal", ">CNT ~<NCK <FIN >FIN", "[capture.gap]"},
	{"PON and its acknowledgement dropped by the kernel", join + "<PIN !>PON 3s", "capture.dropped []"},
}

// legacyCases are the shipped game's.
var legacyCases = []cityCase{
	{"idle, then DNT with no answer", "<#2 60s >#1 >FIN <FIN 5s", "[]"},
	{"reset after DNT", "<#2 >#1 >RST", "[]"},
	{"killed", "<#2 >FIN", "[disconnect.abrupt]"},
	{"refused", "<#3 <FIN >FIN", "[connect.refused]"},
	{"refused, and the client closes first", "<#3 >RST", "[connect.refused]"},
	{"unknown opcode", "<#2 >#7 >#1 >FIN", "[protocol.unknown-command]"},
	{"known opcode", "<#2 >#6 >#1 >FIN", "[]"},
	{"greeting missed", "~<#2 >. >#1 >FIN", "[capture.gap]"},
}

func runCity(t *testing.T, tcp bool, cases []cityCase) {
	for _, test := range cases {
		for _, dialect := range []opencity.Dialect{{}, {LittleEndian: true, Padded: true}} {
			t.Run(fmt.Sprintf("%s/padded=%t", test.name, dialect.Padded), func(t *testing.T) {
				wantOutline(t, analyze(new(scene).visit(tcp, dialect).play(test.script).packets), test.want)
			})
		}
	}
}

func TestCityOnUDP(t *testing.T) { runCity(t, false, slices.Concat(onBothTransports, onUDP)) }

func TestCityOnTCP(t *testing.T) {
	runCity(t, true, slices.Concat(onBothTransports, onTCP, legacyCases))
}

func TestCityOnTCPWithoutHandshake(t *testing.T) {
	for _, test := range []cityCase{
		{"closed", ">NFO <ACK:town >FIN", "[capture.midstream disconnect.abrupt]"},
		{"closed after the ACK to an unseen DNT", "<ACK <FIN", "[capture.midstream]"},
		{"legacy DNT", ">#1 >FIN", "[capture.midstream]"},
		{"legacy refusal", "<#3 <FIN", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantOutline(t, analyze(new(scene).visit(true, opencity.Dialect{}).play(test.script).packets[3:]), test.want)
		})
	}
}

func TestResendFillsAHole(t *testing.T) {
	v := new(scene).visit(true, opencity.Dialect{}).play(offer)
	hole := v.server.seq
	v.play("~<DAT*100 <DAT*288 3s")
	end := v.server.seq
	v.server.seq = hole
	v.play("<DAT*100 <DAT*288")
	v.server.seq = end
	got := analyze(v.play(">ACK=900").packets)
	if wantOutline(t, got, "[complete]"); got.Sessions[0].Messages["DAT"] != 3 {
		t.Errorf("messages: %v, want 3 DATs", got.Sessions[0].Messages)
	}
}

func TestSlicedRefusalIsNoAbruptClose(t *testing.T) {
	v := new(scene).visit(true, opencity.Dialect{Padded: true}).play(">CNT <NCK*99 <FIN >FIN 30s")
	wantOutline(t, analyze(capturetest.Slice(v.packets, 128)), "capture.sliced []")
}

func TestTimeThatCannotBeTrusted(t *testing.T) {
	for name, test := range map[string]struct {
		disturb func(*visit)
		want    string
	}{
		"clock steps forward": {func(v *visit) { v.now += capture.MaxSilence + second }, "capture.clock-step [complete]"},
		"clock steps back":    {func(v *visit) { v.now -= time.Hour }, "capture.clock-step [complete]"},
		"no times":            {func(v *visit) { v.untimed = true }, "[complete]"},
		"one stray time":      {func(v *visit) { v.wait(time.Hour); v.now -= time.Hour }, "capture.clock-step [complete]"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, tcp := range []bool{false, true} {
				v := new(scene).visit(tcp, opencity.Dialect{}).play(offer + ">MSG <PIN 0.5s")
				test.disturb(v)
				wantOutline(t, analyze(v.play("0.6s >PON >MSG <DAT*388 >ACK=900"+leave).packets), test.want)
			}
			g := new(scene).lobby(3).start()
			g.run(second)
			test.disturb(&visit{scene: g.scene})
			g.run(second)
			g.abort()
			wantOutline(t, analyze(g.packets), strings.Replace(test.want, "complete", "", 1))
		})
	}
}
