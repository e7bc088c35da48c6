package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/synth"
)

const (
	frameTime = time.Second / 30
	lag       = 2
	// ipID is where an Ethernet frame has its IPv4 identification.
	ipID = 18
)

// benchMerge times the merge of a full match beside the analysis of each capture
// alone, and beside that of a tenth of it.
func benchMerge(playtap string, in func(name string) string, length time.Duration, rounds int) error {
	whole, err := prepareSeats(playtap, in, length)
	if err != nil {
		return err
	}
	tenth, err := prepareSeats(playtap, in, length/10)
	if err != nil {
		return err
	}
	merged := func(paths []string) []string { return append([]string{playtap, "analyze", "--merge"}, paths...) }
	inTurn := append([]string{"sh", "-c", `for file; do "$0" analyze "$file"; done`, playtap}, whole...)
	printHeading()
	return contest{"Merging", rounds, [][]string{merged(whole), inTurn, merged(tenth)}}.run()
}

// prepareSeats writes each player's capture, and checks the merge before it is timed.
func prepareSeats(playtap string, in func(name string) string, length time.Duration) (paths []string, _ error) {
	var want totals
	for seat := range postal.MaxPlayers {
		path := in(fmt.Sprintf("%.0fs-%d.pcap", length.Seconds(), seat))
		part, err := save(path, false, seatOf(seat, int(length/frameTime)))
		if err != nil {
			return nil, err
		}
		want.add(part, 1)
		paths = append(paths, path)
	}
	want.Sessions = 1
	document, err := exec.Command(playtap, append([]string{"analyze", "-T", "json", "--merge"}, paths...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("merging: %w", err)
	}
	var merged struct{ Captures []report.Capture }
	got, err := sums(document)
	if err = cmp.Or(err, json.Unmarshal(document, &merged)); err != nil || got != want {
		return nil, cmp.Or(err, fmt.Errorf("the merge finds %+v, and should find %+v", got, want))
	}
	for seat, c := range merged.Captures {
		if c.Player == nil || *c.Player != seat {
			return nil, fmt.Errorf("the merge takes capture %d for %q's", seat, c.Owner)
		}
	}
	fmt.Printf("%v of %d players: correct totals, %+v\n", length, len(paths), want)
	return paths, nil
}

// passage is one of a frame's datagrams passing a seat.
type passage struct {
	from, to int
	after    time.Duration // the start of the frame
	template []byte
}

// seatOf is one player's view of a steady match, on a clock that is off and drifts.
// Its totals count what that player sent.
func seatOf(seat, frames int) generator {
	return func(emit func(*capture.Packet)) (sent totals, _ error) {
		start := time.Unix(1_700_000_000, 0).Add(time.Duration(seat) * 17 * time.Minute)
		speed := 1 + float64(seat-8)*10e-6
		passages := passagesOf(seat)
		for frame := range frames {
			for _, p := range passages {
				// About one in a hundred, and none so near either end that it may be under way.
				lost := frame > 30 && frame < frames-30 && (frame+7*p.from+31*p.to)%101 == 0
				if p.from == seat {
					sent.Messages++
				}
				if lost && p.to == seat {
					sent.Lost++
					continue
				}
				at := float64(time.Duration(frame)*frameTime+p.after) * speed
				emit(&capture.Packet{Data: p.round(frame), Time: start.UnixNano() + int64(at), Link: capture.LinkEthernet})
				sent.Packets++
			}
		}
		return sent, nil
	}
}

func passagesOf(seat int) (passages []passage) {
	endpoint := func(id int) capture.Endpoint {
		port := uint16(postal.DefaultPort + postal.PeerPortOffset + id)
		return capture.EndpointOf(netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(id), 1}), port))
	}
	for other := range postal.MaxPlayers {
		if other == seat {
			continue
		}
		for _, p := range []passage{{from: seat, to: other}, {from: other, to: seat}} {
			p.after = time.Duration(p.from)*200*time.Microsecond + time.Duration(p.to)*10*time.Microsecond
			if p.to == seat {
				p.after += time.Duration(10+p.from+p.to) * time.Millisecond / 2
			}
			flow := capture.Flow{Src: endpoint(p.from), Dst: endpoint(p.to)}
			p.template = synth.Ethernet(&capture.Segment{Kind: capture.UDP, Flow: flow, Payload: make([]byte, roundSize)})
			passages = append(passages, p)
		}
	}
	slices.SortFunc(passages, func(a, b passage) int { return cmp.Compare(a.after, b.after) })
	return passages
}

var roundSize = postal.PeerHeaderSize + (2*lag+2)*postal.Wide.EntrySize()

// round fills in the template, and leaves its checksums wrong as offloading does.
func (p *passage) round(frame int) []byte {
	id := frame*(postal.MaxPlayers-1) + p.to
	if p.to < p.from {
		id++
	}
	var entries [2*lag + 2]postal.Entry
	for i := range entries {
		entries[i] = postal.Entry{Input: postal.Input(1 + (frame+i)/20%7), FrameMS: 33}
	}
	header := postal.PeerHeader{ID: postal.Seq(id), First: postal.Seq(frame + 1), Sender: uint8(p.from)}
	datagram := postal.Peer{PeerHeader: header, Entries: entries[:]}
	binary.BigEndian.PutUint16(p.template[ipID:], uint16(id))
	return datagram.Append(p.template[:len(p.template)-roundSize])
}
