package postal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"playtap/dissector/field"
)

var sameMessage = cmp.Options{
	cmpopts.IgnoreUnexported(Control{}, Discovery{}, Peer{}), cmpopts.EquateComparable(netip.AddrPort{}), cmpopts.EquateEmpty(),
}

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

// str is a text field of that size, in hexadecimal.
func str(text string, size int) string {
	return hex.EncodeToString([]byte(text)) + strings.Repeat("00", size-len(text))
}

// describe lists each whole field as offset:name=value. It fails unless the
// fields cover data exactly.
func describe(t *testing.T, layout *field.Layout, data []byte) string {
	t.Helper()
	var parts []string
	covered := 0
	for value := range layout.Values(data) {
		if !value.Part {
			parts, covered = append(parts, fmt.Sprintf("%d:%s=%s", value.Offset, value.Name, value)), covered+len(value.Raw)
		}
	}
	if covered != len(data) {
		t.Errorf("%s: fields cover %d of %d bytes", layout.Name, covered, len(data))
	}
	return strings.Join(parts, " ")
}

const optionsHex = "0005 0001 000a 0014 0002 0003"

var options = Options{Difficulty: 5, Rejuvenate: 1, TimeLimit: 10, KillLimit: 20, CoopLevels: 2, CoopMode: 3}

// controls spells out every type at the game's sizes and offsets. INPUT_DATA is
// what the game's own serialiser gives.
var controls = []struct {
	name   string
	size   int
	hex    string
	want   Control
	fields string // after the type
}{
	{"LOGIN", 9, "03 5655595a 00001003", Control{Type: Login, Magic: Magic, Version: MacBit | NetVersion},
		"1:magic=0x5655595a 5:version=4099"},
	{"LOGIN_ACCEPT", 10, "04 02 5655595a 00000003", Control{Type: LoginAccept, ID: 2, Magic: Magic, Version: 3},
		"1:id=2 2:magic=0x5655595a 6:version=3"},
	{"LOGIN_DENY", 1, "05", Control{Type: LoginDeny}, ""},
	{"LOGOUT", 1, "06", Control{Type: Logout}, ""},
	{"JOIN_REQ", 37, "07" + str("Zo\xeb", 32) + "05 01 0006", Control{Type: JoinReq, Name: "Zoë", Color: 5, Team: 1, Bandwidth: 6},
		"1:name=Zoë 33:color=5 34:team=1 35:bandwidth=6"},
	{"JOIN_ACCEPT", 1, "08", Control{Type: JoinAccept}, ""},
	{"JOIN_DENY", 2, "09 02", Control{Type: JoinDeny, Reason: DenyStarted}, "1:reason=2"},
	{"JOINED", 62, "0a 02 00000001 00000010 0002 f0e4 7f00000c 0000000000000000" + str("Hob", 32) + "05 01 0006",
		Control{Type: Joined, ID: 2, Address: netip.MustParseAddrPort("127.0.0.12:61668"), Name: "Hob", Color: 5, Team: 1, Bandwidth: 6},
		"1:id=2 2:transport=1 6:addr_len=16 10:family=2 12:port=61668 14:ip=127.0.0.12 18:padding=0000000000000000 " +
			"26:name=Hob 58:color=5 59:team=1 60:bandwidth=6"},
	{"CHANGE_REQ", 35, "0b" + str("Hob", 32) + "07 01", Control{Type: ChangeReq, Name: "Hob", Color: 7, Team: 1},
		"1:name=Hob 33:color=7 34:team=1"},
	{"CHANGED", 36, "0c 02" + str("Hob", 32) + "07 01", Control{Type: Changed, ID: 2, Name: "Hob", Color: 7, Team: 1},
		"1:id=2 2:name=Hob 34:color=7 35:team=1"},
	{"DROP_REQ", 1, "0d", Control{Type: DropReq}, ""},
	{"DROPPED", 4, "0e 02 ffff", Control{Type: Dropped, ID: 2, Context: ContextLobby}, "1:id=2 2:context=-1"},
	{"DROP_ACK", 5, "0f fffe 0102", Control{Type: DropAck, LastInput: 65534, Frame: 258}, "1:last_input=65534 3:last_frame=258"},
	{"INPUT_REQ", 6, "10 02 0064 0003", Control{Type: InputReq, ID: 2, Frame: 100, Count: 3}, "1:id=2 2:first_frame=100 4:count=3"},
	{"INPUT_DATA", 18, "11 00000012 02 0064 0002 00028168 00040171",
		Control{Type: InputData, ID: 2, Frame: 100, Count: 2, Inputs: unhex("00028168 00040171")},
		"1:size=18 5:id=2 6:first_frame=100 8:count=2 10:inputs=0002816800040171"},
	{"INPUT_MARK", 4, "12 02 0102", Control{Type: InputMark, ID: 2, Frame: 258}, "1:id=2 2:last_frame=258"},
	{"CHAT_REQ", 83, "13 8001" + str("[Hob] hi", 80), Control{Type: ChatReq, Mask: 0x8001, Text: "[Hob] hi"},
		"1:mask=0x8001 3:text=[Hob] hi"},
	{"CHAT", 82, "14 f2" + str("[Hob] hi", 80), Control{Type: Chat, ID: 242, Text: "[Hob] hi"}, "1:sender=242 2:text=[Hob] hi"},
	{"SETUP_GAME", 47, "15 ffff" + str("Park", 32) + optionsHex, Control{Type: SetupGame, Level: -1, LevelName: "Park", Options: options},
		"1:level=-1 3:level_name=Park 35:difficulty=5 37:rejuvenate=1 39:time_limit=10 41:kill_limit=20 43:coop_levels=2 45:coop_mode=3"},
	{"START_GAME", 52, "16 01 0004" + str("", 32) + optionsHex + "0064 0002",
		Control{Type: StartGame, ID: 1, Level: 4, Options: options, MaxFrameMS: 100, Lag: 2},
		"1:host_id=1 2:level=4 4:level_name= 36:difficulty=5 38:rejuvenate=1 40:time_limit=10 42:kill_limit=20 " +
			"44:coop_levels=2 46:coop_mode=3 48:max_frame_ms=100 50:lag=2"},
	{"ABORT_GAME", 2, "17 01", Control{Type: AbortGame, Reason: AbortError}, "1:reason=1"},
	{"READY_REALM", 1, "18", Control{Type: ReadyRealm}, ""},
	{"BAD_REALM", 1, "19", Control{Type: BadRealm}, ""},
	{"START_REALM", 1, "1a", Control{Type: StartRealm}, ""},
	{"HALT_REALM", 3, "1b 8000", Control{Type: HaltRealm, Frame: 32768}, "1:halt_frame=32768"},
	{"NEXT_REALM", 3, "1c 0102", Control{Type: NextRealm, Frame: 258}, "1:halt_frame=258"},
	{"PROGRESS_REALM", 5, "1d 0003 0001", Control{Type: ProgressRealm, Ready: 3, NotReady: 1}, "1:ready=3 3:not_ready=1"},
	{"PROCEED", 1, "1e", Control{Type: Proceed}, ""},
	{"PING", 9, "1f 00010000 ffffffff", Control{Type: Ping, Timestamp: 65536, LastRTT: -1}, "1:timestamp=65536 5:last_rtt=-1"},
	{"RAND", 9, "20 00000064 80000000", Control{Type: Rand, RandFrame: 100, RandValue: -1 << 31}, "1:frame=100 5:value=-2147483648"},
}

func TestEveryControlMessage(t *testing.T) {
	if len(controls) != int(Rand-Login)+1 {
		t.Fatalf("the table has %d messages", len(controls))
	}
	var got Control // reused, so that a field left from the message before shows
	for i, test := range controls {
		t.Run(test.name, func(t *testing.T) {
			data := unhex(test.hex)
			if size, err := got.Decode(unhex(test.hex + "06")); size != test.size || err != nil {
				t.Fatalf("size %d, %v", size, err)
			}
			if diff := cmp.Diff(test.want, got, sameMessage); diff != "" || got.Type.String() != test.name {
				t.Errorf("type %v\n%s", got.Type, diff)
			}
			if encoded := test.want.Append([]byte("x")); !bytes.Equal(encoded[1:], data) {
				t.Errorf("encoded as %x", encoded[1:])
			}
			want := strings.TrimSpace(fmt.Sprintf("0:type=%d %s", i+3, test.fields))
			if fields := describe(t, got.Type.Layout(), data); fields != want {
				t.Errorf("\n got %s\nwant %s", fields, want)
			}
			for cut := range len(data) {
				if _, err := new(Control).Decode(data[:cut]); err != ErrShort {
					t.Errorf("cut to %d bytes: %v", cut, err)
				}
			}
		})
	}
}

func TestUnreadableControlMessages(t *testing.T) {
	for name, test := range map[string]struct {
		hex  string
		want error
	}{
		"type 0":                       {"00", ErrInvalid},
		"type 2":                       {"02", ErrInvalid},
		"type 33":                      {"21", ErrInvalid},
		"type 255":                     {"ff", ErrInvalid},
		"size below the header":        {"11 00000009 02 0064 0002", ErrInvalid},
		"negative size":                {"11 ffffffff 02 0064 0002", ErrInvalid},
		"huge size":                    {"11 00100000 02 0064 0002", ErrInvalid},
		"the game's 64-bit INPUT_DATA": {"11 0000001a 02 0064 0002 6881", ErrShort},
	} {
		if size, err := new(Control).Decode(unhex(test.hex)); size != 0 || err != test.want {
			t.Errorf("%s: size %d, %v", name, size, err)
		}
	}
}

func TestText(t *testing.T) {
	var got Control
	for field, want := range map[string]string{
		"hi\x00stack junk":         "hi",
		strings.Repeat("\xe9", 80): strings.Repeat("é", 80),
	} {
		if _, err := got.Decode(unhex("13 ffff" + str(field, 80))); err != nil || got.Text != want {
			t.Errorf("%q decodes as %q, %v", field, got.Text, err)
		}
	}
	for name, want := range map[string]string{"街é": "?\xe9", strings.Repeat("é", 40): strings.Repeat("\xe9", 31)} {
		if encoded := (&Control{Type: ChangeReq, Name: name}).Append(nil); !bytes.Equal(encoded, unhex("0b"+str(want, 32)+"0000")) {
			t.Errorf("%q encodes as %x", name, encoded)
		}
	}
}

func TestDirections(t *testing.T) {
	var client, server []int
	for kind := range 256 {
		if Type(kind).SentBy(false) {
			client = append(client, kind)
		}
		if Type(kind).SentBy(true) {
			server = append(server, kind)
		}
	}
	const want = "[3 6 7 11 13 15 17 19 24 25 31 32] [4 5 8 9 10 12 14 16 17 18 20 21 22 23 26 27 28 29 30 31 32]"
	if got := fmt.Sprint(client, server); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestNames(t *testing.T) {
	context, _ := Dropped.Layout().Find(unhex("0e 02 ffff"), "context")
	got := []string{context.Label(), Type(33).String(), DenyReason(2), DenyReason(3), ColorName(7), ColorName(8),
		Bandwidth(4).Name(), Bandwidth(-1).Name(), CheatName(31), CheatName(11)}
	want := []string{"lobby", "UNKNOWN", "the game has started", "", "purple", "", "one-channel ISDN", "", "invincibility", ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for class, want := range map[Bandwidth]int{-1: 0, 0: 1400, 3: 2400, 5: 11200, 7: 1000000, 8: 0} {
		if got := class.BytesPerSecond(); got != want {
			t.Errorf("class %d has %d bytes a second, want %d", class, got, want)
		}
	}
}

func TestLayoutsListsEveryMessage(t *testing.T) {
	names := map[string]bool{}
	for _, layout := range Layouts() {
		names[layout.Name] = true
	}
	if len(names) != len(controls)+4 || names["UNKNOWN"] {
		t.Errorf("got %v", names)
	}
}

// Names and chat become strings. A level's name does too, but only once.
func TestControlMessagesWithoutNewTextDoNotAllocate(t *testing.T) {
	for _, test := range controls {
		if test.want.Name != "" || test.want.Text != "" {
			continue
		}
		var message Control
		data := unhex(test.hex)
		if n := testing.AllocsPerRun(10, func() { message.Decode(data) }); n != 0 {
			t.Errorf("%s: %v allocations", test.name, n)
		}
	}
}

// clip is text as an encoder leaves it, which always makes room for the NUL.
func clip(text string, length int) string {
	runes := []rune(text)
	return string(runes[:min(length, len(runes))])
}

func FuzzControl(f *testing.F) {
	for _, test := range controls {
		f.Add(unhex(test.hex))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Control
		size, err := first.Decode(data)
		if err != nil {
			return
		}
		if again, err := second.Decode(first.Append(nil)); again != size || err != nil {
			t.Fatalf("%d bytes became %d, %v", size, again, err)
		}
		first.Name, first.LevelName, first.Text = clip(first.Name, MaxName), clip(first.LevelName, MaxName), clip(first.Text, MaxChat)
		if diff := cmp.Diff(first, second, sameMessage); diff != "" {
			t.Error(diff)
		}
		describe(t, first.Type.Layout(), data[:size])
	})
}
