package machine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"playtap/replay/machine"
)

// The capture is read back with gopacket's reader, which shares no code with our writer.
func TestRecorder(t *testing.T) {
	var file bytes.Buffer
	epoch := time.Unix(1_700_000_000, 0)
	recorder := machine.NewRecorder(&file, epoch)
	a, b, six := address("10.0.0.1:1"), address("10.0.0.2:2"), address("[::1]:6")
	for i, event := range []machine.Event{
		{Kind: machine.Open, TCP: true, From: a, To: b},
		{TCP: true, From: a, To: b, Data: make([]byte, 40_000)},
		{TCP: true, From: b, To: a, Data: []byte("ok")},
		{Kind: machine.Close, TCP: true, From: a, To: b},
		{Kind: machine.Close, TCP: true, From: b, To: a},
		{Kind: machine.Close, From: a, To: b},
		{From: six, To: six, Data: []byte("six")},
	} {
		event.Time = time.Duration(i)
		recorder.Record(event)
	}
	must(t, recorder.Err())

	reader, err := pcapgo.NewNgReader(&file, pcapgo.DefaultNgReaderOptions)
	must(t, err)
	var got []string
	first := map[layers.TCPPort]uint32{}
	for {
		data, info, err := reader.ReadPacketData()
		if err == io.EOF {
			break
		}
		must(t, err)
		packet := gopacket.NewPacket(data, reader.LinkType(), gopacket.Default)
		line := fmt.Sprintf("%d %v %d", info.Timestamp.Sub(epoch), packet.NetworkLayer().NetworkFlow().Src(), len(packet.TransportLayer().LayerPayload()))
		if tcp, ok := packet.TransportLayer().(*layers.TCP); ok {
			if tcp.SYN {
				first[tcp.SrcPort] = tcp.Seq
			}
			line += fmt.Sprintf(" seq %d ack %d syn %v fin %v", tcp.Seq-first[tcp.SrcPort], tcp.Ack-first[tcp.DstPort], tcp.SYN, tcp.FIN)
		}
		got = append(got, line)
	}
	if want := []string{
		"0 10.0.0.1 0 seq 0 ack 0 syn true fin false",
		"0 10.0.0.2 0 seq 0 ack 1 syn true fin false",
		"0 10.0.0.1 0 seq 1 ack 1 syn false fin false",
		"1 10.0.0.1 32768 seq 1 ack 1 syn false fin false",
		"1 10.0.0.1 7232 seq 32769 ack 1 syn false fin false",
		"2 10.0.0.2 2 seq 1 ack 40001 syn false fin false",
		"3 10.0.0.1 0 seq 40001 ack 3 syn false fin true",
		"4 10.0.0.2 0 seq 3 ack 40002 syn false fin true",
		"6 ::1 3",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRecorderKeepsItsError(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	recorder := machine.NewRecorder(closed, time.Time{})
	recorder.Record(machine.Event{From: anyPort, To: anyPort})
	if !errors.Is(recorder.Err(), io.ErrClosedPipe) {
		t.Errorf("got %v", recorder.Err())
	}
}
