package machine

import (
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"playtap/capture"
)

// maxSegment keeps a packet within IP's length field.
const maxSegment = 32 << 10

// Recorder writes the events that a tap sees as a pcapng capture. It makes up the
// IP and TCP headers, since no packet was captured.
type Recorder struct {
	// Epoch is the wall time at which the network's clock stood at zero.
	Epoch time.Time

	writer *capture.Writer
	next   map[Path]uint32 // the sequence number of each direction
	opened uint32
	buffer gopacket.SerializeBuffer
	err    error
}

// NewRecorder writes the file's header.
func NewRecorder(out io.Writer, epoch time.Time) *Recorder {
	r := &Recorder{Epoch: epoch, next: map[Path]uint32{}, buffer: gopacket.NewSerializeBuffer()}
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
		r.write(event.Time, path, &layers.UDP{SrcPort: layers.UDPPort(path.Local.Port()), DstPort: layers.UDPPort(path.Remote.Port())}, event.Data)
	case event.Kind == Open:
		r.opened += 1 << 20
		r.next[path], r.next[path.reverse()] = r.opened, ^r.opened
		r.segment(event.Time, path, layers.TCP{SYN: true}, nil)
		r.segment(event.Time, path.reverse(), layers.TCP{SYN: true, ACK: true}, nil)
		r.segment(event.Time, path, layers.TCP{ACK: true}, nil)
	case event.Kind == Close:
		r.segment(event.Time, path, layers.TCP{FIN: true, ACK: true}, nil)
	default:
		for data := range slices.Chunk(event.Data, maxSegment) {
			r.segment(event.Time, path, layers.TCP{PSH: true, ACK: true}, data)
		}
	}
}

func (r *Recorder) segment(at time.Duration, path Path, tcp layers.TCP, data []byte) {
	tcp.SrcPort, tcp.DstPort, tcp.Window = layers.TCPPort(path.Local.Port()), layers.TCPPort(path.Remote.Port()), 0xffff
	if tcp.Seq = r.next[path]; tcp.ACK {
		tcp.Ack = r.next[path.reverse()]
	}
	if r.next[path] += uint32(len(data)); tcp.SYN || tcp.FIN {
		r.next[path]++
	}
	r.write(at, path, &tcp, data)
}

type transportLayer interface {
	gopacket.SerializableLayer
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

type networkLayer interface {
	gopacket.SerializableLayer
	gopacket.NetworkLayer
}

func (r *Recorder) write(at time.Duration, path Path, transport transportLayer, data []byte) {
	if r.err != nil {
		return
	}
	ip := ipHeader(path.TCP, path.Local.Addr(), path.Remote.Addr())
	if r.err = transport.SetNetworkLayerForChecksum(ip); r.err == nil {
		r.err = gopacket.SerializeLayers(r.buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, transport, gopacket.Payload(data))
	}
	if r.err == nil {
		r.err = r.writer.WritePacket(&capture.Packet{Data: r.buffer.Bytes(), Time: r.Epoch.Add(at).UnixNano(), Link: capture.LinkRawIP})
	}
}

func ipHeader(tcp bool, from, to netip.Addr) networkLayer {
	protocol := layers.IPProtocolUDP
	if tcp {
		protocol = layers.IPProtocolTCP
	}
	if from.Is4() && to.Is4() {
		return &layers.IPv4{Version: 4, TTL: 64, Flags: layers.IPv4DontFragment, Protocol: protocol, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
	}
	source, destination := from.As16(), to.As16()
	return &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: protocol, SrcIP: source[:], DstIP: destination[:]}
}
