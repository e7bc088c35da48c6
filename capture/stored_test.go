package capture_test

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"playtap/capture"
	"playtap/internal/capturetest"
)

var vantages = []capture.Vantage{
	{File: "ada.pcap", Until: epoch + 9e9, Link: capture.LinkRawIP},
	{File: "notes.txt", LeftOut: "it is text"},
	{File: "bram\xff.pcap", ClockAhead: -3 * time.Hour, Drift: 5e-5, Until: epoch + 8e9, Link: capture.LinkRawIP},
}

// randomMerge alternates between the two merged captures.
func randomMerge(seed uint64, count int) []capture.Packet {
	rng := rand.New(rand.NewPCG(seed, 0))
	packets := make([]capture.Packet, count)
	for i := range packets {
		own := i % 2 * 2
		j := &capture.Journey{Repeat: rng.IntN(2) == 0, Flow: []*capture.Flow{nil, &flow4, &flow6, {Src: flow4.Src, Dst: flow6.Dst}}[rng.IntN(4)]}
		for _, vantage := range []int{own, 2 - own}[:rng.IntN(3)] {
			j.Sightings = append(j.Sightings, capture.Sighting{Vantage: vantage, End: capture.End(rng.IntN(3)), After: time.Duration(rng.Int64N(3e9))})
		}
		if len(j.Sightings) == 1 && rng.IntN(2) == 0 {
			j.Lost, j.LostAt = true, 2-own
		}
		p := rawPacket(ipv4(layers.IPProtocolUDP, udp(strings.Repeat("x", i%50))))
		p.Time, p.Length, p.Interface, p.Journey, p.Dropped = epoch+int64(i), uint32(len(p.Data)), uint32(own), j, uint32(rng.IntN(2))
		packets[i] = p
	}
	return packets
}

func storedMerge(packets []capture.Packet) []byte {
	var file bytes.Buffer
	w := must(capture.NewMergeWriter(&file, vantages))
	for i := range packets {
		if err := w.WritePacket(&packets[i], "note"); err != nil {
			panic(err)
		}
	}
	return file.Bytes()
}

// witness notes what a source says beside its packets.
type witness struct {
	capture.Source
	vantages []capture.Vantage
	unmerged string
}

func (w *witness) ReadBatch(b *capture.Batch) error {
	err := w.Source.ReadBatch(b)
	w.vantages, w.unmerged = append(w.vantages, b.Vantages...), cmp.Or(w.unmerged, b.Unmerged)
	return err
}

func witnessOf(file []byte) *witness {
	return &witness{Source: must(capture.NewReader(bytes.NewReader(file)))}
}

func blocksOf(file []byte) (blocks [][]byte) {
	for len(file) > 0 {
		size := le.Uint32(file[4:])
		blocks, file = append(blocks, file[:size]), file[size:]
	}
	return blocks
}

func TestStoredMergeKeepsEveryDetail(t *testing.T) {
	for seed := range uint64(5) {
		want := randomMerge(seed, 3000)
		want[5].Link, want[6].Time = capture.LinkSLL2, capture.NoTime
		source := witnessOf(storedMerge(want))
		got, damage := capturetest.ReadAll(t, source)
		samePackets(t, got, want)
		if damage != nil || source.unmerged != "" || !slices.Equal(source.vantages, vantages) {
			t.Fatalf("got %+v and %v", source, damage)
		}
		for i, w := range want {
			if g := got[i]; !reflect.DeepEqual(g.Journey, w.Journey) || g.Interface != w.Interface || g.Dropped != w.Dropped {
				t.Fatalf("packet %d:\n got %+v, %+v\nwant %+v, %+v", i+1, g, g.Journey, w, w.Journey)
			}
		}
	}
}

func TestGopacketReadsStoredMergeWithAnInterfacePerCapture(t *testing.T) {
	reader := must(pcapgo.NewNgReader(bytes.NewReader(storedMerge(randomMerge(0, 10))), pcapgo.DefaultNgReaderOptions))
	for i := range 10 {
		_, info, err := reader.ReadPacketData()
		if err != nil {
			t.Fatal(err)
		}
		if name := must(reader.Interface(info.InterfaceIndex)).Name; name != []string{"ada.pcap", "bram\ufffd.pcap"}[i%2] {
			t.Errorf("packet %d is on %q", i+1, name)
		}
	}
}

func TestStoredMergeIsReadWithoutAllocation(t *testing.T) {
	reader := must(capture.NewReader(bytes.NewReader(storedMerge(randomMerge(0, 60000)))))
	var batch capture.Batch
	next := func() {
		if err := reader.ReadBatch(&batch); err != nil {
			t.Fatal(err)
		}
	}
	for range 6 {
		next()
	}
	if n := testing.AllocsPerRun(10, next); n > 0 {
		t.Errorf("%v allocations for a batch of %d packets", n, len(batch.Packets))
	}
}

func TestEditedMergeEndsAtTheEdit(t *testing.T) {
	blocks := blocksOf(storedMerge(randomMerge(0, 6)))
	const fourth = 3 + 3 // after the header and two interfaces
	before, after := slices.Concat(blocks[:fourth]...), slices.Concat(blocks[fourth+1:]...)
	for name, test := range map[string]struct {
		rest   []byte
		reason string
	}{
		"removed":  {after, "changed or removed"},
		"doubled":  {blocks[fourth-1], "changed or removed"},
		"retimed":  {patched(blocks[fourth], 16, 0x55), "changed or removed"},
		"altered":  {patched(blocks[fourth], 40, 0x55), "changed or removed"},
		"inserted": {packetBlock, "changed or removed"},
		"untimed":  {block(3, unhex("01000000 61000000")), "changed or removed"},
		"appended": {onePacketFile, "another capture is appended"},
		"twice":    {before, "another capture is appended"},
	} {
		packets, damage := read(t, slices.Concat(before, test.rest))
		if len(packets) != 3 || damage == nil || damage.Offset != int64(len(before)) || !strings.Contains(damage.Reason, test.reason) {
			t.Errorf("%s: got %d packets and %v", name, len(packets), damage)
		}
	}
}

func TestUnusableMergeIsReadAsOneCapture(t *testing.T) {
	file := storedMerge(randomMerge(0, 6))
	blocks := blocksOf(file)
	version := bytes.Index(file, []byte("playtap")) + len("playtap")
	for _, test := range []struct {
		file   []byte
		reason string
		read   int
	}{
		{slices.Concat(sectionBlock, slices.Concat(blocks[1:]...)), "another program has rewritten it, so only ada.pcap was", 3},
		{slices.Concat(slices.Delete(slices.Clone(blocks), 3, 4)...), "rewritten it, so only bram", 3},
		{patched(file, version, 2), "another version", 3},
		{patched(file, version+1+4+8, le.AppendUint64(nil, math.Float64bits(math.NaN()))...), "list of captures is damaged", 3},
		{slices.Concat(pcapng(t, randomMerge(0, 1)...), file), "joined to other captures, so only its other traffic was", 1},
	} {
		source := witnessOf(test.file)
		packets, damage := capturetest.ReadAll(t, source)
		others := slices.DeleteFunc(kindsOf(decode(packets...)), func(kind capture.Kind) bool { return kind == capture.Copy })
		if damage != nil || source.vantages != nil || !strings.Contains(source.unmerged, test.reason) || len(others) != test.read {
			t.Errorf("%s: got %+v, %v and %v", test.reason, source, others, damage)
		}
	}
}

func TestJoinedMergesAreNotTakenForOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "merged.pcapng")
	if err := os.WriteFile(path, storedMerge(randomMerge(0, 6)), 0o600); err != nil {
		t.Fatal(err)
	}
	source := &witness{Source: must(capture.Join(path, path))}
	if packets, _ := capturetest.ReadAll(t, source); len(packets) != 12 || source.vantages != nil || !strings.Contains(source.unmerged, "joined") {
		t.Errorf("got %d packets and %+v", len(packets), source)
	}
}

func TestPartsOfAMergeReadAsOrdinaryCaptures(t *testing.T) {
	packets := randomMerge(0, 6)
	file := storedMerge(packets)
	for _, file := range [][]byte{file, slices.Concat(sectionBlock, slices.Concat(blocksOf(file)[1:]...))} {
		whole := must(capture.NewReader(bytes.NewReader(file)))
		capturetest.ReadAll(t, whole)
		if got := whole.Parts(); !slices.Equal(got, []string{"ada.pcap", "bram\ufffd.pcap"}) {
			t.Errorf("the parts are %q", got)
		}
		reader := must(capture.NewReader(bytes.NewReader(file)))
		reader.Only(1)
		source := &witness{Source: reader}
		got, _ := capturetest.ReadAll(t, source)
		samePackets(t, got, []capture.Packet{packets[1], packets[3], packets[5]})
		if got[0].Journey != nil || source.vantages != nil || source.unmerged != "" {
			t.Errorf("got %+v from %+v", got[0], source)
		}
	}
}

func TestMergeWriterRefusesWhatCannotBeReadBack(t *testing.T) {
	seen := func(s ...capture.Sighting) *capture.Journey { return &capture.Journey{Sightings: s} }
	for name, journey := range map[string]*capture.Journey{
		"none":           nil,
		"not its own":    seen(capture.Sighting{Vantage: 2}),
		"left out":       seen(capture.Sighting{}, capture.Sighting{Vantage: 1}),
		"unknown":        seen(capture.Sighting{}, capture.Sighting{Vantage: 3}),
		"twice":          seen(capture.Sighting{}, capture.Sighting{}),
		"no end":         seen(capture.Sighting{End: 3}),
		"endless":        seen(capture.Sighting{After: math.MinInt64}),
		"lost unseen":    {Lost: true},
		"lost at no one": {Sightings: []capture.Sighting{{}}, Lost: true, LostAt: -1},
	} {
		if must(capture.NewMergeWriter(io.Discard, vantages)).WritePacket(&capture.Packet{Journey: journey}) == nil {
			t.Errorf("%s: no error", name)
		}
	}
	for _, bad := range [][]capture.Vantage{nil, make([]capture.Vantage, capture.MaxVantages+1), {{Until: -1}}} {
		if _, err := capture.NewMergeWriter(io.Discard, bad); err == nil {
			t.Errorf("%d captures: no error", len(bad))
		}
	}
}

func option(code uint16, value []byte) []byte {
	return slices.Concat(le.AppendUint16(le.AppendUint16(nil, code), uint16(len(value))), value, make([]byte, -len(value)&3))
}

// FuzzStoredMerge builds the file as docs/cut.md describes it, and seals whatever it
// is given, so that the checksum does not hide the parser.
func FuzzStoredMerge(f *testing.F) {
	sound := unhex("0000000000000000 0000000000000000 0100000000000000 6500 0100 61")
	f.Add(sound, uint8(2), unhex("00 0100 0602"))
	f.Add(sound, uint8(2), unhex("06 01 c0000201a00f c00002028813 0100"))
	f.Add(sound, uint8(2), unhex("02 07 0100"))
	f.Add(sound, uint8(33), unhex("00 0100 8200"))
	f.Add(sound[:27], uint8(1), unhex("08 00"))
	f.Fuzz(func(t *testing.T, vantage []byte, count uint8, journey []byte) {
		if len(vantage) > math.MaxUint16 || len(journey) > math.MaxUint16-4 {
			return
		}
		packet := packetBlock[8 : len(packetBlock)-4]
		seal := crc32.Checksum(slices.Concat(bytes.Repeat(vantage, int(count)), packet, journey), crc32.MakeTable(crc32.Castagnoli))
		file := slices.Concat(
			block(0x0a0d0d0a, slices.Concat(sectionBlock[8:24], option(0xd054, []byte("playtap\x01")), bytes.Repeat(option(0xd055, vantage), int(count)))),
			block(1, slices.Concat(interfaceBlock[8:16], option(3, []byte("merged by playtap: capture 1")))),
			block(6, slices.Concat(packet, option(0xd056, le.AppendUint32(slices.Clip(journey), seal)))))
		source := &witness{Source: must(capture.NewReader(iotest.HalfReader(bytes.NewReader(file))))}
		packets, damage := capturetest.ReadAll(t, source)
		if len(packets) != 1 || damage != nil {
			t.Fatalf("got %d packets and %v", len(packets), damage)
		}
		j := packets[0].Journey
		if (j == nil) != (source.vantages == nil) || len(source.vantages) > capture.MaxVantages {
			t.Fatalf("got %+v with %d captures", j, len(source.vantages))
		}
		if j == nil {
			if bytes.Equal(vantage, sound) && count == 2 && bytes.Equal(journey, unhex("00 0100 0602")) {
				t.Fatal("a sound merge was refused")
			}
			return
		}
		for _, s := range j.Sightings {
			if s.Vantage >= len(source.vantages) || s.End > capture.Receiver || j.LostAt >= len(source.vantages) {
				t.Fatalf("impossible journey %+v", j)
			}
		}
	})
}
