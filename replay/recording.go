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
	eventSize    = 176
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

type recording struct {
	report *report.Report
	events map[int][]*event // by session ID
	maps   map[int][]recordedMap
	// browses are kept apart until their replies say which match they belong to.
	browses map[int64]*event
	sliced  map[int64]bool // packets
	flawed  map[int]string // sessions that the capture did not hold whole
	drops   []int64        // packets before which the capture missed some
	size    int
}

func load(ctx context.Context, source capture.Source) (*recording, error) {
	r := &recording{events: map[int][]*event{}, maps: map[int][]recordedMap{}, browses: map[int64]*event{}, sliced: map[int64]bool{}, flawed: map[int]string{}}
	analyzer := dissector.NewAnalyzer(dissector.Options{
		OnMessage: r.addMessage, OnConnection: r.addConnection, OnPacket: r.claim,
		OnMap: func(session int, transfer report.Transfer, data []byte) {
			r.maps[session], r.size = append(r.maps[session], recordedMap{transfer, data}), r.size+len(data)
		},
	})
	err := capture.Each(ctx, source, func(batch *capture.Batch) error {
		for i := range batch.Packets {
			if number := batch.Packets[i].Number; batch.Segments[i].Missing > 0 {
				r.sliced[number], r.size = true, r.size+16
			} else if batch.Packets[i].Dropped > 0 {
				r.drops = append(r.drops, number)
			}
		}
		if analyzer.Add(batch); r.size > maxRecording {
			return fmt.Errorf("the game traffic takes more than %d MiB; cut out a session with playtap cut", maxRecording>>20)
		}
		return nil
	})
	r.report = analyzer.Finish()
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
		e.session, r.browses[m.At.Packet] = 0, e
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
	r.events[c.Session], r.size = append(r.events[c.Session], e), r.size+eventSize
}

func (r *recording) claim(session int, packet int64) {
	if r.sliced[packet] {
		r.flawed[session] = "a short snap length cut its packets"
	}
	r.addBrowse(session, packet)
}

// group is the sessions that shared a server, with their events in order.
type group struct {
	protocol report.Protocol
	server   netip.AddrPort
	members  map[int]*member // by session ID
	order    []*member
	events   []*event
	end      time.Duration // of the capture
}

type member struct {
	*report.Session
	result *Session
	maps   []recordedMap
}

func (r *recording) groups(result *Result, only report.Protocol) (groups []*group) {
	type key struct {
		protocol report.Protocol
		server   string
	}
	shared := map[key]*group{}
	for i, session := range r.report.Sessions {
		if result.Sessions[i].Reason = r.obstacle(session, only); result.Sessions[i].Reason != "" {
			continue
		}
		g := shared[key{session.Protocol, session.Server}]
		if g == nil || session.Postal != nil {
			g = &group{protocol: session.Protocol, server: netip.MustParseAddrPort(session.Server), members: map[int]*member{}}
			g.end = time.Duration(*cmp.Or(r.report.Duration, new(0.0)) * float64(time.Second))
			shared[key{session.Protocol, session.Server}], groups = g, append(groups, g)
		}
		m := &member{session, result.Sessions[i], r.maps[session.ID]}
		g.members[session.ID], g.order, g.events = m, append(g.order, m), append(g.events, r.events[session.ID]...)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.events, func(a, b *event) int { return cmp.Compare(a.at.Packet, b.at.Packet) })
	}
	return groups
}

// obstacle says why a session cannot be replayed, if it cannot.
func (r *recording) obstacle(session *report.Session, only report.Protocol) string {
	if only != "" && session.Protocol != only {
		return "only " + string(only) + " sessions were asked for"
	}
	if flaw := r.flawed[session.ID]; flaw != "" {
		return flaw
	}
	for _, finding := range session.Findings {
		switch finding.Code {
		case report.CaptureMidstream:
			return "it starts midway, so the server's state is unknown"
		case report.CaptureGap:
			return "the capture lacks some of its TCP bytes"
		case report.ProtocolMalformed:
			return "it holds bytes that are no valid message"
		}
	}
	if next, _ := slices.BinarySearch(r.drops, session.FirstPacket+1); next < len(r.drops) && r.drops[next] <= session.LastPacket {
		return "the capturing machine dropped packets during it"
	}
	switch {
	case session.OpenCity != nil && slices.ContainsFunc(session.Transfers, func(t report.Transfer) bool { return t.Upload }):
		return "the server fetches a map from the client, which replay cannot make it do"
	case session.Server == "" || len(r.events[session.ID]) == 0:
		return "the capture holds none of its messages"
	}
	return ""
}

// answerWindow is how soon an answer must follow for its request to be moved.
const answerWindow = 500 * time.Millisecond

// serialise moves each request down to just before its first answer. Requests
// that crossed on the wire then reach the server in the order in which the
// recorded server took them, because each waits for the answers before it.
func serialise(events []*event) []*event {
	type sender struct {
		tcp     bool
		address netip.AddrPort
	}
	place, latest := make(map[*event]int, len(events)), map[sender]int{}
	for i, e := range events {
		place[e] = 2*i + 1
	}
	for _, e := range events {
		if e.fromServer || e.peer() {
			continue
		}
		if e.reply != nil && e.reply.at.Clock-e.at.Clock < answerWindow {
			place[e] = max(place[e], place[e.reply]-1)
		}
		who := sender{e.tcp, e.client}
		place[e] = max(place[e], latest[who])
		latest[who] = place[e]
	}
	sorted := slices.Clone(events)
	slices.SortStableFunc(sorted, func(a, b *event) int { return place[a] - place[b] })
	return sorted
}

// soonAfter yields the events after index i that are within a window of it.
func soonAfter(events []*event, i int, window time.Duration) []*event {
	const most = 4096
	rest := events[i+1 : min(len(events), i+1+most)]
	if end := slices.IndexFunc(rest, func(e *event) bool { return e.at.Clock-events[i].at.Clock > window }); end >= 0 {
		return rest[:end]
	}
	return rest
}
