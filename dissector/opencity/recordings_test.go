package opencity_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"testing"

	"playtap/capture"
	"playtap/dissector/opencity"
)

const recordings = "../../pcaps/opencity/"

// direction is one side of a conversation in a recording.
type direction struct {
	stream   capture.Stream
	splitter opencity.Splitter
	pending  []byte
	lost     bool // pending may start inside a frame
	city     []byte
}

// tally is what the decoders make of a whole recording.
type tally struct {
	t        *testing.T
	legacy   bool
	dialect  opencity.Dialect // what has been seen in any frame
	messages map[string]int
	cities   map[string]bool // by SHA-256
}

func (y *tally) frame(d *direction, data []byte) {
	var frame opencity.Frame
	if err := frame.Decode(data); err != nil {
		y.t.Fatal(err)
	}
	y.messages[frame.Command.String()]++
	y.dialect.LittleEndian = y.dialect.LittleEndian || frame.Dialect.LittleEndian
	y.dialect.Padded = y.dialect.Padded || frame.Dialect.Padded
	if encoded := frame.Append(nil); len(encoded) != len(data) || string(encoded[:36]) != string(data[:36]) {
		y.t.Errorf("%x encodes as %x", data, encoded)
	}
	if frame.Command == opencity.DAT {
		d.city = append(d.city, frame.Data...)
		y.cities[fmt.Sprintf("%x", sha256.Sum256(d.city))] = true
	} else if frame.Command == opencity.ACK {
		d.city = nil
	}
}

func (y *tally) chunk(d *direction, chunk *capture.Chunk) {
	if chunk.Gap > 0 {
		d.pending, d.lost = nil, true
		d.splitter.Resync()
	}
	d.pending = append(d.pending, chunk.Data...)
	if y.legacy {
		for frame := new(opencity.LegacyFrame); frame.Decode(d.pending) == nil; d.pending = frame.LayerPayload() {
			y.messages[frame.Command().String()]++
			y.dialect.LittleEndian = !frame.BigEndian
		}
		return
	}
	if d.lost {
		offset, found := opencity.Search(d.pending)
		d.pending, d.lost = d.pending[offset:], !found
	}
	for !d.lost {
		advance, data, err := d.splitter.Split(d.pending)
		if err != nil {
			y.t.Fatalf("packet %d: %v", chunk.Packet, err)
		}
		if advance == 0 {
			return
		}
		if d.pending = d.pending[advance:]; data != nil {
			y.frame(d, data)
		}
	}
}

func (y *tally) read(path string) error {
	file, err := capture.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	directions := map[capture.Flow]*direction{}
	err = capture.Each(y.t.Context(), file, func(batch *capture.Batch) error {
		for i := range batch.Segments {
			segment := &batch.Segments[i]
			d, syn := directions[segment.Flow], segment.Flags&capture.SYN != 0
			if d == nil || syn {
				d = &direction{lost: !syn}
				directions[segment.Flow] = d
			}
			switch {
			case segment.Kind == capture.UDP:
				y.frame(d, segment.Payload)
			case segment.Kind == capture.TCP && syn:
				d.stream.Begin(segment.Seq + 1)
			case segment.Kind == capture.TCP && len(segment.Payload) > 0:
				chunk := capture.ChunkOf(&batch.Packets[i], segment, capture.Moment{})
				d.stream.Add(segment.Seq, &chunk, func(c *capture.Chunk) { y.chunk(d, c) })
			}
		}
		return nil
	})
	for _, d := range directions {
		d.stream.Flush(func(c *capture.Chunk) { y.chunk(d, c) })
	}
	return err
}

func TestRecordings(t *testing.T) {
	little, padded := opencity.Dialect{LittleEndian: true}, opencity.Dialect{Padded: true}
	both := opencity.Dialect{LittleEndian: true, Padded: true}
	for name, dialect := range map[string]opencity.Dialect{
		"clean-udp": {}, "clean-tcp6": {}, "tcp-midstream": {},
		"faults-udp": little, "tcp-hole": little, "port-reuse-tcp": little,
		"tcp-retransmit": padded, "port-reuse": padded,
		"clean-tcp": both, "udp-midstream": both,
		"real-connect-quit": little, "real-refused": little, "real-killed": little, "real-mtu576": little,
	} {
		t.Run(name, func(t *testing.T) {
			var truth struct {
				Sessions []struct {
					Protocol  string
					Messages  map[string]int
					Transfers []struct{ SHA256 string }
				}
			}
			text, err := os.ReadFile(recordings + name + ".truth.json")
			if err == nil {
				err = json.Unmarshal(text, &truth)
			}
			if err != nil {
				t.Fatal(err)
			}
			got := tally{t: t, legacy: truth.Sessions[0].Protocol == "opencity-legacy",
				messages: map[string]int{}, cities: map[string]bool{}}
			if err := got.read(recordings + name + ".pcap"); err != nil {
				t.Fatal(err)
			}
			want := map[string]int{}
			for _, session := range truth.Sessions {
				for command, count := range session.Messages {
					want[command] += count
				}
				for _, transfer := range session.Transfers {
					if transfer.SHA256 != "" && !got.cities[transfer.SHA256] {
						t.Errorf("no run of DATs has the hash %s", transfer.SHA256)
					}
				}
			}
			if !maps.Equal(got.messages, want) || got.dialect != dialect {
				t.Errorf(" got %v in %+v\nwant %v in %+v", got.messages, got.dialect, want, dialect)
			}
		})
	}
}
