package dissector_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	ms     = time.Millisecond
	second = time.Second
	epoch  = 1_700_000_000 * int64(second)
)

var be = binary.BigEndian

// scene builds a capture of Ethernet and IPv4, packet by packet.
type scene struct {
	packets []capture.Packet
	now     time.Duration
	// The following apply to the packets to come.
	unseen  bool // they are sent, and the capture misses them
	untimed bool
	dropped uint32 // the next one says that the kernel dropped so many
	isn     uint32
}

func host(n int, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), port)
}

func (s *scene) ip(protocol byte, src, dst netip.AddrPort, header, payload []byte) {
	s.now += 10 * time.Microsecond
	if s.unseen {
		return
	}
	data := append(make([]byte, 12, 38+len(header)+len(payload)), 8, 0, 0x45, 0)
	data = append(be.AppendUint16(data, uint16(24+len(header)+len(payload))), 0, 0, 0, 0, 64, protocol, 0, 0)
	data = append(append(data, src.Addr().AsSlice()...), dst.Addr().AsSlice()...)
	data = be.AppendUint16(be.AppendUint16(data, src.Port()), dst.Port())
	s.frame(append(append(data, header...), payload...))
}

func (s *scene) frame(data []byte) {
	p := capture.Packet{Data: data, Time: epoch + int64(s.now), Length: uint32(len(data)), Link: capture.LinkEthernet, Dropped: s.dropped}
	if s.untimed {
		p.Time = capture.NoTime
	}
	s.packets, s.dropped = append(s.packets, p), 0
}

func (s *scene) udp(src, dst netip.AddrPort, payload []byte) {
	s.ip(17, src, dst, append(be.AppendUint16(nil, uint16(8+len(payload))), 0, 0), payload)
}

// wait lets time pass, and shows that with an ARP packet.
func (s *scene) wait(d time.Duration) {
	s.now += d
	s.frame(slices.Concat(make([]byte, 12), []byte{8, 6}, make([]byte, 28)))
}

// miss keeps what send sends out of the capture.
func (s *scene) miss(send func()) {
	s.unseen = true
	send()
	s.unseen = false
}

// overrun is miss, with the kernel owning up to it.
func (s *scene) overrun(send func()) {
	s.miss(send)
	s.dropped = 1
}

// end is one end of a TCP connection, or of a pair of UDP endpoints.
type end struct {
	*scene
	addr netip.AddrPort
	peer *end
	tcp  bool
	seq  uint32
}

func (s *scene) pair(client, server netip.AddrPort, tcp bool) (c, srv *end) {
	s.isn += 100_000
	c = &end{scene: s, addr: client, tcp: tcp, seq: s.isn}
	// The server's sequence numbers wrap at once.
	c.peer = &end{scene: s, addr: server, tcp: tcp, seq: 1<<32 - 40, peer: c}
	return c, c.peer
}

func (s *scene) dial(client, server netip.AddrPort) (c, srv *end) {
	c, srv = s.pair(client, server, true)
	c.segment(capture.SYN, nil)
	srv.segment(capture.SYN|capture.ACK, nil)
	c.ack()
	return c, srv
}

func (e *end) segment(flags capture.TCPFlags, payload []byte) {
	header := be.AppendUint32(be.AppendUint32(nil, e.seq), e.peer.seq)
	e.ip(6, e.addr, e.peer.addr, append(header, 5<<4, byte(flags), 255, 255, 0, 0, 0, 0), payload)
	if e.seq += uint32(len(payload)); flags&(capture.SYN|capture.FIN) != 0 {
		e.seq++
	}
}

func (e *end) write(payload []byte) {
	if e.tcp {
		e.segment(capture.ACK, payload)
	} else {
		e.udp(e.addr, e.peer.addr, payload)
	}
}

func (e *end) ack()   { e.segment(capture.ACK, nil) }
func (e *end) close() { e.segment(capture.FIN|capture.ACK, nil) }
func (e *end) reset() { e.segment(capture.RST, nil) }

// decode numbers and decodes packets as reading a file would.
func decode(packets []capture.Packet) *capture.Batch {
	batch := &capture.Batch{Packets: slices.Clone(packets), Segments: make([]capture.Segment, len(packets))}
	decoder := new(capture.Decoder)
	for i := range batch.Packets {
		batch.Packets[i].Number = int64(i + 1)
		decoder.Decode(&batch.Packets[i], &batch.Segments[i])
	}
	return batch
}

func part(batch *capture.Batch, from, to int) *capture.Batch {
	return &capture.Batch{Packets: batch.Packets[from:to], Segments: batch.Segments[from:to]}
}

func analyzeBatch(batch *capture.Batch, options dissector.Options) *report.Report {
	analyzer := dissector.NewAnalyzer(options)
	analyzer.Add(batch)
	return analyzer.Finish()
}

func analyze(packets []capture.Packet) *report.Report {
	return analyzeBatch(decode(packets), dissector.Options{})
}

// outline gives the codes about the capture, and then each session's in brackets.
// A session's transfers come first, by their status.
func outline(r *report.Report) string {
	words := codes(r.Findings)
	for _, session := range r.Sessions {
		var statuses []string
		if session.OpenCity != nil {
			for _, transfer := range session.Transfers {
				statuses = append(statuses, string(transfer.Status))
			}
		}
		words = append(words, fmt.Sprint(append(statuses, codes(session.Findings)...)))
	}
	return strings.Join(words, " ")
}

func codes(findings []report.Finding) (all []string) {
	for _, finding := range findings {
		all = append(all, string(finding.Code))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func wantOutline(t *testing.T, r *report.Report, want string) {
	t.Helper()
	if got := outline(r); got != want {
		t.Errorf("got %q, want %q", got, want)
		for _, finding := range r.Ranked() {
			t.Logf("packet %d: %s", finding.Packet, finding.Text)
		}
	}
}
