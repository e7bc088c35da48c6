package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"time"

	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/synth"
)

// A wave plays each of these recordings many times at once, each copy on its own
// network.
var recordings = []string{"postal/clean4", "postal/lossy4", "postal/stall3", "opencity/clean-tcp", "opencity/clean-udp"}

const copies = 100

// totals are what a correct analysis finds.
type totals struct{ Packets, Sessions, Messages, Lost, Stalls int64 }

// sums reads the totals of a report, or of a truth file, which has the same keys.
func sums(document []byte) (t totals, _ error) {
	var parsed struct {
		Packets  int64
		Sessions []struct {
			Messages map[string]int64
			Senders  []report.Sender
			Stalls   []struct{}
		}
	}
	err := json.Unmarshal(document, &parsed)
	t.Packets, t.Sessions = parsed.Packets, int64(len(parsed.Sessions))
	for _, session := range parsed.Sessions {
		t.Stalls += int64(len(session.Stalls))
		for _, count := range session.Messages {
			t.Messages += count
		}
		for _, sender := range session.Senders {
			if sender.Lost != nil {
				t.Lost += int64(*sender.Lost)
			}
		}
	}
	return t, err
}

func (t *totals) add(more totals, times int64) {
	*t = totals{t.Packets + more.Packets*times, t.Sessions + more.Sessions*times, t.Messages + more.Messages*times,
		t.Lost + more.Lost*times, t.Stalls + more.Stalls*times}
}

// generator makes the packets of a capture, and says what they add up to.
type generator func(emit func(*capture.Packet)) (totals, error)

// games plays waves of the recordings.
func games(waves int, copies uint16) generator {
	return func(emit func(*capture.Packet)) (want totals, _ error) {
		now, network := time.Unix(1_700_000_000, 0).UnixNano(), uint16(1)
		for i := range waves * len(recordings) {
			name := "pcaps/" + recordings[i%len(recordings)]
			answers, err := os.ReadFile(name + ".truth.json")
			if err != nil {
				return want, err
			}
			each, err := sums(answers)
			if err == nil {
				now, err = play(name+".pcap", now+int64(time.Second), network, copies, emit)
			}
			if network += copies; err != nil {
				return want, err
			}
			want.add(each, int64(copies))
		}
		return want, nil
	}
}

// joinedAddress comes before the port and address in POSTAL's JOINED.
var joinedAddress = []byte{0, 0, 0, 1, 0, 0, 0, 16, 0, 2}

// play emits copies of a recording from start on, moved from 127.0.0.x to 127.N.N.x.
func play(path string, start int64, network, copies uint16, emit func(*capture.Packet)) (end int64, _ error) {
	file, err := capture.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var shift int64
	for batch := new(capture.Batch); file.ReadBatch(batch) == nil; {
		for _, packet := range batch.Packets {
			if packet.Number == 1 {
				shift = start - packet.Time
			}
			packet.Time += shift
			addresses := [][]byte{packet.Data[26:], packet.Data[30:]}
			for _, rest, found := bytes.Cut(packet.Data[42:], joinedAddress); found && len(rest) >= 6; _, rest, found = bytes.Cut(rest, joinedAddress) {
				addresses = append(addresses, rest[2:])
			}
			for n := range copies {
				for _, address := range addresses {
					if address[0] == 127 {
						binary.BigEndian.PutUint16(address[1:], network+n)
					}
				}
				emit(&packet)
			}
			end = packet.Time
		}
	}
	return end, nil
}

// diluted puts 99 foreign packets before each one of games: short TCP connections
// and UDP exchanges with random payloads, two thousand of them at a time.
// Without IP ids they are as hard to tell from copies as IPv6's.
func diluted(games generator, withIDs bool) generator {
	return func(emit func(*capture.Packet)) (totals, error) {
		rng, flows := rand.New(rand.NewPCG(1, 2)), make([]foreignFlow, 2000)
		noise := make([]byte, 1<<16)
		rand.NewChaCha8([32]byte{}).Read(noise)
		want, err := games(func(game *capture.Packet) {
			for range 99 {
				segment := flows[rng.IntN(len(flows))].next(rng, noise)
				if !withIDs {
					segment.ID = 0
				}
				frame := synth.Ethernet(segment)
				emit(&capture.Packet{Data: frame, Time: game.Time, Link: capture.LinkEthernet})
			}
			emit(game)
		})
		want.Packets *= 100
		return want, err
	}
}

type foreignFlow struct {
	capture.Segment
	sent, length int
}

func (f *foreignFlow) next(rng *rand.Rand, noise []byte) *capture.Segment {
	if f.sent == f.length {
		endpoint := func(port int) capture.Endpoint {
			return capture.EndpointOf(netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 18, byte(rng.Uint32()), byte(rng.Uint32())}), uint16(port)))
		}
		*f = foreignFlow{length: 8 + rng.IntN(80)}
		f.Flow, f.Seq, f.Ack, f.Kind = capture.Flow{Src: endpoint(443), Dst: endpoint(32768 + rng.IntN(28000))}, rng.Uint32(), rng.Uint32(), capture.TCP
		f.ID = uint16(f.Seq)
		if rng.IntN(3) == 0 {
			f.Kind = capture.UDP
		}
	}
	f.ID++
	// The two ends take turns.
	if f.Seq += uint32(len(f.Payload)); f.Flags&(capture.SYN|capture.FIN) != 0 {
		f.Seq++
	}
	f.Flow, f.Seq, f.Ack, f.Flags, f.Payload = f.Flow.Reverse(), f.Ack, f.Seq, capture.ACK, nil
	switch f.sent++; {
	case f.Kind == capture.TCP && f.sent <= 2:
		f.Flags = capture.SYN | capture.ACK*capture.TCPFlags(f.sent-1)
	case f.Kind == capture.TCP && f.sent >= f.length-1:
		f.Flags |= capture.FIN
	case f.Kind == capture.UDP || rng.IntN(3) > 0:
		f.Payload = noise[rng.IntN(len(noise)/2):][:20+rng.IntN(200)]
	}
	return &f.Segment
}

// save writes a capture as pcapng, or as pcap with gopacket's writer.
func save(path string, ng bool, generate generator) (totals, error) {
	file, err := os.Create(path)
	if err != nil {
		return totals{}, err
	}
	// The buffer keeps any error in writing until Flush.
	out := bufio.NewWriterSize(file, 1<<20)
	want, err := generate(packetWriter(out, ng))
	return want, errors.Join(err, out.Flush(), file.Close())
}

func packetWriter(out io.Writer, ng bool) func(*capture.Packet) {
	if ng {
		writer, _ := capture.NewWriter(out)
		return func(p *capture.Packet) { _ = writer.WritePacket(p) }
	}
	writer := pcapgo.NewWriter(out)
	_ = writer.WriteFileHeader(262144, layers.LinkTypeEthernet)
	return func(p *capture.Packet) { _ = writer.WritePacket(p.CaptureInfo(), p.Data) }
}

// small is the recording that shows what starting up costs.
const small = "pcaps/postal/stall3.pcap"
