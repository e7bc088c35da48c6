package machine

import (
	"hash/crc32"
	"io"
	"slices"
	"time"

	"playtap/capture"
	"playtap/internal/synth"
)

// maxSegment keeps a packet within IP's length field.
const maxSegment = 32 << 10

// Recorder writes the events that a tap sees as a pcapng capture. It makes up the
// Ethernet, IP and TCP headers, since no packet was captured.
type Recorder struct {
	// Epoch is the wall time at which the network's clock stood at zero.
	Epoch time.Time

	writer *capture.Writer
	next   map[Path]uint32 // the sequence number of each direction
	err    error
}

// NewRecorder writes the file's header.
func NewRecorder(out io.Writer, epoch time.Time) *Recorder {
	r := &Recorder{Epoch: epoch, next: map[Path]uint32{}}
	r.writer, r.err = capture.NewWriter(out)
	return r
}

// Err is the first error in writing.
func (r *Recorder) Err() error { return r.err }

// Record is a tap.
func (r *Recorder) Record(event Event) {
	path := Path{event.TCP, event.From, event.To}
	switch {
	case !event.TCP && event.Kind != Data: // UDP has nothing to open or close
	case !event.TCP:
		r.write(event.Time, path, capture.Segment{Kind: capture.UDP, Payload: event.Data})
	case event.Kind == Open:
		// Recorders at the two ends agree on it, so that their captures can be merged.
		first := r.next[path] + 1<<20 + crc32.ChecksumIEEE([]byte(event.From.String()))
		r.next[path], r.next[path.reverse()] = first, ^first
		r.segment(event.Time, path, capture.SYN, nil)
		r.segment(event.Time, path.reverse(), capture.SYN|capture.ACK, nil)
		r.segment(event.Time, path, capture.ACK, nil)
	case event.Kind == Close:
		r.segment(event.Time, path, capture.FIN|capture.ACK, nil)
	default:
		for data := range slices.Chunk(event.Data, maxSegment) {
			r.segment(event.Time, path, capture.ACK, data)
		}
	}
}

func (r *Recorder) segment(at time.Duration, path Path, flags capture.TCPFlags, data []byte) {
	segment := capture.Segment{Kind: capture.TCP, Flags: flags, Seq: r.next[path], Payload: data}
	if flags&capture.ACK != 0 {
		segment.Ack = r.next[path.reverse()]
	}
	if r.next[path] += uint32(len(data)); flags&(capture.SYN|capture.FIN) != 0 {
		r.next[path]++
	}
	r.write(at, path, segment)
}

func (r *Recorder) write(at time.Duration, path Path, segment capture.Segment) {
	if r.err == nil {
		segment.Flow = capture.Flow{Src: capture.EndpointOf(path.Local), Dst: capture.EndpointOf(path.Remote)}
		r.err = r.writer.WritePacket(&capture.Packet{Data: synth.Ethernet(&segment), Time: r.Epoch.Add(at).UnixNano(), Link: capture.LinkEthernet})
	}
}
