package capture_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/gopacket/pcapgo"

	"playtap/capture"
	"playtap/internal/capturetest"
)

const gopacketSample = "../pcaps/postal/lobby.pcap"

func gopacketReader(t *testing.T) *pcapgo.Reader {
	data, err := os.ReadFile(gopacketSample)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := pcapgo.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestFromGopacketGivesWhatTheFileHolds(t *testing.T) {
	got, _ := capturetest.ReadAll(t, capture.FromGopacket(gopacketReader(t), capture.LinkEthernet))
	want := capturetest.Load(t, gopacketSample)
	for i := range want {
		want[i].Offset = 0 // such a source has no place in a file
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
		t.Error(diff)
	}
}

func TestToGopacketAgreesWithItsOwnReader(t *testing.T) {
	file, err := capture.Open(gopacketSample)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	ours, theirs := capture.ToGopacket(file), gopacketReader(t)
	for number := 1; ; number++ {
		got, info, err := ours.ReadPacketData()
		want, wantInfo, wantErr := theirs.ReadPacketData()
		if err != wantErr || !bytes.Equal(got, want) || !info.Timestamp.Equal(wantInfo.Timestamp) && err == nil || info.Length != wantInfo.Length {
			t.Fatalf("packet %d: got %+v and %v, want %+v and %v", number, info, err, wantInfo, wantErr)
		}
		if err == io.EOF {
			return
		}
	}
}

func TestToGopacketTellsOfDamage(t *testing.T) {
	file, err := capture.Open("testdata/odd/cut-in-packet.pcap")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	source := capture.ToGopacket(file)
	for err == nil {
		_, _, err = source.ReadPacketData()
	}
	if _, _, next := source.ReadPacketData(); !strings.Contains(err.Error(), "damaged at byte") || next != io.EOF {
		t.Errorf("got %v, and then %v", err, next)
	}
}
