package capture_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
)

func block(kind uint32, body []byte) []byte {
	size := le.AppendUint32(nil, uint32(12+len(body)))
	return slices.Concat(le.AppendUint32(nil, kind), size, body, size)
}

var (
	sectionBlock   = block(0x0a0d0d0a, unhex("4d3c2b1a 0100 0000 ffffffffffffffff"))
	interfaceBlock = block(1, unhex("6500 0000 00000000"))
	packetBlock    = block(6, unhex("00000000 00000000 07000000 03000000 03000000 61626300"))
	onePacketFile  = slices.Concat(sectionBlock, interfaceBlock, packetBlock)
)

func TestPcapngDamage(t *testing.T) {
	for _, test := range []struct {
		reason string
		block  []byte
	}{
		{"length of 37", patched(packetBlock, 4, 37)},
		{"two lengths", patched(packetBlock, len(packetBlock)-4, 40)},
		{"interface 1,", patched(packetBlock, 8, 1)},
		{"too short", patched(packetBlock, 20, 5)},
		{"too short", block(1, unhex("01000000"))},
		{"too short", block(3, nil)},
		{"limit is 16 MiB", patched(packetBlock, 7, 2)},
		{"byte-order mark", patched(sectionBlock, 8, 0)},
		{"version 2", patched(sectionBlock, 12, 2)},
	} {
		packets, damage := read(t, slices.Concat(onePacketFile, test.block, packetBlock))
		if len(packets) != 1 || damage == nil || damage.Offset != int64(len(onePacketFile)) || !strings.Contains(damage.Reason, test.reason) {
			t.Errorf("%s at %d: got %d packets and %v", test.reason, len(onePacketFile), len(packets), damage)
		}
	}
}

func TestPcapngSectionForgetsInterfaces(t *testing.T) {
	for _, orphan := range [][]byte{packetBlock, block(3, unhex("01000000 61000000"))} {
		if packets, damage := read(t, slices.Concat(onePacketFile, sectionBlock, orphan)); len(packets) != 1 || damage == nil {
			t.Errorf("got %d packets and %v", len(packets), damage)
		}
	}
}

func TestPcapngInterfaceLimit(t *testing.T) {
	_, damage := read(t, slices.Concat(sectionBlock, bytes.Repeat(interfaceBlock, 1<<16+1)))
	if damage == nil || damage.Offset != int64(len(sectionBlock)+len(interfaceBlock)<<16) {
		t.Errorf("got %v", damage)
	}
}

func TestPcapngSkipsUnknownBlockAboveTheRecordLimit(t *testing.T) {
	file := slices.Concat(onePacketFile, block(0xbad, make([]byte, capture.MaxRecord)), packetBlock)
	packets, damage := read(t, file)
	if len(packets) != 2 || damage != nil || !bytes.HasPrefix(file[packets[1].Offset:], []byte("abc")) {
		t.Errorf("got %+v and %v", packets, damage)
	}
	if packets, damage := read(t, file[:1<<20]); len(packets) != 1 || damage == nil || damage.Offset != int64(len(onePacketFile)) {
		t.Errorf("cut inside the block: %d packets and %v", len(packets), damage)
	}
}

func TestPcapngOlderPacketBlocks(t *testing.T) {
	got, _ := read(t, slices.Concat(sectionBlock, block(1, unhex("6500 0000 02000000")),
		block(2, unhex("0000 0100 00000000 07000000 02000000 03000000 61620000")),
		block(3, unhex("03000000 61620000"))))
	samePackets(t, got, []capture.Packet{
		{Data: []byte("ab"), Length: 3, Time: 7000, Link: capture.LinkRawIP},
		{Data: []byte("ab"), Length: 3, Time: capture.NoTime, Link: capture.LinkRawIP},
	})
	if info := got[1].CaptureInfo(); !info.Timestamp.IsZero() || info.CaptureLength != 2 || info.Length != 3 {
		t.Errorf("got %+v", info)
	}
}

func TestPcapngAbsurdTimeIsNoTime(t *testing.T) {
	packets, _ := read(t, slices.Concat(sectionBlock, interfaceBlock, patched(packetBlock, 12, 0xff, 0xff, 0xff, 0xff)))
	if packets[0].Time != capture.NoTime {
		t.Errorf("got time %d", packets[0].Time)
	}
}

func TestPcapngCountsEachDropOnce(t *testing.T) {
	statistics := func(total string) []byte { return block(5, unhex("00000000 0000000000000000 0500 0800"+total)) }
	file := slices.Concat(sectionBlock, interfaceBlock,
		block(6, unhex("00000000 00000000 07000000 00000000 00000000 0400 0800 0200000000000000")),
		statistics("0500000000000000"), statistics("0900000000000000"), statistics("ffffffffffffffff"))
	var batch capture.Batch
	if err := must(capture.NewReader(bytes.NewReader(file))).ReadBatch(&batch); err != nil {
		t.Fatal(err)
	}
	if batch.Packets[0].Dropped != 2 || batch.Dropped != 7 {
		t.Errorf("dropped %d before the packet and %d elsewhere, want 2 and 7", batch.Packets[0].Dropped, batch.Dropped)
	}
}
