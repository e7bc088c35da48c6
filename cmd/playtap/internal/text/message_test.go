package text

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
)

func recordedMessages(tb testing.TB, names ...string) (messages []*dissector.Message) {
	tb.Helper()
	for _, name := range names {
		file, err := capture.Open("../../../../pcaps/" + name + ".pcap")
		if err != nil {
			tb.Fatal(err)
		}
		defer file.Close()
		_, err = dissector.Analyze(tb.Context(), file, dissector.Options{OnMessage: func(m *dissector.Message) {
			kept := *m
			kept.Data, kept.Spans = bytes.Clone(m.Data), slices.Clone(m.Spans)
			messages = append(messages, &kept)
		}})
		if err != nil {
			tb.Fatal(err)
		}
	}
	return messages
}

func TestEndpointsThatShareASlotKeepTheirOwnText(t *testing.T) {
	var w Messages
	for port := range uint16(3 * len(w.endpoints)) {
		for _, address := range []string{"10.0.0.1", "2001:db8::1", "2001:db9::1"} {
			want := netip.AddrPortFrom(netip.MustParseAddr(address), port)
			if got := string(w.endpoint(new(capture.EndpointOf(want)))); got != want.String() {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestMilliseconds(t *testing.T) {
	for microseconds, want := range map[time.Duration]string{0: "0.0", 49: "0.0", 199: "0.2", 9960: "10.0", 2601234: "2601.2", -1500: "-1.5"} {
		if got := string(appendMilliseconds(nil, microseconds*time.Microsecond)); got != want {
			t.Errorf("%d µs: got %s, want %s", microseconds, got, want)
		}
	}
}

func TestLinesAllocateNothing(t *testing.T) {
	messages, w, out := recordedMessages(t, "postal/stall3", "opencity/clean-udp"), new(Messages), make([]byte, 0, 1<<10)
	if n := testing.AllocsPerRun(2, func() {
		for _, m := range messages {
			out = w.AppendText(out[:0], m)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkLine(b *testing.B) {
	messages, w := recordedMessages(b, "postal/lossy4", "opencity/clean-udp"), new(Messages)
	var out []byte
	for i := 0; b.Loop(); i++ {
		out = w.AppendText(out[:0], messages[i%len(messages)])
	}
}
