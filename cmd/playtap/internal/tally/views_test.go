package tally

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/internal/capturetest"
)

type edit func([]capture.Packet) []capture.Packet

func unchanged(packets []capture.Packet) []capture.Packet { return packets }

// part keeps the packets between two shares of their number.
func part(from, to float64) edit {
	return func(packets []capture.Packet) []capture.Packet {
		return packets[int(from*float64(len(packets))):int(to*float64(len(packets)))]
	}
}

func later(hours int) edit {
	return func(packets []capture.Packet) []capture.Packet {
		for i := range packets {
			packets[i].Time += int64(hours) * int64(time.Hour)
		}
		return packets
	}
}

// renumbered changes IPv4's ids and TCP's numbers, as playing a match again would.
// With 0, it takes the ids away.
func renumbered(by uint16) edit {
	const ethernet, tcp = 14, 6
	return func(packets []capture.Packet) []capture.Packet {
		for _, p := range packets {
			if ip := p.Data[ethernet:]; ip[0] == 0x45 && by == 0 {
				ip[4], ip[5] = 0, 0
			} else if ip[0] == 0x45 {
				ip[4], ip[5] = ip[4]+byte(by>>8), ip[5]+byte(by)
				if ip[9] == tcp {
					ip[24], ip[28] = ip[24]+byte(by), ip[28]+byte(by)
					ip[25], ip[29] = ip[25]+byte(by>>8), ip[29]+byte(by>>8)
				}
			}
		}
		return packets
	}
}

func write(t testing.TB, path, recording string, edits ...edit) string {
	packets := capturetest.Load(t, filepath.Join(recordings, recording))
	for _, apply := range edits {
		packets = apply(packets)
	}
	must(t, os.WriteFile(path, capturetest.PcapFile(packets[0].Link, packets), 0o600))
	return path
}

func TestWhatCountsOnce(t *testing.T) {
	const (
		gus, hana, ivo = "matches/downlink3/gus.pcap.gz", "matches/downlink3/hana.pcap.gz", "matches/downlink3/ivo.pcap.gz"
		bram, cora     = "matches/nat3-host/bram.pcap.gz", "matches/nat3-host/cora.pcap.gz"
		cityUDP        = "opencity/clean-udp.pcap"
		cityTCP        = "opencity/clean-tcp.pcap"
	)
	sliced := func(packets []capture.Packet) []capture.Packet { return capturetest.Slice(packets, 96) }
	for _, c := range []struct {
		name, first, second string
		both, edit          edit
		want                int
	}{
		{"a copy", gus, gus, unchanged, unchanged, 1},
		{"two guests", hana, ivo, unchanged, unchanged, 1},
		{"a late start", hana, ivo, unchanged, part(0.9, 1), 1},
		{"a short snap length", hana, ivo, unchanged, sliced, 1},
		{"no ids", hana, ivo, renumbered(0), part(0.5, 1), 1},
		{"two guests who hardly play", bram, cora, unchanged, unchanged, 1},
		{"the same bytes played again", gus, gus, unchanged, renumbered(777), 2},
		{"a blocked match played again", bram, cora, unchanged, renumbered(777), 2},
		{"clients on UDP", cityUDP, cityUDP, unchanged, unchanged, 2},
		{"clients on UDP again", cityUDP, cityUDP, unchanged, renumbered(7777), 4},
		{"clients on TCP", cityTCP, cityTCP, unchanged, unchanged, 2},
		{"clients on TCP again", cityTCP, cityTCP, unchanged, renumbered(777), 4},
	} {
		folder := t.TempDir()
		write(t, filepath.Join(folder, "a"), c.first, c.both)
		write(t, filepath.Join(folder, "b"), c.second, c.both, c.edit, later(1))
		if got := len(sum(t, folder).Sessions); got != c.want {
			t.Errorf("%s: %d sessions, want %d", c.name, got, c.want)
		}
	}
}

func TestPartialCapturesAddUp(t *testing.T) {
	folder := t.TempDir()
	early := write(t, filepath.Join(folder, "a"), "matches/evening4/kira.pcap.gz", part(0, 0.6))
	late := write(t, filepath.Join(folder, "b"), "matches/evening4/uma.pcap.gz", part(0.4, 1))
	blamed := func(paths ...string) (names []string) {
		for _, p := range sum(t, paths...).Players {
			if p.LostMS > 0 {
				names = append(names, p.Name)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	want := []string{"Enzo", "Tove", "Uma"}
	if got := blamed(early, late); !slices.Equal(got, want) || len(blamed(early)) == len(want) || len(blamed(late)) == len(want) {
		t.Errorf("blamed %v, want %v; alone, %v and %v", got, want, blamed(early), blamed(late))
	}
}

// writeMany fills a folder with the recorded matches, each played over and over.
func writeMany(t testing.TB, files int) (folder string, paths []string, matches int) {
	folder = t.TempDir()
	sources, _ := filepath.Glob(recordings + "/matches/*/*.pcap.gz")
	played := map[string]bool{}
	for i := range files {
		source, err := filepath.Rel(recordings, sources[i%len(sources)])
		must(t, err)
		round := i / len(sources)
		played[fmt.Sprint(round, filepath.Dir(source))] = true
		paths = append(paths, write(t, filepath.Join(folder, fmt.Sprintf("%04d.pcap", i)), source, renumbered(uint16(1+round*1031)), later(round)))
	}
	return folder, paths, len(played)
}

func TestMatchesPlayedOverAndOver(t *testing.T) {
	folder, _, want := writeMany(t, 120)
	if got := len(sum(t, folder).Sessions); got != want {
		t.Errorf("%d sessions, want %d", got, want)
	}
}
