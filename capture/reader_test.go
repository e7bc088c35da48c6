package capture_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"playtap/capture"
	"playtap/internal/capturetest"
)

type unpacked struct{ io.Writer }

func (unpacked) Flush() error { return nil }
func (unpacked) Close() error { return nil }

var packings = append([]capturetest.Compression{
	{Name: "plain", NewWriter: func(out io.Writer) capturetest.Compressor { return unpacked{out} }},
}, capturetest.Compressions...)

// eachFileForm runs test for both containers in every packing. Encode gives the
// unpacked file, and the file of fewer packets is a prefix of it.
func eachFileForm(t *testing.T, test func(t *testing.T, encode func([]capture.Packet) []byte, packing capturetest.Compression)) {
	for _, packing := range packings {
		t.Run("pcap/"+packing.Name, func(t *testing.T) {
			test(t, func(p []capture.Packet) []byte { return capturetest.PcapFile(capture.LinkEthernet, p) }, packing)
		})
		t.Run("pcapng/"+packing.Name, func(t *testing.T) {
			test(t, func(p []capture.Packet) []byte { return pcapng(t, p...) }, packing)
		})
	}
}

func TestReadsInPiecesOfAnySize(t *testing.T) {
	want := recording(t, "postal/clean4.pcap") // larger than one read
	eachFileForm(t, func(t *testing.T, encode func([]capture.Packet) []byte, packing capturetest.Compression) {
		plain := encode(want)
		file := packing.Pack(plain)
		for _, input := range []io.Reader{
			bytes.NewReader(file), iotest.OneByteReader(bytes.NewReader(file)), iotest.DataErrReader(bytes.NewReader(file)),
			bytes.NewReader(append(packing.Pack(plain[:1001]), packing.Pack(plain[1001:])...)),
		} {
			reader := must(capture.NewReader(input))
			got, damage := capturetest.ReadAll(t, reader)
			if damage != nil || reader.Compressed() != (packing.Name != "plain") {
				t.Errorf("damage %v, compressed %v", damage, reader.Compressed())
			}
			samePackets(t, got, want)
			for _, p := range got {
				if !bytes.HasPrefix(plain[p.Offset:], p.Data) {
					t.Fatalf("packet %d is not at offset %d", p.Number, p.Offset)
				}
			}
		}
	})
}

func TestPipeYieldsEachPacketAsItArrives(t *testing.T) {
	packets := recording(t, "postal/lobby.pcap")[:5]
	eachFileForm(t, func(t *testing.T, encode func([]capture.Packet) []byte, packing capturetest.Compression) {
		synctest.Test(t, func(t *testing.T) {
			in, out := io.Pipe()
			seen, done := make(chan int64, len(packets)), make(chan error)
			go func() {
				done <- capture.Each(t.Context(), must(capture.NewReader(in)), func(b *capture.Batch) error {
					for _, p := range b.Packets {
						seen <- p.Number
					}
					return nil
				})
			}()
			w, sent := packing.NewWriter(out), 0
			for n := range len(packets) + 1 {
				file := encode(packets[:n])
				for _, end := range []int{len(file) - 1, len(file)} {
					sent += must(w.Write(file[sent:end]))
					if err := w.Flush(); err != nil {
						t.Error(err)
					}
					synctest.Wait()
					if want := max(n-(len(file)-end), 0); len(seen) != want {
						t.Errorf("%d packets after %d bytes, want %d", len(seen), end, want)
					}
				}
			}
			if err := errors.Join(w.Close(), out.Close(), <-done); err != nil {
				t.Error(err)
			}
		})
	})
}

func TestCutAtEveryByte(t *testing.T) {
	packets := recording(t, "postal/lobby.pcap")[:3]
	eachFileForm(t, func(t *testing.T, encode func([]capture.Packet) []byte, packing capturetest.Compression) {
		var ends []int
		for n := range packets {
			ends = append(ends, len(encode(packets[:n+1])))
		}
		file := packing.Pack(encode(packets))
		for size := range len(file) {
			reader, err := capture.NewReader(bytes.NewReader(file[:size]))
			if err != nil {
				if packing.Name == "plain" && size >= 24 || size >= 4 && !strings.Contains(err.Error(), "cut short") {
					t.Fatalf("cut at %d: %v", size, err)
				}
				continue
			}
			got, damage := capturetest.ReadAll(t, reader)
			samePackets(t, got, packets[:len(got)])
			if damage != nil && damage.Reason != "it is cut short" || damage == nil && packing.Name != "plain" {
				t.Fatalf("cut at %d of %d: damage is %v", size, len(file), damage)
			}
			if packing.Name != "plain" || size < ends[0] {
				continue
			}
			whole, _ := slices.BinarySearch(ends, size+1)
			if last := ends[whole-1]; len(got) != whole || (damage == nil) != (size == last) || damage != nil && damage.Offset != int64(last) {
				t.Fatalf("cut at %d: %d packets and %v; want %d, ending at %d", size, len(got), damage, whole, last)
			}
		}
	})
}

func TestCorruptCompressedDataIsDamage(t *testing.T) {
	plain := capturetest.PcapFile(capture.LinkEthernet, recording(t, "postal/clean4.pcap"))
	for _, compression := range capturetest.Compressions {
		file := compression.Pack(plain)
		file[len(file)-100] ^= 0x55
		if packets, damage := read(t, file); damage == nil || len(packets) < 1000 {
			t.Errorf("%s: %d packets, damage %v", compression.Name, len(packets), damage)
		}
	}
}

func TestReadErrorIsDamage(t *testing.T) {
	file := oddFile("snaplen-0.pcap")
	input := io.MultiReader(bytes.NewReader(file), iotest.ErrReader(errors.New("disk on fire")))
	packets, damage := capturetest.ReadAll(t, must(capture.NewReader(input)))
	if want := "the file is damaged at byte 255: disk on fire"; len(packets) != 3 || damage == nil || damage.String() != want {
		t.Errorf("got %d packets and %v, want 3 and %s", len(packets), damage, want)
	}
}

func TestRecordLimit(t *testing.T) {
	file := capturetest.PcapFile(capture.LinkRawIP, []capture.Packet{rawPacket(make([]byte, capture.MaxRecord))})
	if packets, damage := read(t, file); len(packets) != 1 || damage != nil {
		t.Errorf("at the limit: %d packets, %v", len(packets), damage)
	}
	file[24+8]++
	if _, damage := read(t, append(file, 0)); damage == nil || !strings.Contains(damage.Reason, "limit is 16 MiB") {
		t.Errorf("above the limit: %v", damage)
	}
}

func TestForeignInputIsNamed(t *testing.T) {
	padding := strings.Repeat("\x00", 300)
	for want, input := range map[string]string{
		"the file is empty":            "",
		"cut short":                    "\xd4\xc3\xb2\xa1\x02\x00",
		"snoop capture; convert":       "snoop\x00\x00\x00\x00\x00\x00\x02" + padding,
		"NetMon capture; convert":      "GMBU\x00\x02" + padding,
		"etl2pcapng":                   "\x00\x00\x01\x00" + padding[:68] + "\x02\x00\x02\xc0" + padding,
		"unzip":                        "PK\x03\x04" + padding,
		"tar xf":                       padding[:257] + "ustar" + padding,
		"xzcat":                        "\xfd7zXZ\x00" + padding,
		"bzcat":                        "BZh91AY&SY" + padding,
		"PowerShell":                   "\xff\xfe\xd4\x00" + padding,
		"pktmon etl2pcap IN.etl --out": "\x00\x00\x00\x01" + padding[:68] + "\x02\x00\x02\xc0" + padding,
		"PowerShell's > or |":          "╘├▓í\x02\x00\x04\x00" + padding,
		"turned into text":             "\r\n\r\n\r\n\x1c\x00\x00\x00M<+\x1a" + padding,
		"again with -w FILE":           "\uFEFF????\x02\x00\x04\x00" + padding,
		"text-mode copy":               "\n\r\n\x1c\x00\x00\x00" + padding,
		"git lfs pull":                 "version https://git-lfs.github.com/spec/v1\n",
		"tcpdump -w":                   "12:00:00.000000 IP 192.0.2.1.4000 > 192.0.2.2.5000: UDP, length 5\n",
		"not a pcap or pcapng":         "\x7fELF\x02\x01\x01" + padding,
		"a NetXRay capture; convert":   "XCP\x00" + padding,
	} {
		for _, packing := range packings[:2] {
			if _, err := capture.NewReader(bytes.NewReader(packing.Pack([]byte(input)))); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q in it", packing.Name, err, want)
			}
		}
	}
}

func TestOpenErrorsNameThePathOnce(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "missing.pcap"), "testdata/odd/expected.tsv"} {
		_, err := capture.Open(path)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, row := range expectations("testdata/odd") {
		f.Add(oddFile(row[0]))
	}
	packets := recording(f, "postal/lobby.pcap")[:3]
	for seed := range uint64(12) {
		file, _ := capturetest.Rewrap(rand.New(rand.NewPCG(seed, 0)), packets)
		f.Add(file)
	}
	f.Add(storedMerge(randomMerge(0, 4)))
	for _, compression := range capturetest.Compressions {
		f.Add(compression.Pack(oddFile("sll2.pcapng")))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		reader, err := capture.NewReader(bytes.NewReader(file))
		if err != nil {
			return
		}
		packets, damage := capturetest.ReadAll(t, reader)
		if reader.Compressed() {
			return
		}
		for _, p := range packets {
			if !bytes.HasPrefix(file[p.Offset:], p.Data) || p.Time < 0 && p.Time != capture.NoTime {
				t.Fatalf("impossible packet %+v", p)
			}
		}
		slow, slowDamage := capturetest.ReadAll(t, must(capture.NewReader(iotest.OneByteReader(bytes.NewReader(file)))))
		samePackets(t, slow, packets)
		if (damage == nil) != (slowDamage == nil) || damage != nil && (*damage != *slowDamage || damage.Offset > int64(len(file))) {
			t.Fatalf("damage is %v at once, and %v byte by byte", damage, slowDamage)
		}
	})
}
