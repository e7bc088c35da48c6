package replay

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

const (
	// maxRecording bounds the memory that a capture's game traffic may take.
	maxRecording = 1 << 30
	eventSize    = 192
)

type eventKind uint8

const (
	messageEvent eventKind = iota
	openEvent
	closeEvent
)

// event is a recorded message, or the opening or closing of a connection.
type event struct {
	kind            eventKind
	tcp, fromServer bool
	session         int
	at              capture.Moment
	client          netip.AddrPort // for a peer datagram, its source
	layout          *field.Layout
	data            []byte
	size            int64 // of a DAT's data, which is not kept
	request         int64
	from, to        int
	frame           int64
	reply           *event // the first event that it caused, if that is known
	overtaker       *event // an event that the server got to first
	place           int    // in the order of the script
}

func (e *event) name() string {
	if e.kind != messageEvent {
		return ""
	}
	return e.layout.Name
}

func (e *event) peer() bool { return e.kind == messageEvent && e.from >= 0 && e.to >= 0 }

type recordedMap struct {
	report.Transfer
	data []byte
}

type garbage struct {
	packet int64
	from   netip.AddrPort
	data   []byte
}

type recording struct {
	report  *report.Report
	events  map[int][]*event // by session ID
	maps    map[int][]recordedMap
	garbage map[int][]garbage
	// browses are kept apart until their replies say which match they belong to.
	browses map[int64]*event
	sliced  map[int64]bool // packets
	flawed  map[int]bool   // sessions with sliced packets
	drops   []int64        // packets before which the capture missed some
	end     time.Duration  // of the capture
	size    int
	batch   *capture.Batch // that the analyzer is working on
}

func load(ctx context.Context, source capture.Source) (*recording, error) {
	r := &recording{
		events: map[int][]*event{}, maps: map[int][]recordedMap{}, garbage: map[int][]garbage{},
		browses: map[int64]*event{}, sliced: map[int64]bool{}, flawed: map[int]bool{},
	}
	analyzer := dissector.NewAnalyzer(dissector.Options{
		OnMessage: r.addMessage, OnConnection: r.addConnection, OnPacket: r.claim, OnFinding: r.addGarbage,
		OnMap: func(session int, transfer report.Transfer, data []byte) {
			r.maps[session] = append(r.maps[session], recordedMap{transfer, data})
			r.size = r.size + len(data)
		},
	})
	var clock capture.Clock
	err := capture.Each(ctx, source, func(batch *capture.Batch) error {
		for i := range batch.Packets {
			clock.Advance(batch.Packets[i].Number, batch.Packets[i].Time)
			if number := batch.Packets[i].Number; batch.Segments[i].Missing > 0 {
				r.sliced[number] = true
				r.size = r.size + 16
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
		return nil
	})
	r.report = analyzer.Finish()
	r.end = clock.Now.Clock
	return r, err
}

func (r *recording) addMessage(m *dissector.Message) {
	e := &event{
		tcp: m.TCP, fromServer: m.FromServer, session: m.Session, at: m.At, client: m.Flow.Src.AddrPort(),
		layout: m.Layout, request: m.Request, from: m.From, to: m.To, frame: m.Frame,
	}
	if m.FromServer {
		e.client = m.Flow.Dst.AddrPort()
	}
	// A map is kept whole, and only the place of its pieces matters.
	if m.Layout.Name != "DAT" || !m.FromServer {
		e.data = slices.Clone(m.Data)
	} else {
		e.size = int64(len(decodeFrame(m.Data).Data))
	}
	r.size += eventSize + len(e.data)
	if m.Layout.Name == "BROWSE" {
		e.session = 0
		r.browses[m.At.Packet] = e
		return
	}
	r.addBrowse(m.Session, m.Request)
	r.events[m.Session] = append(r.events[m.Session], e)
}

// addBrowse gives a session its copy of a BROWSE. Several hosts may answer one,
// and each must be asked.
func (r *recording) addBrowse(session int, packet int64) {
	if browse := r.browses[packet]; browse != nil && browse.session != session {
		browse.session = session
		r.events[session] = append(r.events[session], new(*browse))
	}
}

func (r *recording) addConnection(c dissector.Connection) {
	e := &event{kind: openEvent, tcp: true, fromServer: c.ByServer, session: c.Session, at: c.At, client: c.Flow.Src.AddrPort()}
	if c.Closed {
		e.kind = closeEvent
	}
	r.events[c.Session] = append(r.events[c.Session], e)
	r.size = r.size + eventSize
}

// addGarbage keeps a packet that holds no valid OpenCity frame. Which end sent it
// is settled once the session is known.
func (r *recording) addGarbage(session int, finding report.Finding) {
	if finding.Code != report.ProtocolMalformed || r.batch == nil {
		return
	}
	byNumber := func(p capture.Packet, number int64) int { return cmp.Compare(p.Number, number) }
	if i, found := slices.BinarySearchFunc(r.batch.Packets, finding.Packet, byNumber); found {
		segment := &r.batch.Segments[i]
		r.garbage[session] = append(r.garbage[session], garbage{finding.Packet, segment.Flow.Src.AddrPort(), slices.Clone(segment.Payload)})
		r.size += len(segment.Payload)
	}
}

func (r *recording) claim(session int, packet int64) {
	if r.sliced[packet] {
		r.flawed[session] = true
	}
	r.addBrowse(session, packet)
}
