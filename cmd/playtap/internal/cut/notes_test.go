package cut

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
)

// notedFile builds a pcapng with options.
type notedFile struct {
	order binary.AppendByteOrder
	data  []byte
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

func (f *notedFile) words(values ...uint32) (out []byte) {
	for _, value := range values {
		out = f.order.AppendUint32(out, value)
	}
	return out
}

func (f *notedFile) pair(first, second uint16) []byte {
	return f.order.AppendUint16(f.order.AppendUint16(nil, first), second)
}

func (f *notedFile) option(code uint16, value string) []byte {
	return padded(append(f.pair(code, uint16(len(value))), value...))
}

func (f *notedFile) block(kind uint32, parts ...[]byte) {
	body := padded(slices.Concat(parts...))
	size := uint32(len(body) + 12)
	f.data = append(f.data, slices.Concat(f.words(kind, size), body, f.words(size))...)
}

func (f *notedFile) section(name string, link capture.LinkType) {
	f.block(0x0a0d0d0a, f.words(0x1a2b3c4d), f.pair(1, 0), f.words(1<<32-1, 1<<32-1), f.option(1, "NOTE on the file"))
	f.block(1, f.pair(uint16(link), 0), f.words(0), f.option(2, name), f.option(3, "NOTE on the card"))
}

func (f *notedFile) packet(p *capture.Packet, options ...[]byte) {
	ticks := p.Time / 1000
	f.block(6, f.words(0, uint32(ticks>>32), uint32(ticks), uint32(len(p.Data)), p.Length), padded(bytes.Clone(p.Data)), slices.Concat(options...))
}

func faultyRecording(t *testing.T) []byte {
	file, err := os.ReadFile(recordings + "/opencity/faults-udp.pcap")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// withNotes starts a second section, on an interface of that name, at the tenth packet.
func withNotes(t *testing.T, order binary.AppendByteOrder, second string) []byte {
	f := notedFile{order: order}
	err := capture.Each(t.Context(), sourceOf(t, faultyRecording(t)), func(b *capture.Batch) error {
		for i := range b.Packets {
			switch p := &b.Packets[i]; p.Number {
			case 1:
				f.section("NOTE0", p.Link)
				f.packet(&capture.Packet{Time: p.Time, Data: make([]byte, 40), Length: 40}, f.option(1, "foreign"))
				f.packet(p)
			case 3:
				f.block(4, f.words(0))
				f.packet(p, f.option(1, "NOTE: froze here"), f.option(2, string(f.words(1))), f.option(999, "odd"))
			case 10:
				f.section(second, p.Link)
				fallthrough
			default:
				f.packet(p)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	f.block(5, f.words(0, 0, 0), f.option(5, string(order.AppendUint64(nil, 7))))
	return f.data
}

func TestNotesAreKeptOrCounted(t *testing.T) {
	want := notedFile{order: binary.LittleEndian}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		file := withNotes(t, order, "NOTE0")
		cut, outcome := cutBytes(t, file, Request{})
		for _, options := range [][]byte{
			want.option(1, "NOTE on the file"), slices.Concat(want.option(2, "NOTE0"), want.option(3, "NOTE on the card")),
			slices.Concat(want.option(1, "NOTE: froze here"), want.option(2, "\x01\x00\x00\x00")),
		} {
			if count := bytes.Count(cut, options); count != 1 {
				t.Errorf("%v: the cut has %q %d times", order, options, count)
			}
		}
		const leftOut = "1 comment on what is not kept; 1 option of unknown meaning or not shared by all sections; 1 block of host names, secrets or other data"
		if got := strings.Join(outcome.LeftOut, "; "); got != leftOut {
			t.Errorf("%v: left out %s", order, got)
		}
		var dropped int64
		if err := capture.Each(t.Context(), sourceOf(t, cut), func(b *capture.Batch) error { dropped += b.TotalDropped(); return nil }); err != nil || dropped != 7 {
			t.Errorf("%v: the cut has %d drops", order, dropped)
		}
		if again, outcome := cutBytes(t, cut, Request{}); !bytes.Equal(again, cut) || outcome.LeftOut != nil || outcome.Comments == 0 {
			t.Errorf("%v: a second cut differs, and leaves out %q", order, outcome.LeftOut)
		}
		if redacted, _ := cutBytes(t, file, Request{Redact: true}); bytes.Contains(redacted, []byte("NOTE")) {
			t.Errorf("%v: a note survives redaction", order)
		}
	}
}

func TestNoPacketGetsAnotherInterfacesName(t *testing.T) {
	cut, outcome := cutBytes(t, withNotes(t, binary.LittleEndian, "wlan0"), Request{})
	if bytes.Contains(cut, []byte("NOTE0")) || bytes.Contains(cut, []byte("wlan0")) || !strings.HasPrefix(outcome.LeftOut[1], "3 options") {
		t.Errorf("left out %q", outcome.LeftOut)
	}
}

func TestPacketsAfterAFloodOfNotesAreRead(t *testing.T) {
	f := notedFile{order: binary.LittleEndian}
	f.section("NOTE0", capture.LinkEthernet)
	for range 200_000 {
		f.block(4, f.words(0, 0))
	}
	file := faultyRecording(t)
	plain, want := cutBytes(t, file, Request{})
	if _, got := cutBytes(t, append(f.data, plain...), Request{}); got.Report.Packets != want.Report.Packets || !strings.HasPrefix(got.LeftOut[1], "200,000 blocks") {
		t.Errorf("kept %d packets, and left out %q", got.Report.Packets, got.LeftOut)
	}
}

func TestAnInputThatChangesIsAnError(t *testing.T) {
	file := faultyRecording(t)
	retimed := bytes.Clone(file)
	retimed[24]++
	for _, request := range []Request{{}, {Finding: 1}, {Redact: true}} {
		for _, later := range [][]byte{file[:len(file)/2], retimed} {
			for soundPasses := 1; ; soundPasses++ {
				passes := 0
				_, err := Write(t.Context(), io.Discard, func() (capture.Source, func(), error) {
					if passes++; passes > soundPasses {
						return sourceOf(t, later), func() {}, nil
					}
					return sourceOf(t, file), func() {}, nil
				}, request)
				if passes <= soundPasses {
					break
				}
				if !errors.Is(err, errChanged) {
					t.Errorf("%+v, changed after %d passes: got %v", request, soundPasses, err)
				}
			}
		}
	}
}
