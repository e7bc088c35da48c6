package replay

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector"
)

// FuzzChangedRecording takes each four bytes of edits as one change to a recording.
func FuzzChangedRecording(f *testing.F) {
	var tapes []tape
	var places [][]dissector.Message
	add := func(packets tape) {
		// Most of a match is datagrams, and most of the logic is elsewhere.
		count := 0
		thin := func(m dissector.Message) bool { count++; return m.Peer() && count%16 != 0 }
		tapes, places = append(tapes, packets), append(places, slices.DeleteFunc(packets.messages(f), thin))
	}
	for _, name := range strings.Fields(`opencity/faults-udp opencity/clean-tcp6 opencity/port-reuse-tcp opencity/udp-midstream opencity/real-refused
		postal/rare postal/version postal/drop3 postal/drop3-inputreq postal/clean4-oneside postal/mixed2`) {
		add(recorded(f, name))
	}
	add(improvisedOpenCity(f, 1))
	add(improvisedPostal(f, 8))
	add(improvisedPostal(f, 8).views(f)["10.0.0.3"])
	random := rand.NewChaCha8([32]byte{})
	for which := range 3 * len(tapes) {
		edits := make([]byte, 12)
		random.Read(edits)
		f.Add(uint8(which), edits)
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		packets, messages := slices.Clone(tapes[int(which)%len(tapes)]), places[int(which)%len(tapes)]
		for edit := range slices.Chunk(edits[:min(len(edits)/4, 16)*4], 4) {
			m := &messages[int(edit[0])*len(messages)/256]
			switch index := int(m.At.Packet) - 1; edit[1] % 8 {
			case 0:
				packets[index].Data = make([]byte, len(packets[index].Data))
			case 1:
				for i := range packets[index:] {
					packets[index+i].Time += int64(edit[2]) * int64(100*time.Millisecond)
				}
			case 2:
				packets = packets.flipped(m, 0, edit[3]%32) // its type
			default:
				packets = packets.flipped(m, int(edit[2])%min(len(m.Data), 72), edit[3])
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		result, err := Run(ctx, reader(t, packets.file()), Options{Write: io.Discard})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range result.Sessions {
			if s.Verdict == Match && s.Compared == 0 || (s.Verdict == Diverged) != (len(s.Differences) > 0) || (s.Verdict == Match) != (s.Reason == "") {
				t.Errorf("%s after %d answers, with %d differences and the reason %q", s.Verdict, s.Compared, len(s.Differences), s.Reason)
			}
		}
	})
}
