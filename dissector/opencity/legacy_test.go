package opencity

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func legacyWire(header string, fill byte) []byte {
	return append([]byte(header), bytes.Repeat([]byte{fill}, 1024)...)
}

var legacyFrames = []struct {
	name, header string
	want         LegacyFrame
	command      Command
	sniffed      bool
}{
	{"CNT", "\x00\x00\x00\x00\x00\x04\x00\x00", LegacyFrame{Length: 1024}, CNT, true},
	{"DNT", "\x01\x00\x00\x00\x00\x04\x00\x00", NewLegacyFrame(DNT), DNT, true},
	{"ACK", "\x02\x00\x00\x00\x00\x04\x00\x00", NewLegacyFrame(ACK), ACK, true},
	{"NCK", "\x03\x00\x00\x00\x00\x00\x00\x00", NewLegacyFrame(NCK), NCK, true},
	{"PIN", "\x04\x00\x00\x00\x00\x04\x00\x00", NewLegacyFrame(PIN), PIN, true},
	{"PON", "\x05\x00\x00\x00\x00\x04\x00\x00", NewLegacyFrame(PON), PON, true},
	{"MSG", "\x06\x00\x00\x00\x00\x04\x00\x00", NewLegacyFrame(MSG), MSG, true},
	{"NCK with garbage", "\x03\x00\x00\x00\x78\x56\x34\x12", LegacyFrame{Opcode: 3, Length: 0x12345678}, NCK, true},
	{"big-endian ACK", "\x00\x00\x00\x02\x00\x00\x04\x00", LegacyFrame{Opcode: 2, Length: 1024, BigEndian: true}, ACK, true},
	{"big-endian CNT", "\x00\x00\x00\x00\x00\x00\x04\x00", LegacyFrame{Length: 1024, BigEndian: true}, CNT, true},
	{"ACK with another length", "\x02\x00\x00\x00\x08\x00\x00\x00", LegacyFrame{Opcode: 2, Length: 8}, ACK, false},
	{"opcode 7", "\x07\x00\x00\x00\x00\x04\x00\x00", LegacyFrame{Opcode: 7, Length: 1024}, Unknown, false},
}

func TestLegacyFrames(t *testing.T) {
	for _, test := range legacyFrames {
		t.Run(test.name, func(t *testing.T) {
			var got LegacyFrame
			data := legacyWire(test.header, 0xa5)
			if err := got.Decode(data); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got, sameFrame); diff != "" || got.Command() != test.command {
				t.Errorf("command %v\n%s", got.Command(), diff)
			}
			if encoded := test.want.Append(nil); !bytes.Equal(encoded, legacyWire(test.header, 0)) {
				t.Errorf("encoded as %x", encoded)
			}
			want := fmt.Sprintf("0:opcode=%d 4:length=%d 8:padding", test.want.Opcode, test.want.Length)
			if fields := describe(t, got.Layout(), data); fields != want {
				t.Errorf("got %s, want %s", fields, want)
			}
			if command, ok := SniffLegacy(data[:8]); command != test.command || ok != test.sniffed {
				t.Errorf("sniffed as %v, %v", command, ok)
			}
			if _, ok := SniffLegacy(data[:7]); ok {
				t.Error("sniffed from 7 bytes")
			}
			for cut := range len(data) {
				if err := got.Decode(data[:cut]); err != ErrShort {
					t.Fatalf("cut to %d bytes: %v", cut, err)
				}
			}
		})
	}
}

func FuzzLegacyFrame(f *testing.F) {
	for _, test := range legacyFrames {
		f.Add([]byte(test.header))
	}
	f.Fuzz(func(t *testing.T, start []byte) {
		data := legacyWire(string(start), 0xa5)
		var first, second LegacyFrame
		if first.Decode(data) != nil {
			return
		}
		if err := second.Decode(first.Append(nil)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, second, sameFrame); diff != "" {
			t.Error(diff)
		}
		describe(t, first.Layout(), data[:LegacySize])
	})
}
