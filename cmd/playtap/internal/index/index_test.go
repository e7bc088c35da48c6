package index

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

const recordings = "../../../../pcaps/"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func inputOf(stream io.Reader) Input {
	return Input{Each: func(ctx context.Context, visit func(*capture.Batch) error) error {
		reader, err := capture.NewReader(stream)
		if err != nil {
			return err
		}
		return capture.Each(ctx, reader, visit)
	}}
}

// loadUntil returns the first state that is good enough.
func loadUntil(t *testing.T, in Input, enough func(*State) bool) *State {
	t.Helper()
	states, over := make(chan *State), make(chan struct{})
	go func() {
		defer close(over)
		Load(t.Context(), in, func(s *State) {
			select {
			case states <- s:
			case <-t.Context().Done():
			}
		})
	}()
	t.Cleanup(func() { <-over })
	for {
		select {
		case s := <-states:
			if enough(s) {
				return s
			}
		case <-time.After(30 * time.Second):
			t.Fatal("no state came")
		}
	}
}

func load(t *testing.T, in Input) *State {
	return loadUntil(t, in, func(s *State) bool { return s.Done })
}

type delivered struct {
	session  int
	transfer report.Transfer
	data     []byte
}

func analyze(t *testing.T, data []byte) (messages []dissector.Message, maps []delivered) {
	reader, err := capture.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	keep := func(m *dissector.Message) {
		kept := *m
		kept.Data, kept.Spans, kept.At = bytes.Clone(m.Data), nil, capture.Moment{Packet: m.At.Packet, Time: m.At.Time, Untimed: m.At.Untimed}
		messages = append(messages, kept)
	}
	dissector.Analyze(t.Context(), reader, dissector.Options{
		OnMessage: keep, OnSignal: keep,
		OnMap: func(session int, transfer report.Transfer, data []byte) {
			maps = append(maps, delivered{session, transfer, bytes.Clone(data)})
		},
	})
	return messages, maps
}

var sameLayout = cmp.Comparer(func(a, b *field.Layout) bool { return a == b })

func TestMessagesAndMapsComeBackFromEveryStore(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "opencity/*.pcap")
	for _, path := range append(paths, recordings+"postal/rare.pcap", recordings+"postal/drop3-inputreq.pcap", recordings+"postal/lossy4-oneside.pcap") {
		data := contents(t, path)
		want, maps := analyze(t, data)
		for store, adjust := range map[string]func(*Input){
			"file":   func(in *Input) { in.File = bytes.NewReader(data) },
			"spool":  func(*Input) {},
			"memory": func(in *Input) { in.History = 1 << 20 },
		} {
			in := inputOf(bytes.NewReader(data))
			adjust(&in)
			state := load(t, in)
			if state.Err != nil || state.First() != 0 || int(state.End()) != len(want) {
				t.Fatalf("%s, %s: messages %d to %d of %d: %v", path, store, state.First(), state.End(), len(want), state.Err)
			}
			reader := state.Reader()
			for id := range slices.Backward(want) {
				got, err := reader.Read(ID(id))
				expected := want[id]
				if err != nil || !bytes.Equal(got.Data, expected.Data) {
					t.Fatalf("%s, %s: the bytes of message %d differ: %v", path, store, id, err)
				}
				if got.Data, expected.Data = nil, nil; !cmp.Equal(*got, expected, sameLayout) {
					t.Fatalf("%s, %s: %s", path, store, cmp.Diff(expected, *got, sameLayout))
				}
			}
			for _, m := range maps {
				var out bytes.Buffer
				if err := reader.CopyMap(&out, m.session, m.transfer); err != nil || !bytes.Equal(out.Bytes(), m.data) {
					t.Errorf("%s, %s: a map of %d bytes came back as %d: %v", path, store, len(m.data), out.Len(), err)
				}
			}
		}
	}
}

func TestRecordSize(t *testing.T) {
	if size := unsafe.Sizeof(record{}); size != 32 {
		t.Errorf("a record has %d bytes", size)
	}
}

func TestSearches(t *testing.T) {
	in := inputOf(bytes.NewReader(contents(t, recordings+"opencity/faults-udp.pcap")))
	in.History = 200 << 10 // makes several chunks
	s := load(t, in)
	if len(s.chunks) < 3 || s.First() != 0 {
		t.Fatalf("%d chunks from message %d", len(s.chunks), s.First())
	}
	// Every packet of this recording is one message.
	for name, test := range map[string]struct{ got, packet ID }{
		"a packet":                   {s.AtPacket(Scope{}, 104), 104},
		"the nearest in a session":   {s.AtPacket(Session(4), 104), 26},
		"a time":                     {s.AtTime(Scope{}, 3*time.Second, 4*time.Second), 25},
		"the nearest time":           {s.AtTime(Session(1), time.Second, 2*time.Second), 2},
		"a reply":                    {s.Counterpart(8), 10},
		"a request":                  {s.Counterpart(9), 9},
		"a MAP from its closing ACK": {s.Counterpart(47), 29},
		"no reply":                   {s.Counterpart(130), 0},
		"no session":                 {s.AtPacket(Session(99), 1), 0},
	} {
		if test.got+1 != test.packet {
			t.Errorf("%s: got packet %d, want %d", name, test.got+1, test.packet)
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	data := contents(t, recordings+"opencity/clean-tcp.pcap")
	want, maps := analyze(t, data)
	in := inputOf(bytes.NewReader(data))
	in.History = 32 << 10
	s := load(t, in)
	var size int64
	for i := range s.chunks {
		size += s.chunks[i].size()
	}
	if s.First() == 0 || int(s.End()) != len(want) || size > in.History*9/8 {
		t.Errorf("messages %d to %d take %d bytes", s.First(), s.End(), size)
	}
	if got, err := s.Reader().Read(s.First()); err != nil || !bytes.Equal(got.Data, want[s.First()].Data) {
		t.Errorf("the oldest message is wrong: %v", err)
	}
	if err := s.Reader().CopyMap(io.Discard, maps[0].session, maps[0].transfer); !errors.Is(err, errGone) {
		t.Errorf("copying a forgotten map: %v", err)
	}
}

func TestChangedFileIsAnError(t *testing.T) {
	data := contents(t, recordings+"opencity/clean-udp.pcap")
	_, maps := analyze(t, data)
	for name, changed := range map[string][]byte{"cut": data[:2000], "overwritten": bytes.ReplaceAll(data, maps[0].data[:8], []byte("12345678"))} {
		in := inputOf(bytes.NewReader(data))
		in.File = bytes.NewReader(changed)
		if err := load(t, in).Reader().CopyMap(io.Discard, maps[0].session, maps[0].transfer); !errors.Is(err, errChanged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSilentPipeStillShowsWhatCame(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	go writer.Write(contents(t, recordings+"postal/stall3.pcap"))
	if s := loadUntil(t, inputOf(reader), func(s *State) bool { return s.Report.Packets == 1213 }); s.Done || len(s.Sessions) != 1 {
		t.Errorf("done %v with %d sessions", s.Done, len(s.Sessions))
	}
}

func TestSpoolLeavesNothingAndExplainsFailure(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, folder)
	}
	data := contents(t, recordings+"postal/lobby.pcap")
	t.Run("works", func(t *testing.T) { load(t, inputOf(bytes.NewReader(data))) })
	if err := os.Remove(folder); err != nil {
		t.Fatal(err)
	}
	if s := load(t, inputOf(bytes.NewReader(data))); s.Err == nil || !strings.Contains(s.Err.Error(), "temporary file") {
		t.Errorf("without a temporary folder: %v", s.Err)
	}
}

func TestSetAgreesWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		var set Set
		var list []ID
		next := ID(0)
		for range 100 {
			if next += ID(1 + random.IntN(1<<random.IntN(8))); random.IntN(20) == 0 {
				cut := ID(random.Int64N(int64(next)))
				set.DropBefore(cut)
				list = slices.DeleteFunc(list, func(id ID) bool { return id < cut })
			} else {
				set.Add(next)
				list = append(list, next)
			}
			probe := ID(random.Int64N(int64(next)+100)) - 1
			rank, member := slices.BinarySearch(list, probe)
			padded := slices.Concat([]ID{None}, list, []ID{None})
			previous := padded[rank]
			if member {
				previous = probe
			}
			if set.Len() != int64(len(list)) || set.Rank(probe) != int64(rank) || set.Next(probe) != padded[rank+1] || set.Previous(probe) != previous {
				t.Fatalf("at %d in %v: length %d, rank %d, next %d, previous %d", probe, list, set.Len(), set.Rank(probe), set.Next(probe), set.Previous(probe))
			}
		}
	}
}
