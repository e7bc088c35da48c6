package postal

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var peers = []struct {
	name, hex string
	want      Peer
	fields    string
}{
	{"PEER_INPUT", "02 0102 0000 0000 0064 0000020000028168 21 0000000000040171 64",
		Peer{PeerHeader: PeerHeader{Sender: 2, ID: 258, First: 100}, Width: Wide,
			Entries: []Entry{{StrafeRight | Fire | Forward | Idle, 33}, {Run | 369, 100}}},
		"0:sender=2 1:datagram_id=258 3:kind=0 5:wanted_frame=0 7:first_frame=100 " +
			"9:input=0x20000028168 17:frame_ms=33 18:input=0x40171 26:frame_ms=100"},
	{"PEER_REQUEST", "0f ffff 0001 8001 7ffe 00028168 21 00040171 64",
		Peer{PeerHeader: PeerHeader{Sender: 15, ID: 65535, Request: true, Wanted: 32769, First: 32766}, Width: Narrow,
			Entries: []Entry{{Fire | Forward | Idle, 33}, {Run | 369, 100}}},
		"0:sender=15 1:datagram_id=65535 3:kind=1 5:wanted_frame=32769 7:first_frame=32766 " +
			"9:input=0x28168 13:frame_ms=33 14:input=0x40171 18:frame_ms=100"},
	{"PEER_INPUT", "00 0001 0000 0000 0003", Peer{PeerHeader: PeerHeader{ID: 1, First: 3}, Width: Wide},
		"0:sender=0 1:datagram_id=1 3:kind=0 5:wanted_frame=0 7:first_frame=3"},
}

func TestPeer(t *testing.T) {
	var got Peer
	for _, test := range peers {
		data, width := unhex(test.hex), test.want.Width
		if err := got.Decode(data, width); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, got, sameMessage); diff != "" {
			t.Error(diff)
		}
		if encoded := test.want.Append(nil); !bytes.Equal(encoded, data) {
			t.Errorf("%s encodes as %x", test.hex, encoded)
		}
		if layout := got.Layout(width); describe(t, layout, data) != test.fields || layout.Name != test.name {
			t.Errorf("%s has the fields %s", layout.Name, describe(t, layout, data))
		}
		for cut := range len(data) {
			// Nothing counts the entries, so a cut between two cannot be seen.
			whole := cut >= 9 && (cut-9)%(int(width)/8+1) == 0
			if err := new(Peer).Decode(data[:cut], width); (err == nil) != whole || cut < 9 && err != ErrShort {
				t.Errorf("%s cut to %d bytes: %v", test.hex, cut, err)
			}
		}
		if n := testing.AllocsPerRun(10, func() { got.Decode(data, GuessWidth(data)) }); n != 0 {
			t.Errorf("%s: %v allocations", test.hex, n)
		}
	}
}

func TestPeerHeaderOutOfRange(t *testing.T) {
	for _, header := range []string{"10 0001 0000 0000 0000", "00 0001 0002 0000 0000", "00 0001 0100 0000 0000"} {
		if err := new(Peer).Decode(unhex(header), Wide); err != errPeerHeader {
			t.Errorf("%s: %v", header, err)
		}
	}
}

func TestZeroWidthIsWide(t *testing.T) {
	var got Peer
	data := unhex(peers[0].hex)
	if err := got.Decode(data, 0); err != nil || !cmp.Equal(got.Entries, peers[0].want.Entries) || !bytes.Equal(got.Append(nil), data) {
		t.Errorf("got %v, %v", got.Entries, err)
	}
}

func TestGuessWidth(t *testing.T) {
	const wide, narrow = "0000000000028168 21", "00028168 21"
	for name, test := range map[string]struct {
		entries string
		want    Width
	}{
		"6 wide":             {strings.Repeat(wide, 6), Wide},
		"6 narrow":           {strings.Repeat(narrow, 6), Narrow},
		"45 bytes of wide":   {strings.Repeat(wide, 5), Wide},
		"45 bytes of narrow": {strings.Repeat(narrow, 9), Narrow},
		"45 idle bytes":      {strings.Repeat("00000168 64", 9), Narrow},
		"no entries":         {"", Wide},
	} {
		if got := GuessWidth(unhex("00 0001 0000 0000 0000" + test.entries)); got != test.want {
			t.Errorf("%s: got %d bits", name, got)
		}
	}
}

func TestButtons(t *testing.T) {
	for _, test := range []struct {
		bit    int
		button Input
		name   string
	}{
		{10, Revive, "revive"}, {11, Suicide, "suicide"}, {12, Right, "right"}, {13, Left, "left"},
		{14, Backward, "backward"}, {15, Forward, "forward"}, {16, Strafe, "strafe"}, {17, Fire, "fire"},
		{18, Run, "run"}, {19, Duck, "duck"}, {25, NextWeapon, "next_weapon"}, {26, PreviousWeapon, "previous_weapon"},
		{27, AbsoluteTurn, "absolute_turn"}, {30, Execute, "execute"},
		{32, MoveUp, "move_up"}, {33, MoveDown, "move_down"}, {34, MoveLeft, "move_left"}, {35, MoveRight, "move_right"},
		{36, FireUp, "fire_up"}, {37, FireDown, "fire_down"}, {38, FireLeft, "fire_left"}, {39, FireRight, "fire_right"},
		{40, StrafeLeft, "strafe_left"}, {41, StrafeRight, "strafe_right"},
	} {
		if test.button != 1<<test.bit || !test.button.Plausible() {
			t.Errorf("%s is %#x, plausible %v", test.name, test.button, test.button.Plausible())
		}
		for _, width := range []Width{Narrow, Wide} {
			peer := Peer{Width: width, Entries: []Entry{{Input: 1<<test.bit | 21<<20 | 720}}}
			got := map[string]uint64{}
			for value := range peer.Layout(width).Values(peer.Append(nil)) {
				if value.Part && value.Number != 0 {
					got[value.Name] = value.Number
				}
			}
			want := map[string]uint64{"input.turn": 720, "input.selector": 21}
			if test.bit < int(width) {
				want["input."+test.name] = 1
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s at %d bits:\n%s", test.name, width, diff)
			}
		}
	}
}

func TestInput(t *testing.T) {
	type reading struct {
		turn, selector   int
		cheat, plausible bool
	}
	for input, want := range map[Input]reading{
		0:             {0, 0, false, true},
		0x168:         {0, 0, false, true},
		0x40171:       {9, 0, false, true},
		1:             {-359, 0, false, true},
		720:           {360, 0, false, true},
		721:           {361, 0, false, false},
		0xb00168:      {0, 11, false, true},
		0xc00168:      {0, 12, true, true},
		0x3f00168:     {0, 31, true, true},
		0x10000168:    {0, 0, false, false},
		0x40000000168: {0, 0, false, false},
		0xffffffff:    {663, 31, false, false},
	} {
		if got := (reading{input.Turn(), input.Selector(), input.Cheat(), input.Plausible()}); got != want {
			t.Errorf("%#x: got %+v, want %+v", input, got, want)
		}
	}
}

func FuzzPeer(f *testing.F) {
	for _, test := range peers {
		f.Add(unhex(test.hex))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, width := range []Width{Narrow, Wide} {
			var first, second Peer
			if first.Decode(data, width) != nil {
				continue
			}
			encoded := first.Append(nil)
			if err := second.Decode(encoded, width); err != nil || !bytes.Equal(encoded, data) {
				t.Fatalf("encoded as %x, %v", encoded, err)
			}
			if diff := cmp.Diff(first, second, sameMessage); diff != "" {
				t.Error(diff)
			}
			if guess := GuessWidth(data); !guess.Fits(len(data)) {
				t.Errorf("guessed %d bits, which do not fit", guess)
			}
			describe(t, first.Layout(width), data)
		}
	})
}
