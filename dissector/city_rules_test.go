package dissector_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

func wantText(t *testing.T, r *report.Report, code report.Code, want string) {
	t.Helper()
	var texts []string
	for _, f := range r.Ranked() {
		if f.Code == code && strings.Contains(f.Text, want) {
			return
		}
		texts = append(texts, f.Text)
	}
	t.Errorf("no %s says %q: %q", code, want, texts)
}

func TestRulesOnBothTransports(t *testing.T) {
	cases := []cityCase{
		{"CNT unanswered so far", ">CNT 2.9s", "[]"},
		{"CNT answered late", ">CNT 5s <ACK", "[]"},
		{"CNT answered at the third try", ">CNT 4s >CNT 4s " + join + leave + " 5s", "[]"},
		{"NFO unanswered so far", join + ">NFO 2.9s", "[]"},
		{"NFO answered late", join + ">NFO 5s <ACK:town", "[]"},
		{"NFO answered after the next request", join + ">NFO 5s >DNT <ACK:town <ACK 5s", "[]"},
		{"one NFO of two unanswered", join + ">NFO 5s >NFO <ACK:town", "[request.unanswered]"},
		{"server's NFO unanswered", join + "<NFO 4s", "[request.unanswered]"},
		{"server's NFO crosses a DNT", join + "<NFO" + leave + " 4s", "[]"},
		{"NFO from a dropped client", join + ">MSG >MSG >NFO 5s", "[chat.flood]"},
		{"kept after a flood", join + ">MSG >MSG 1s >NFO <ACK:town", "[chat.flood drop.not-enforced]"},
		{"kept after a flood that was close", join + ">MSG 0.9s >MSG 1s >NFO <ACK:town", "[chat.flood]"},
		{"kept after a PON that was close", join + "<PIN 2.1s >PON 1s >NFO <ACK:town", "[keepalive.late-reply]"},
		{"a flooder's DNT is answered", join + ">MSG >MSG 1s" + leave, "[chat.flood]"},
		{"client's PIN", join + ">PIN 5s" + leave, "[protocol.wrong-sender]"},
		{"server's PON answers no PIN", join + "<PIN <PON 3s", "[keepalive.no-reply protocol.wrong-sender]"},
		{"server's CNT and DNT", join + "<CNT <DNT 5s" + leave, "[protocol.wrong-sender]"},
		{"stale CNT, turned down", join + ">CNT <NCK 5s >NFO <ACK:town" + leave, "[]"},
		{"stale CNT, ignored", join + ">CNT >NFO <ACK:town 5s" + leave, "[]"},
	}
	runCity(t, false, append(cases,
		cityCase{"answer dropped by the kernel", join + ">NFO !<ACK:town 5s", "capture.dropped []"},
		cityCase{"stale PIN before CNT", "<PIN " + join + "5s" + leave, "[capture.midstream]"},
		cityCase{"only the client is captured", ">CNT ~<ACK 5s >NFO ~<ACK 10s ~<PIN >PON 5s", "[]"}))
	runCity(t, true, append(cases,
		cityCase{"answer missed", join + ">NFO ~<ACK:town >. 5s", "[capture.gap]"},
		cityCase{"reset on CNT", ">CNT <RST 30s", "[connect.refused]"},
		cityCase{"close on CNT", ">CNT <FIN >FIN 30s", "[connect.refused]"},
		cityCase{"client gives up at once", ">CNT >FIN <FIN 30s", "[]"},
		cityCase{"reset after DNT", join + ">DNT >RST 30s", "[disconnect.early]"},
		cityCase{"never greeted", "10s <FIN >#1 >FIN", "[connect.timeout]"},
		cityCase{"hung up on", "<FIN >#1 >FIN", "[connect.refused]"},
		cityCase{"greeted late", "5s <#2 >#1 >FIN", "[connect.timeout]"},
		cityCase{"CNT to the legacy server", "<#2 >CNT", "[protocol.malformed]"}))
}

func TestChatMustBeRelayed(t *testing.T) {
	for name, test := range map[string]struct{ before, speaker, listener, want string }{
		"relayed":           {"", ">MSG:hi", "<UNI:hi 5s", "[] []"},
		"relayed late":      {"", ">MSG:hi", "5s <UNI:hi", "[] []"},
		"not yet":           {"", ">MSG:hi", "2.9s", "[] []"},
		"not relayed":       {"", ">MSG:hi <MSG:hi", "5s", "[] [chat.not-relayed]"},
		"too long":          {"", ">MSG*129", "5s", "[chat.too-long] []"},
		"a flood's second":  {"", ">MSG >MSG", "<UNI 5s", "[chat.flood] []"},
		"to someone else":   {"", ">UNI", "5s", "[] []"},
		"listener has left": {leave, ">MSG", "5s", "[] []"},
		"listener leaves":   {"", ">MSG", leave + " 5s", "[] []"},
		"copy dropped":      {"", ">MSG", "!<UNI 5s", "capture.dropped [] []"},
	} {
		for _, tcp := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", tcp), func(t *testing.T) {
				s := new(scene)
				speaker := s.visit(tcp, opencity.Dialect{}).play(join)
				listener := &visit{scene: s}
				if listener.client, listener.server = s.pair(host(3, 40002), cityServer, false); tcp {
					listener.client, listener.server = s.dial(host(3, 40002), cityServer)
				}
				listener.play(join + test.before + " 1s")
				speaker.play(test.speaker)
				wantOutline(t, analyze(listener.play(test.listener).packets), test.want)
			})
		}
	}
}

// bounce answers the latest packet with an ICMP "destination unreachable".
func (s *scene) bounce(code uint16) {
	quoted := s.packets[len(s.packets)-1].Data[14:]
	from, to := netip.AddrFrom4([4]byte(quoted[16:])), netip.AddrFrom4([4]byte(quoted[12:]))
	// ICMP's type and code stand where a source port would.
	s.ip(1, netip.AddrPortFrom(from, 3<<8|code), netip.AddrPortFrom(to, 0), make([]byte, 4), quoted[:28])
}

func TestICMPErrorsInASession(t *testing.T) {
	for _, test := range []struct {
		before     string
		code       uint16
		want, text string
	}{
		{">CNT", 3, "[connect.refused]", "the port is closed"},
		{">CNT", 13, "[connect.refused]", "firewall"},
		{">CNT", 1, "[connect.refused]", "unreachable"},
		{">CNT", 4, "[connect.timeout]", "did not answer"},
		{join + ">NFO", 3, "[disconnect.abrupt]", "The server was gone"},
		{join + "<MSG", 3, "[disconnect.abrupt]", "was gone, with no DNT"},
		{join + leave, 3, "[]", ""},
	} {
		v := new(scene).visit(false, opencity.Dialect{}).play(test.before)
		v.bounce(test.code)
		got := analyze(v.play("20s").packets)
		if wantOutline(t, got, test.want); test.text != "" {
			wantText(t, got, report.Code(strings.Trim(test.want, "[]")), test.text)
		}
	}
}

func TestAttemptsWithNoContent(t *testing.T) {
	for name, test := range map[string]struct {
		act          func(*visit)
		city, postal string
	}{
		"reset":          {func(v *visit) { v.play("<RST") }, "connect.refused", "connect.refused"},
		"ICMP error":     {func(v *visit) { v.bounce(3) }, "connect.refused", "connect.refused"},
		"no answer":      {func(*visit) {}, "connect.timeout", "connect.timeout"},
		"answer missed":  {func(v *visit) { v.miss(func() { v.server.segment(capture.SYN|capture.ACK, nil) }); v.play(">. >?") }, "", ""},
		"silence":        {func(v *visit) { v.accept() }, "connect.timeout", ""},
		"client leaves":  {func(v *visit) { v.accept().play(">FIN <FIN") }, "", ""},
		"server leaves":  {func(v *visit) { v.accept().play("<FIN >FIN") }, "connect.refused", ""},
		"foreign, later": {func(v *visit) { v.accept().play("5s >?") }, "", ""},
		"greeting lost":  {func(v *visit) { v.accept().play("~<#2 >.") }, "", ""},
	} {
		for port, want := range map[uint16]string{opencity.DefaultPort: test.city, postal.DefaultPort: test.postal, 8080: ""} {
			t.Run(fmt.Sprint(name, "/", port), func(t *testing.T) {
				v := &visit{scene: new(scene)}
				v.client, v.server = v.pair(cityClient, host(1, port), true)
				v.client.segment(capture.SYN, nil)
				test.act(v)
				wantOutline(t, analyze(v.play("11s").packets), want)
			})
		}
	}
}

func (v *visit) accept() *visit {
	v.server.segment(capture.SYN|capture.ACK, nil)
	return v.play(">.")
}

func TestMalformedFramesAreShownAndExplained(t *testing.T) {
	for _, test := range []struct {
		spoil   func([]byte) []byte
		text    string
		udpOnly bool
	}{
		{func(f []byte) []byte { f[19] = 16; return f }, "The server sent ACK with command_length 16; expected 3", false},
		{func(f []byte) []byte { f[20] = 4; f[23] = 0; return f }, "data_length 67108864; expected at most 512", false},
		{func(f []byte) []byte { f[23] = 9; return f }, "data_length 9 in a datagram of 68 bytes; expected 4", true},
		{func(f []byte) []byte { return f[:40] }, "header of 40 bytes; expected 64", true},
		{func(f []byte) []byte { f[0] = 'a'; return f }, "command starts with 0x61; expected a capital", false},
	} {
		for _, tcp := range []bool{false, true} {
			if tcp && test.udpOnly {
				continue
			}
			v := new(scene).visit(tcp, opencity.Dialect{}).play(join + ">NFO <ACK:town >NFO")
			bad := test.spoil(v.encode(v.server, "ACK:town"))
			v.server.write(bad)
			var shown []byte
			got := analyzeBatch(decode(v.play("5s"+leave).packets), dissector.Options{OnMessage: func(m *dissector.Message) {
				if m.Layout.Malformed && m.FromServer {
					shown = append(shown, m.Data...)
				}
			}})
			wantOutline(t, got, "[protocol.malformed]")
			wantText(t, got, report.ProtocolMalformed, test.text)
			if !slices.Equal(shown, bad) || got.Sessions[0].Messages["ACK"] != 3 {
				t.Errorf("%s: shown %x, messages %v", test.text, shown, got.Sessions[0].Messages)
			}
		}
	}
}

func TestCNTWithoutVersion(t *testing.T) {
	v := new(scene).visit(false, opencity.Dialect{})
	v.client.write((&opencity.Frame{Command: opencity.CNT}).Append(nil))
	wantText(t, analyze(v.play("<ACK").packets), report.ProtocolMalformed, "CNT with 0 bytes of data and so no version")
}

func TestBrokenCNTNeedsAKnownServer(t *testing.T) {
	for before, want := range map[string]string{"": "", join: "[] [protocol.malformed]"} {
		v := new(scene).visit(false, opencity.Dialect{}).play(before)
		broken := v.encode(v.client, "CNT")
		broken[19] = 16
		v.udp(host(3, 40002), cityServer, broken)
		wantOutline(t, analyze(v.packets), want)
	}
}
