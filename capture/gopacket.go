package capture

import (
	"errors"
	"io"

	"github.com/google/gopacket"
)

// FromGopacket reads packets of one link type from a gopacket source, such as a
// program's own pcap handle. Any error but io.EOF ends the analysis, so open a live
// handle to block for ever. Each batch holds one packet, since such a source cannot
// say whether another is ready.
func FromGopacket(source gopacket.PacketDataSource, link LinkType) Source {
	return &gopacketSource{source: source, link: link}
}

type gopacketSource struct {
	source gopacket.PacketDataSource
	link   LinkType
	last   int64
}

func (s *gopacketSource) ReadBatch(b *Batch) error {
	b.reset()
	data, info, err := s.source.ReadPacketData()
	if errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return err
	}
	// A source may reuse its bytes, and several batches are under way at once.
	b.buffer = append(b.buffer, data...)
	packet := Packet{
		Data: b.buffer, Time: NoTime, Length: uint32(max(info.Length, len(data))),
		Interface: uint32(info.InterfaceIndex), Link: s.link,
	}
	if !info.Timestamp.IsZero() {
		packet.Time = info.Timestamp.UnixNano()
	}
	b.Packets = append(b.Packets, packet)
	s.last = b.number(s.last)
	return nil
}

// ToGopacket offers a Source's packets to gopacket. A packet's AncillaryData holds
// its [LinkType], which can vary within a pcapng file. Where the input is damaged,
// one read gives an error that says so, and the next carries on.
func ToGopacket(source Source) gopacket.PacketDataSource { return &packetDataSource{source: source} }

type packetDataSource struct {
	source Source
	batch  Batch
	next   int
}

func (s *packetDataSource) ReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	for s.next >= len(s.batch.Packets) {
		if damage := s.batch.Damage; damage != nil {
			s.batch.Damage = nil
			return nil, gopacket.CaptureInfo{}, errors.New(damage.String())
		}
		s.next = 0
		if err := s.source.ReadBatch(&s.batch); err != nil {
			return nil, gopacket.CaptureInfo{}, err
		}
	}
	packet := &s.batch.Packets[s.next]
	s.next++
	info := packet.CaptureInfo()
	info.AncillaryData = append(info.AncillaryData, packet.Link)
	// gopacket's callers may keep the bytes.
	return append([]byte(nil), packet.Data...), info, nil
}
