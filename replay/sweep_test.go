package replay

import (
	"bytes"
	"flag"
	"slices"
	"strings"
	"testing"

	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// ignoredFields are those whose bytes must not matter.
var ignoredFields = strings.Fields(`reserved padding ACK.reason NCK.reason NCK.length sender host_token timestamp CHANGED.team
	halt_frame last_frame first_frame count DAT.source_ip DAT.source_port DAT.destination_ip DAT.destination_port`)

// takenFields are what the server is told from the recording. Where the capture
// holds one copy, nothing can contradict it.
var takenFields = strings.Fields(`description host_name level level_name difficulty rejuvenate time_limit kill_limit
	coop_levels coop_mode max_frame_ms lag ABORT_GAME.reason DAT.data`)

// framingFields make bytes a message. Changing one can make the message vanish.
var framingFields = strings.Fields("magic type opcode length")

func listed(list []string, m *dissector.Message, value field.Value) bool {
	return slices.Contains(list, value.Name) || slices.Contains(list, m.Layout.Name+"."+value.Name)
}

var sweepAll = flag.Bool("sweep-all", false, "change bytes in every two-sided recording, not only in a few")

// TestChangedByte changes each field of each recorded answer in turn.
func TestChangedByte(t *testing.T) {
	few := strings.Fields(`opencity/clean-udp opencity/port-reuse-tcp opencity/real-refused opencity/real-killed
		postal/lobby postal/rare postal/version postal/drop3`)
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		if slices.Contains(few, name) || *sweepAll && exceptions[name] == nil && !strings.HasSuffix(name, "oneside") {
			sweep(t, packets)
		}
	})
}

func countDecoded(messages []dissector.Message) (count int) {
	for _, m := range messages {
		if m.Layout.Decoded() {
			count++
		}
	}
	return count
}

func sweep(t *testing.T, packets tape) {
	messages := packets.messages(t)
	for i, m := range messages {
		if !m.FromServer || m.Layout.Name == "DAT" && i%8 != 0 {
			continue
		}
		for value := range m.Layout.Values(m.Data) {
			size := len(value.Raw)
			if value.Kind == field.Latin1 {
				size = max(len(field.BeforeNUL(value.Raw)), 1)
			}
			changed := packets.flipped(&m, value.Offset+i%size, 1<<(i%2))
			switch result := changed.replay(t, Options{}); {
			case listed(ignoredFields, &m, value):
				if result.Count(Match) != len(result.Sessions) {
					t.Errorf("packet %d: %s %s is not ignored: %s", m.At.Packet, m.Layout.Name, value.Name, result.Sessions[0].Reason)
				}
			case result.Count(Diverged) > 0:
			case listed(takenFields, &m, value) && (value.Name == "description" || copies(messages, &m) == 1):
			case listed(framingFields, &m, value) && countDecoded(changed.messages(t)) < countDecoded(messages) && canBeLost(&m):
			case value.Name == "data_length" && len(m.Data) == opencity.PaddedSize && m.Layout.Name != "MSG" && m.Layout.Name != "DAT":
				// Padding has become part of a free text, or of unspecified data.
			default:
				t.Errorf("packet %d: %s %s is not compared: %s", m.At.Packet, m.Layout.Name, value.Name, result.Sessions[0].Reason)
			}
		}
	}
}

func TestBytesAfterATextAreIgnored(t *testing.T) {
	for _, name := range []string{"opencity/clean-udp", "postal/rare", "postal/lobby"} {
		packets, changes := recorded(t, name), 0
		for _, m := range packets.messages(t) {
			for value := range m.Layout.Values(m.Data) {
				if end := len(field.BeforeNUL(value.Raw)) + 1; value.Kind == field.Latin1 && end < len(value.Raw)-2 && m.FromServer {
					packets, changes = packets.flipped(&m, value.Offset+end, 0x55), changes+1
				}
			}
		}
		if wantVerdicts(t, packets.replay(t, Options{}), nil); changes == 0 {
			t.Errorf("%s has no text", name)
		}
	}
}

// canBeLost reports whether a recording without the message can still be a sound
// one: the rest of a stream may have crossed the client's close, and a reply to
// BROWSE may have been lost.
func canBeLost(m *dissector.Message) bool { return m.Protocol != report.ProtocolOpenCity }

// copies counts the times that the server sent a message, or for a piece its map.
func copies(messages []dissector.Message, of *dissector.Message) (n int) {
	piece := of.Layout.Name == "DAT"
	for _, m := range messages {
		if piece && m.Layout.Name == "MAP" || !piece && bytes.Equal(m.Data, of.Data) {
			n++
		}
	}
	return n
}

func find(tb testing.TB, packets tape, packet int64, name string) (*dissector.Message, int) {
	tb.Helper()
	for _, m := range packets.messages(tb) {
		if value, found := m.Layout.Find(m.Data, name); found && m.At.Packet == packet {
			return &m, value.Offset
		}
	}
	tb.Fatalf("packet %d has no field %s", packet, name)
	return nil, 0
}

func TestDifferenceAndIgnore(t *testing.T) {
	for name, want := range map[string]Difference{
		"opencity/clean-udp": {Different, 72, "127.0.0.3:40002", "MSG", "opencity.text", `"iello neighbour"`, `"hello neighbour"`},
		"postal/drop3":       {Different, 42, "Lomax", "JOINED", "postal.color", "1 (green)", "0 (black)"},
	} {
		packets := recorded(t, name)
		_, bare, _ := strings.Cut(want.Field, ".")
		m, offset := find(t, packets, want.Packet, bare)
		packets = packets.flipped(m, offset, 1)
		if got := firstDifference(t, packets.replay(t, Options{Ignore: []string{"port"}})); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		wantVerdicts(t, packets.replay(t, Options{Ignore: []string{bare}}), nil)
		wantVerdicts(t, packets.replay(t, Options{Ignore: []string{want.Field}}), nil)
	}
}

func TestServerSettingsOverrideTheRecording(t *testing.T) {
	for field, test := range map[string]struct {
		recording string
		settings  ServerSettings
	}{
		"opencity.description": {"opencity/clean-udp", ServerSettings{Description: "another"}},
		"opencity.size":        {"opencity/clean-udp", ServerSettings{Map: []byte("tiny")}},
		"opencity.map":         {"opencity/clean-udp", ServerSettings{Map: make([]byte, 13545)}},
		"postal.host_name":     {"postal/lobby", ServerSettings{HostName: "another"}},
		"message":              {"opencity/real-refused", ServerSettings{Capacity: 2}},
	} {
		packets := recorded(t, test.recording)
		if got := firstDifference(t, packets.replay(t, Options{Server: test.settings})); got.Field != field {
			t.Errorf("%+v differs in %s, want %s", test.settings, got.Field, field)
		}
		if field != "message" {
			ignore := strings.Replace(field, "size", "map", 1)
			wantVerdicts(t, packets.replay(t, Options{Server: test.settings, Ignore: []string{ignore}}), nil)
		}
	}
}
