package capture_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/gopacket/pcapgo"

	"playtap/capture"
	"playtap/internal/capturetest"
)

func TestWriterKeepsEveryDetail(t *testing.T) {
	want := []capture.Packet{
		{Data: []byte("sliced"), Length: 90, Time: epoch + 1, Link: capture.LinkSLL2, Interface: 17, Dropped: 3},
		{Data: []byte("untimed"), Length: 7, Time: capture.NoTime, Link: capture.LinkSLL2, Interface: 17},
		{Time: epoch + 2, Link: capture.LinkRawIP, Interface: 4},
	}
	var file bytes.Buffer
	w := must(capture.NewWriter(&file))
	must(w.Describe(&want[2]))
	for i := range want {
		if err := w.WritePacket(&want[i], "note", string(make([]byte, 70000))); err != nil {
			t.Fatal(err)
		}
	}
	got, damage := read(t, file.Bytes())
	samePackets(t, got, want)
	if damage != nil || got[0].Dropped != 3 || !got[0].ManyInterfaces || got[0].Interface == got[2].Interface {
		t.Errorf("got %+v and %v", got, damage)
	}
	if n := bytes.Count(file.Bytes(), []byte("\x01\x00\x04\x00note")); n != len(want) {
		t.Errorf("found %d comment options", n)
	}
}

func TestGopacketReadsWhatWriterWrites(t *testing.T) {
	packets := capturetest.Slice(recording(t, "postal/stall3.pcap"), 101)
	var file bytes.Buffer
	w := must(capture.NewWriter(&file))
	for i := range packets {
		if err := w.WritePacket(&packets[i], "odd"); err != nil {
			t.Fatal(err)
		}
	}
	reader := must(pcapgo.NewNgReader(&file, pcapgo.DefaultNgReaderOptions))
	for _, p := range packets {
		data, info, err := reader.ReadPacketData()
		if want := p.CaptureInfo(); err != nil || !bytes.Equal(data, p.Data) || !info.Timestamp.Equal(want.Timestamp) || info.Length != want.Length {
			t.Fatalf("packet %d: got %+v, %v; want %+v", p.Number, info, err, want)
		}
	}
	if _, _, err := reader.ReadPacketData(); err != io.EOF {
		t.Errorf("at the end: %v", err)
	}
}

func TestWriterPassesOnErrors(t *testing.T) {
	in, out := io.Pipe()
	in.Close()
	if _, err := capture.NewWriter(out); err != io.ErrClosedPipe {
		t.Errorf("got %v", err)
	}
}
