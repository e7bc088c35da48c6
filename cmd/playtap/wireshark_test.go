package main

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/wireshark"
	"playtap/internal/capturetest"
	"playtap/internal/synth"
)

var pluginSeed = flag.Uint64("plugin-seed", 1, "the seed of the damage that the Wireshark plug-in is tested on")

// withPlugin runs tshark on a capture, and fails on any error in Lua.
func withPlugin(t *testing.T, path string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("tshark"); err != nil && os.Getenv("PLAYTAP_FULL") == "" {
		t.Skip("needs tshark")
	}
	home := t.TempDir() // without the user's preferences, or an installed copy
	plugin := filepath.Join(home, "playtap.lua")
	if err := os.WriteFile(plugin, []byte(wireshark.Plugin("test")), 0o600); err != nil {
		t.Fatal(err)
	}
	var complaints bytes.Buffer
	command := exec.Command("tshark", append([]string{"-n", "-X", "lua_script:" + plugin, "-r", path, "-z", "expert,error"}, args...)...)
	command.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home)
	command.Stderr = &complaints
	out, err := command.Output()
	rows, experts, _ := strings.Cut(strings.ReplaceAll(string(out), "\r", ""), "\nErrors (")
	if err != nil || strings.Contains(complaints.String()+experts, "Lua") {
		t.Fatalf("tshark: %v\n%s%s", err, &complaints, experts)
	}
	return rows
}

func wireFields() []string {
	names := []string{"message"}
	for _, game := range games.All() {
		for _, layout := range game.Layouts() {
			for spec := range layout.Specs() {
				names = append(names, layout.Prefix+"."+spec.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func columnFlags(names []string) []string {
	args := []string{"-T", "fields", "-E", "aggregator=|", "-E", "quote=n", "-e", "frame.number"}
	for _, name := range names {
		args = append(args, "-e", name)
	}
	return args
}

var paddedHex = regexp.MustCompile(`\b0x0*([0-9a-f])`)

// byPacket joins the rows of each packet, since tshark prints one for all its messages.
func byPacket(rows string) map[string][]string {
	packets := map[string][]string{}
	for row := range strings.Lines(rows) {
		cells := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		if strings.Join(cells[1:], "") == "" {
			continue
		}
		if packets[cells[0]] == nil {
			packets[cells[0]] = make([]string, len(cells)-1)
		}
		for i, cell := range cells[1:] {
			if strings.HasPrefix(cell, "0x") {
				cell = paddedHex.ReplaceAllString(cell, "0x$1")
			}
			joined := &packets[cells[0]][i]
			*joined = strings.Trim(*joined+"|"+cell, "|")
		}
	}
	return packets
}

// Since 4.2 tshark prints flags as words.
var flagWords = strings.NewReplacer("True", "1", "False", "0")

func dumpColumns(t *testing.T, path string, args ...string) map[string][]string {
	t.Helper()
	rows, err := exec.Command("playtap", append([]string{"dump", path}, args...)...).Output()
	if err != nil || len(rows) == 0 {
		t.Fatalf("dump shows no message: %v", err)
	}
	return byPacket(string(rows))
}

// asOnePacket is for TCP that comes out of order: dump holds messages back until a
// gap is filled, and Wireshark cannot.
func asOnePacket(packets map[string][]string) map[string][]string {
	var values [][]string
	for _, cells := range packets {
		values = append(values, make([][]string, len(cells)-len(values))...)
		for i, cell := range cells {
			values[i] = append(values[i], strings.FieldsFunc(cell, func(r rune) bool { return r == '|' })...)
		}
	}
	var cells []string
	for _, column := range values {
		cells = append(cells, strings.Join(slices.Sorted(slices.Values(column)), "|"))
	}
	return map[string][]string{"any": cells}
}

func compareColumns(t *testing.T, names []string, got, want map[string][]string) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%d packets have messages, want %d", len(got), len(want))
	}
	for packet, cells := range want {
		if got[packet] == nil {
			t.Fatalf("packet %s shows nothing, want %.200s", packet, cells[0])
		}
		for i, cell := range cells {
			if shown := got[packet][i]; shown != cell && flagWords.Replace(shown) != cell {
				t.Fatalf("packet %s has %s\n%.300q, want\n%.300q", packet, names[i], shown, cell)
			}
		}
	}
}

func TestPluginAgreesWithDump(t *testing.T) {
	t.Parallel()
	plain, _ := filepath.Glob(recordings + "/*/*.pcap")
	routed, _ := filepath.Glob(recordings + "/matches/nat3-*/*-router.pcap.gz")
	if len(plain) == 0 || len(routed) == 0 {
		t.Fatal("the recordings have moved")
	}
	for _, path := range slices.Concat(plain, routed) {
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), recordings+"/"), func(t *testing.T) {
			t.Parallel()
			names := wireFields()
			if strings.HasSuffix(path, ".gz") {
				// An input's parts take most of the time, and the others have shown them.
				names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ".input.") })
			}
			got, want := byPacket(withPlugin(t, path, columnFlags(names)...)), dumpColumns(t, path, columnFlags(names)...)
			if name := filepath.Base(path); name == "tcp-hole.pcap" || name == "tcp-retransmit.pcap" {
				got, want = asOnePacket(got), asOnePacket(want)
			}
			compareColumns(t, names, got, want)
		})
	}
}

func TestPluginCountsFramesOnPastTheirWrap(t *testing.T) {
	t.Parallel()
	packets := capturetest.Load(t, recordings+"/postal/wrap2-65536.pcap.gz")
	path, names := writePcap(t, packets[len(packets)-400:]), []string{"postal.first_frame", "postal.frame"}
	got := byPacket(withPlugin(t, path, columnFlags(names)...))
	if !strings.Contains(strings.Join(asOnePacket(got)["any"], " "), "65536") {
		t.Error("no frame is past 65535")
	}
	compareColumns(t, names, got, dumpColumns(t, path, columnFlags(names)...))
}

func writePcap(t *testing.T, packets []capture.Packet) string {
	path := filepath.Join(t.TempDir(), "capture.pcap")
	if err := os.WriteFile(path, capturetest.PcapFile(packets[0].Link, packets), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// rebuilt writes recordings of every format as one capture, with each segment as change returns it.
func rebuilt(t *testing.T, change func(capture.Segment) []capture.Segment) string {
	var packets []capture.Packet
	for i, name := range []string{"opencity/clean-tcp6", "opencity/port-reuse-tcp", "opencity/faults-udp", "opencity/real-refused", "postal/rare", "postal/mixed2"} {
		var decoder capture.Decoder
		recorded := capturetest.Load(t, recordings+"/"+name+".pcap")
		for _, packet := range recorded {
			var segment capture.Segment
			if decoder.Decode(&packet, &segment); segment.Kind != capture.TCP && segment.Kind != capture.UDP {
				continue
			}
			segment.Flow.Src.IP[14] += byte(i)
			segment.Flow.Dst.IP[14] += byte(i)
			for _, changed := range change(segment) {
				const apart = 1000e9 // longer than any of them
				packets = append(packets, capture.Packet{Link: capture.LinkEthernet, Time: packet.Time - recorded[0].Time + int64(i+1)*apart, Data: synth.Ethernet(&changed)})
				last := &packets[len(packets)-1]
				last.Length = uint32(len(last.Data)) + uint32(changed.Missing)
			}
		}
	}
	return writePcap(t, packets)
}

func unchanged(s capture.Segment) []capture.Segment { return []capture.Segment{s} }

func TestPluginReassemblesOnThePortOfAnotherProtocol(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	path := rebuilt(t, func(s capture.Segment) (pieces []capture.Segment) {
		for _, port := range []*uint16{&s.Flow.Src.Port, &s.Flow.Dst.Port} {
			if *port == 0xbeef {
				*port = 53
			}
		}
		for s.Kind == capture.TCP && s.Flags&capture.FIN == 0 && len(s.Payload) > 1 && rng.IntN(3) > 0 {
			piece, size := s, 1+rng.IntN(len(s.Payload)-1)
			piece.Payload, s.Payload, s.Seq = s.Payload[:size], s.Payload[size:], s.Seq+uint32(size)
			pieces = append(pieces, piece)
		}
		return append(pieces, s)
	})
	names := wireFields()
	want := asOnePacket(dumpColumns(t, path, columnFlags(names)...))
	compareColumns(t, names, asOnePacket(byPacket(withPlugin(t, path, columnFlags(names)...))), want)
	// Wireshark's window reads each packet again, as -2 does.
	compareColumns(t, names, asOnePacket(byPacket(withPlugin(t, path, append(columnFlags(names), "-2")...))), want)
}

func TestPluginFiltersMeanWhatDumpsDo(t *testing.T) {
	t.Parallel()
	path := rebuilt(t, unchanged)
	for _, filter := range []string{
		`message == "JOINED" || postal.type == "BROWSE" || opencity.command in {"PIN", "PON"} || postal.level == -1`,
		`postal.input.fire == 1 && postal.input.turn > 300 || postal.color == "red" || postal.name contains "lb"`,
		`opencity-legacy || opencity.version == 0.0.4 || opencity.size > 1000 || postal.frame == 20`,
		`opencity && udp.dstport == 48879 || postal && tcp`,
	} {
		args := append(columnFlags([]string{"message"}), "-Y", filter)
		got, want := byPacket(withPlugin(t, path, args...)), dumpColumns(t, path, args...)
		if got, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
			t.Errorf("%s selects the packets\n%v, want\n%v", filter, got, want)
		}
	}
}

func TestPluginMarksDamageWithoutAnError(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(2, *pluginSeed))
	path := rebuilt(t, func(s capture.Segment) []capture.Segment {
		if s.Payload = bytes.Clone(s.Payload); len(s.Payload) == 0 {
			return unchanged(s)
		}
		switch keep := rng.IntN(min(len(s.Payload), 80)); rng.IntN(12) {
		case 0:
			return nil
		case 1:
			s.Payload[keep] = byte(rng.Uint32())
		case 2:
			s.Payload[keep/4] = byte(rng.Uint32())
		case 3:
			s.Payload = s.Payload[:keep]
		case 4:
			s.Payload, s.Missing = s.Payload[:keep], int32(len(s.Payload)-keep)
		case 5:
			late := s
			late.Seq -= uint32(rng.IntN(2000))
			return []capture.Segment{s, late}
		}
		return unchanged(s)
	})
	shown := withPlugin(t, path, "-2", "-V", "-P", "-Y", "malformed && _ws.expert.group == Malformed")
	for _, mark := range []string{`OpenCity \d+ MALFORMED .*\[Malformed: `, `POSTAL \d+ MALFORMED .*\[Malformed: `} {
		if !regexp.MustCompile(mark).MatchString(shown) {
			t.Errorf("no line matches %s", mark)
		}
	}
	withPlugin(t, path, "-V")
}

func TestPluginLeavesForeignTrafficAlone(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(3, 3))
	path := rebuilt(t, func(s capture.Segment) []capture.Segment {
		s.Payload = make([]byte, len(s.Payload))
		switch rng.IntN(3) { // noise, a counter and zeros, or words
		case 0:
			for i := range s.Payload {
				s.Payload[i] = byte(rng.Uint32())
			}
		case 1:
			copy(s.Payload, []byte{0, byte(rng.Uint32()), byte(rng.Uint32())})
		case 2:
			copy(s.Payload, "ACK sip:bob@example.com SIP/2.0\r\n")
		}
		return unchanged(s)
	})
	shown := withPlugin(t, path)
	if claimed := regexp.MustCompile(`.*(OpenCity|POSTAL).*`).FindString(shown); claimed != "" || shown == "" {
		t.Errorf("claimed %q, of %d bytes of output", claimed, len(shown))
	}
}
