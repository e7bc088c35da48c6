package opencity

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var (
	dialects = []Dialect{{}, {LittleEndian: true}, {Padded: true}, {LittleEndian: true, Padded: true}}
	client   = netip.MustParseAddrPort("127.0.0.2:40001")
	server   = netip.MustParseAddrPort("127.0.0.1:48879")

	sameFrame = cmp.Options{
		cmpopts.IgnoreUnexported(Frame{}, LegacyFrame{}), cmpopts.EquateComparable(netip.AddrPort{}), cmpopts.EquateEmpty(),
	}
)

// wire lays a frame from client to server out at the document's offsets,
// without the encoder. Reserved bytes and padding hold fill.
func wire(dialect Dialect, word, data string, fill byte) []byte {
	size := 64 + len(data)
	if dialect.Padded {
		size = max(size, 576)
	}
	frame := bytes.Repeat([]byte{fill}, size)
	clear(frame[:24])
	copy(frame, word)
	if dialect.LittleEndian {
		frame[16], frame[20], frame[21] = byte(len(word)), byte(len(data)), byte(len(data)>>8)
	} else {
		frame[19], frame[23], frame[22] = byte(len(word)), byte(len(data)), byte(len(data)>>8)
	}
	copy(frame[24:], "\x7f\x00\x00\x02\x9c\x41\x7f\x00\x00\x01\xbe\xef")
	copy(frame[64:], data)
	return frame
}

var commands = []struct {
	word, data string
	want       Command
	wantWord   string
}{
	{"CNT", "\x00\x00\x00\x04", CNT, ""},
	{"DNT", "", DNT, ""},
	{"ACK", "welcome", ACK, ""},
	{"NCK", "full", NCK, ""},
	{"NACK", "", NCK, "NACK"},
	{"NFO", "", NFO, ""},
	{"MAP", "", MAP, ""},
	{"DAT", strings.Repeat("OpenCity_", 40), DAT, ""},
	{"PIN", "", PIN, ""},
	{"PON", "", PON, ""},
	{"MSG", "hello", MSG, ""},
	{"X", "?", Unknown, "X"},
	{"ABCDEFGHIJKLMNOP", "", Unknown, "ABCDEFGHIJKLMNOP"},
}

func TestEveryCommandInEveryDialect(t *testing.T) {
	for _, dialect := range dialects {
		for _, test := range commands {
			t.Run(fmt.Sprintf("%s%+v", test.word, dialect), func(t *testing.T) {
				want := Frame{Command: test.want, Word: test.wantWord, Source: client, Destination: server,
					Data: []byte(test.data), Dialect: dialect}
				data := wire(dialect, test.word, test.data, 0xa5)
				got := Frame{Word: "STALE"}
				if err := got.Decode(data); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, got, sameFrame); diff != "" {
					t.Error(diff)
				}
				if encoded := want.Append([]byte("x")); !bytes.Equal(encoded[1:], wire(dialect, test.word, test.data, 0)) {
					t.Errorf("encoded as %x", encoded[1:])
				}
				for cut := range len(data) {
					// A padded frame without its padding is a compact one.
					end, err := 64+len(test.data), got.Decode(data[:cut])
					if (err == nil) != (cut == end) || cut < end && err != ErrShort {
						t.Fatalf("cut to %d bytes: %v", cut, err)
					}
				}
			})
		}
	}
}

func TestDataLengthLimits(t *testing.T) {
	for _, dialect := range dialects {
		for size, want := range map[int]error{512: nil, 513: nil, MaxOversize: nil, MaxOversize + 1: ErrNotHeader} {
			var frame Frame
			err := frame.Decode(wire(dialect, "DAT", strings.Repeat("x", size), 0))
			if err != want || err == nil && (len(frame.Data) != size || frame.Dialect.Padded) {
				t.Errorf("%+v, %d bytes: %d bytes as %+v, %v", dialect, size, len(frame.Data), frame.Dialect, err)
			}
		}
	}
}

func TestForeignBytesAreNoHeader(t *testing.T) {
	mixed := wire(Dialect{}, "MSG", "", 0)
	copy(mixed[16:], "\x03\x00\x00\x00\x00\x00\x00\x05")
	for name, data := range map[string][]byte{
		"HTTP":                 []byte("GET /index.html HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		"zeros":                make([]byte, 64),
		"lower case":           wire(Dialect{}, "cnt", "", 0),
		"wrong command length": wire(Dialect{}, "CNT\x00", "", 0),
		"mixed byte order":     mixed,
		"one legacy byte":      {2},
	} {
		if err := new(Frame).Decode(data); !errors.Is(err, ErrNotHeader) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCommandFilledWithSpacesIsShortUntilItIsWhole(t *testing.T) {
	data := wire(Dialect{}, "PIN", "", 0)
	copy(data[3:16], strings.Repeat(" ", 13))
	for cut := range PrefixSize {
		if _, err := ParsePrefix(data[:cut]); err != ErrShort {
			t.Fatalf("%d bytes: %v", cut, err)
		}
	}
	if prefix, err := ParsePrefix(data); err != nil || prefix.Command != PIN {
		t.Errorf("got %+v, %v", prefix, err)
	}
}

func TestAddresses(t *testing.T) {
	for _, test := range []struct {
		destination, want string
		broadcast         bool
	}{
		{"10.1.2.3:7", "10.1.2.3:7", false},
		{"[::ffff:10.1.2.3]:7", "10.1.2.3:7", false},
		{"[2001:db8::1]:7777", "127.0.0.1:7777", false},
		{"0.0.0.0:9", "0.0.0.0:9", true},
		{"", "0.0.0.0:0", true},
	} {
		sent, got := Frame{Command: MSG}, Frame{}
		if err := sent.Destination.UnmarshalText([]byte(test.destination)); err != nil {
			t.Fatal(err)
		}
		err := got.Decode(sent.Append(nil))
		if err != nil || got.Destination.String() != test.want || got.Broadcast() != test.broadcast {
			t.Errorf("%q: got %v, broadcast %v, %v", test.destination, got.Destination, got.Broadcast(), err)
		}
	}
	if (&Frame{Command: PIN}).Broadcast() {
		t.Error("a PIN is a broadcast")
	}
}

func TestVersion(t *testing.T) {
	for dialect, data := range map[Dialect]string{{}: "\x00\x01\x02\x03", {LittleEndian: true}: "\x03\x02\x01\x00"} {
		frame := Frame{Command: CNT, Data: []byte(data), Dialect: dialect}
		if got, ok := frame.Version(); !ok || got.String() != "1.2.3" || string(dialect.Uint32(uint32(got))) != data {
			t.Errorf("%+v: got %v, %v", dialect, got, ok)
		}
	}
	for _, frame := range []Frame{{Command: CNT, Data: []byte{0, 0, 4}}, {Command: ACK, Data: []byte{0, 0, 0, 4}}} {
		if got, ok := frame.Version(); ok {
			t.Errorf("%v %x has version %v", frame.Command, frame.Data, got)
		}
	}
	if got, err := ParseVersion("1.2.255"); got != 0x0102ff || err != nil {
		t.Errorf("got %#x, %v", uint32(got), err)
	}
	for _, text := range []string{"", "0.4", "0.0.0.4", "0.0.256", "0.-1.4", "a.b.c"} {
		if got, err := ParseVersion(text); err == nil {
			t.Errorf("%q is version %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for data, want := range map[string][]int64{
		"\x00\x00\x34\xe9": {13545},
		"13545":            {13545},
		"13545\x00":        {13545},
		"1354":             {1354, 0x31333534},
		"135\x00":          {0x31333500},
		"":                 nil,
		"welcome":          nil,
		"-13":              nil,
		"99999999999":      nil,
	} {
		if got := (&Frame{Command: ACK, Data: []byte(data)}).Sizes(); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", data, got, want)
		}
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	for _, dialect := range dialects {
		stream := slices.Concat(wire(dialect, "DAT", "piece", 1), wire(dialect, "PIN", "", 1))
		legacy := legacyWire("\x02\x00\x00\x00\x00\x04\x00\x00", 1)
		var frame Frame
		var legacyFrame LegacyFrame
		n := testing.AllocsPerRun(10, func() {
			_, data, err := new(Splitter).Split(stream)
			if err := errors.Join(err, frame.Decode(data), legacyFrame.Decode(legacy)); err != nil {
				t.Fatal(err)
			}
			frame.Layout(Unknown)
			Search(stream[1:])
		})
		if n != 0 {
			t.Errorf("%+v: %v allocations", dialect, n)
		}
	}
}

func FuzzFrame(f *testing.F) {
	for i, test := range commands {
		f.Add(wire(dialects[i%len(dialects)], test.word, test.data, 0xa5))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Frame
		if first.Decode(data) != nil {
			return
		}
		if err := second.Decode(first.Append(nil)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, second, sameFrame); diff != "" {
			t.Error(diff)
		}
		for answers := range Unknown + 1 {
			describe(t, first.Layout(answers), data)
		}
	})
}
