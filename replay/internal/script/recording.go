package script

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	// maxRecording bounds the memory that a capture's game traffic may take.
	maxRecording = 1 << 30
	// What an Event and an entry in sliced take, roughly.
	eventSize  = 192
	slicedSize = 16
)

// Transfer is a download or an upload, with the bytes that the analyzer put together.
type Transfer struct {
	report.Transfer
	Data []byte
}

// Garbage is a packet of a session that holds no valid message.
type Garbage struct {
	Packet int64
	From   netip.AddrPort
	Data   []byte
}

type recording struct {
	games     map[report.Protocol]knownGame
	report    *report.Report
	events    map[int][]*Event // by session ID
	transfers map[int][]Transfer
	garbage   map[int][]Garbage
	// broadcasts are kept apart, by packet, until replies say which session they belong to.
	broadcasts map[int64]*Event
	sliced     map[int64]bool // packets
	flawed     map[int]bool   // sessions with sliced packets
	drops      []int64        // packets before which the capture missed some
	end        time.Duration  // of the capture
	size       int
	batch      *capture.Batch // that the analyzer is working on
}

func load(ctx context.Context, source capture.Source, games Games) (*recording, error) {
	r := &recording{
		games:  games.byProtocol(),
		events: map[int][]*Event{}, transfers: map[int][]Transfer{}, garbage: map[int][]Garbage{},
		broadcasts: map[int64]*Event{}, sliced: map[int64]bool{}, flawed: map[int]bool{},
	}
	var refusal error
	analyzer := dissector.NewAnalyzer(dissector.Options{
		OnMapRefused: func(_ int, reason error) { refusal = fmt.Errorf("%w; cut out a session with playtap cut", reason) },
		OnMessage:    r.addMessage, OnConnection: r.addConnection, OnPacket: r.claim, OnFinding: r.addGarbage,
		OnMap: func(session int, transfer report.Transfer, data []byte) {
			r.transfers[session] = append(r.transfers[session], Transfer{transfer, data})
			r.size += len(data)
		},
	})
	var clock capture.Clock
	err := capture.Each(ctx, source, func(batch *capture.Batch) error {
		for i := range batch.Packets {
			clock.Advance(batch.Packets[i].Number, batch.Packets[i].Time)
			if number := batch.Packets[i].Number; batch.Segments[i].Missing > 0 {
				r.sliced[number] = true
				r.size += slicedSize
			} else if batch.Packets[i].Dropped > 0 {
				r.drops = append(r.drops, number)
			}
		}
		if batch.Damage != nil {
			r.drops = append(r.drops, clock.Now.Packet+1)
		}
		if batch.Idle != 0 && clock.Started {
			clock.Advance(clock.Now.Packet, batch.Idle)
		}
		r.batch = batch
		analyzer.Add(batch)
		r.batch = nil
		if r.size > maxRecording {
			return fmt.Errorf("the game traffic takes more than %d MiB; cut out a session with playtap cut", maxRecording>>20)
		}
		return refusal
	})
	r.report = analyzer.Finish()
	r.end = clock.Now.Clock
	return r, cmp.Or(err, refusal)
}

func (r *recording) addMessage(m *dissector.Message) {
	if !m.Layout.Decoded() {
		return // addGarbage has it
	}
	if m.Layout.Malformed {
		// It is a message for all its flaw, and is replayed as one.
		r.garbage[m.Session] = slices.DeleteFunc(r.garbage[m.Session], func(g Garbage) bool { return g.Packet == m.At.Packet })
	}
	e := &Event{
		TCP: m.TCP, FromServer: m.FromServer, Session: m.Session, At: m.At, Client: m.Flow.Src.AddrPort(),
		Layout: m.Layout, Data: m.Data, Request: m.Request, From: m.From, To: m.To, Frame: m.Frame,
	}
	if m.FromServer {
		e.Client = m.Flow.Dst.AddrPort()
	}
	if load := r.games[m.Protocol].traits.Load; load != nil {
		load(e)
	}
	e.Data = slices.Clone(e.Data)
	r.size += eventSize + len(e.Data)
	if e.Broadcast {
		e.Session = 0
		r.broadcasts[m.At.Packet] = e
		return
	}
	r.addBroadcast(m.Session, m.Request)
	r.events[m.Session] = append(r.events[m.Session], e)
}

// addBroadcast gives a session its copy of a broadcast. Several servers may answer one,
// and each must be asked.
func (r *recording) addBroadcast(session int, packet int64) {
	if broadcast := r.broadcasts[packet]; broadcast != nil && broadcast.Session != session {
		broadcast.Session = session
		r.events[session] = append(r.events[session], new(*broadcast))
	}
}

func (r *recording) addConnection(c dissector.Connection) {
	e := &Event{Kind: OpenEvent, TCP: true, FromServer: c.ByServer, Session: c.Session, At: c.At, Client: c.Flow.Src.AddrPort()}
	if c.Closed {
		e.Kind = CloseEvent
	}
	r.events[c.Session] = append(r.events[c.Session], e)
	r.size += eventSize
}

// addGarbage keeps a packet that holds no valid message. Which end sent it
// is settled once the session is known.
func (r *recording) addGarbage(session int, finding report.Finding) {
	if finding.Code != report.ProtocolMalformed || r.batch == nil {
		return
	}
	byNumber := func(p capture.Packet, number int64) int { return cmp.Compare(p.Number, number) }
	if i, found := slices.BinarySearchFunc(r.batch.Packets, finding.Packet, byNumber); found {
		segment := &r.batch.Segments[i]
		r.garbage[session] = append(r.garbage[session], Garbage{finding.Packet, segment.Flow.Src.AddrPort(), slices.Clone(segment.Payload)})
		r.size += len(segment.Payload)
	}
}

func (r *recording) claim(session int, packet int64) {
	if r.sliced[packet] {
		r.flawed[session] = true
	}
	r.addBroadcast(session, packet)
}
