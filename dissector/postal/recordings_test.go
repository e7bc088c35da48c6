package postal_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/postal"
)

type player struct {
	ID   uint8
	Name string
}

type cheat struct {
	Player          uint8
	Frame, Selector int
}

// facts are the truth keys that need nothing but decoding.
type facts struct {
	HostName  string       `json:"host_name"`
	InputBits postal.Width `json:"input_bits"`
	LastFrame int64        `json:"last_frame"`
	Messages  map[string]int
	Players   []player
	Chat      []string
	Cheats    []cheat
}

func addOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (f *facts) datagram(data []byte) error {
	if discovery := new(postal.Discovery); discovery.Decode(data) == nil {
		f.Messages[discovery.Layout().Name]++
		if discovery.Reply {
			f.HostName = discovery.HostName
		}
		return sameFields(discovery.Layout(), data, discovery.Append(nil))
	}
	var peer postal.Peer
	if err := peer.Decode(data, postal.GuessWidth(data)); err != nil {
		return err
	}
	if !peer.Width.Plausible(data) || !bytes.Equal(peer.Append(nil), data) {
		return fmt.Errorf("%x is misread as %v", data, peer.Entries)
	}
	f.Messages[peer.Layout(peer.Width).Name]++
	for i, entry := range peer.Entries {
		if f.InputBits == 0 {
			f.LastFrame = int64(peer.First)
		}
		f.InputBits |= peer.Width
		frame := (peer.First + postal.Seq(i)).Unwrap(f.LastFrame)
		f.LastFrame = max(f.LastFrame, frame)
		if entry.Input.Cheat() {
			f.Cheats = addOnce(f.Cheats, cheat{peer.Sender, int(frame), entry.Input.Selector()})
		}
	}
	return nil
}

// segment relies on the recordings' TCP segments holding whole messages.
func (f *facts) segment(data []byte) error {
	for message := new(postal.Control); len(data) > 0; data = message.LayerPayload() {
		if _, err := message.Decode(data); err != nil {
			return err
		}
		f.Messages[message.Type.String()]++
		switch message.Type {
		case postal.Joined:
			f.Players = addOnce(f.Players, player{message.ID, message.Name})
		case postal.ChatReq:
			f.Chat = append(f.Chat, message.Text)
		}
		if err := sameFields(message.Type.Layout(), message.LayerContents(), message.Append(nil)); err != nil {
			return err
		}
	}
	return nil
}

// sameFields compares what the game sent with our encoding, leftovers apart.
func sameFields(layout *field.Layout, sent, encoded []byte) error {
	for want := range layout.Values(sent) {
		got, ok := layout.Find(encoded, want.Name)
		if !ok || want.Kind != field.Leftover && got.String() != want.String() {
			return fmt.Errorf("%s of %x changes in %x", want.Name, sent, encoded)
		}
	}
	return nil
}

func readFacts(t *testing.T, path string) facts {
	file, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	type position struct {
		flow capture.Flow
		seq  uint32
	}
	got, seen := facts{Messages: map[string]int{}}, map[position]bool{} // TCP resends count once
	err = capture.Each(t.Context(), file, func(batch *capture.Batch) (err error) {
		for i, segment := range batch.Segments {
			switch segment.Kind {
			case capture.UDP:
				err = got.datagram(segment.Payload)
			case capture.TCP:
				if at := (position{segment.Flow, segment.Seq}); len(segment.Payload) > 0 && !seen[at] {
					seen[at] = true
					err = got.segment(segment.Payload)
				}
			}
			if err != nil {
				return fmt.Errorf("packet %d: %w", batch.Packets[i].Number, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestRecordings(t *testing.T) {
	paths, err := filepath.Glob("../../pcaps/postal/*.pcap*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		t.Run(name, func(t *testing.T) {
			var truth struct{ Sessions [1]facts }
			text, err := os.ReadFile(filepath.Join(filepath.Dir(path), name+".truth.json"))
			if err == nil {
				err = json.Unmarshal(text, &truth)
			}
			if err != nil {
				t.Fatal(err)
			}
			want, got := truth.Sessions[0], readFacts(t, path)
			if name == "mixed2" { // its truth has neither one width nor one last frame
				want.InputBits, want.LastFrame = postal.Narrow|postal.Wide, got.LastFrame
			}
			if want.Messages["JOINED"] == 0 {
				want.Players = nil
			}
			byID := cmpopts.SortSlices(func(a, b player) bool { return a.ID < b.ID || a.ID == b.ID && a.Name < b.Name })
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), byID); diff != "" {
				t.Error(diff)
			}
		})
	}
}
