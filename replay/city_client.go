package replay

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
)

// Where a frame holds its two addresses.
const (
	sourceOffset      = 24
	destinationOffset = 30
	addressesEnd      = 36
)

// cityClient plays one recorded session, or a stand-in.
type cityClient struct {
	*client
	replay   *cityReplay
	recorded *member // nil for a stand-in
	serves   *client // the one that a stand-in is there for
	address  netip.AddrPort
	tcp      bool
	dialect  opencity.Dialect
	// claimed is the source that it writes. ownAlias and serverAlias count what the
	// server writes for each end; behind a NAT these differ from the packets'.
	claimed               netip.AddrPort
	ownAlias, serverAlias map[netip.AddrPort]int

	// The state of scripting.
	opening, greeting, query *event
	queryAnswer              *answer
	connect                  *step
	lastBroadcast            broadcast
	sent                     map[int64]*step
	recordedAt, silence      time.Duration // of its latest event, and before that
	firstSteps               uint32
	timers                   bool // its keepalive can be re-enacted
	hungUp, cutShort         bool
	mapScript

	// The state of the run.
	inbox    []byte
	splitter opencity.Splitter
	activity time.Duration
	replies  int
	download
}

func (r *cityReplay) newCityClient(name string, session *Session, address netip.AddrPort) *cityClient {
	c := &cityClient{client: r.newClient(name, session), replay: r, address: address, sent: map[int64]*step{}}
	c.client.receive = c.receive
	c.client.compare = c.compare
	return c
}

func (r *cityReplay) newSessionClient(m *member) *cityClient {
	c := r.newCityClient(m.Client, m.result, netip.MustParseAddrPort(m.Client))
	c.recorded = m
	c.tcp = m.Transport == "tcp"
	c.timers = r.options.Speed == 1
	c.impaired = !c.tcp
	if !c.timers && !r.legacy {
		note(&c.session.Unchecked, timersUnchecked)
	}
	c.dialect = opencity.Dialect{LittleEndian: m.ByteOrder == "little", Padded: m.Framing == "padded"}
	c.ownAlias = map[netip.AddrPort]int{}
	c.serverAlias = map[netip.AddrPort]int{}
	c.interrupted = map[int64]bool{}
	return c
}

func (c *cityClient) observe(e *event) {
	if c.opening == nil {
		c.opening = e
		c.firstSteps = e.at.Steps
		c.recordedAt = e.at.Clock
	}
	c.timers = c.timers && e.at.Steps == c.firstSteps
	c.observeTransfer(e)
	switch name := e.name(); {
	case e.kind == closeEvent:
		c.observeClose(e)
	case name == "DNT", name == "NCK" && c.recorded.Ended == report.EndRefused && !c.replay.legacy:
		c.leavesAt = min(c.leavesAt, e.at.Clock)
	case c.replay.legacy || e.data == nil || e.layout == &garbageLayout:
	case !e.fromServer:
		c.claimed = frameOf(e).Source
		if name == "CNT" {
			c.greeting = e
		}
	case name != "MSG":
		frame := frameOf(e)
		c.ownAlias[frame.Destination]++
		c.serverAlias[frame.Source]++
	}
}

// usual is the address that most messages give for an endpoint. A NAT is rare on
// loopback, so there one message is not enough to outweigh the true address.
func usual(counts map[netip.AddrPort]int, truth netip.AddrPort) netip.AddrPort {
	truth = opencity.WireAddress(truth)
	best := truth
	most := counts[truth]
	if truth.Addr().IsLoopback() {
		most++
	}
	for address, count := range counts {
		if count > most || count == most && best != truth && address.Compare(best) < 0 {
			best = address
			most = count
		}
	}
	return best
}

func (c *cityClient) dial() error {
	r := c.replay
	// A later session from the same UDP endpoint must come from the same one again.
	key := machine.Path{TCP: c.tcp, Local: c.address}
	if earlier := r.latest[key]; earlier != nil && earlier.open && c.tcp {
		r.hangUp(earlier)
	} else if earlier != nil && earlier.open {
		c.path = earlier.path
		c.open = true
		earlier.open = false
		r.routes[earlier.path] = c.client
	}
	r.latest[key] = c.client
	if !c.open {
		if err := r.dial(c.client, c.tcp, c.address, r.engine.server); err != nil {
			return err
		}
	}
	for _, alias := range []netip.AddrPort{opencity.WireAddress(c.address), c.claimed, usual(c.ownAlias, c.address)} {
		if alias.IsValid() && !alias.Addr().IsUnspecified() {
			r.actual[alias] = opencity.WireAddress(c.path.Local)
		}
	}
	for _, alias := range []netip.AddrPort{opencity.WireAddress(r.group.server), usual(c.serverAlias, r.group.server)} {
		if !alias.Addr().IsUnspecified() {
			r.actual[alias] = opencity.WireAddress(r.engine.server)
		}
	}
	return nil
}

func (r *cityReplay) translate(recorded netip.AddrPort) netip.AddrPort {
	if actual, known := r.actual[recorded]; known {
		return actual
	}
	return recorded
}

// readdress returns a copy of a recorded frame with the replay's addresses.
func (r *cityReplay) readdress(data []byte) []byte {
	data = slices.Clone(data)
	if !r.legacy {
		frame := decodeFrame(data)
		putAddress(data[sourceOffset:], r.translate(frame.Source))
		putAddress(data[destinationOffset:], r.translate(frame.Destination))
	}
	return data
}

func putAddress(to []byte, address netip.AddrPort) {
	binary.BigEndian.PutUint16(to[copy(to, address.Addr().AsSlice()):], address.Port())
}

func (c *cityClient) sendRecorded(e *event) {
	data := c.replay.readdress(e.data)
	if c.tcp && c.dialect.Padded && len(data) < opencity.PaddedSize {
		data = append(data, make([]byte, opencity.PaddedSize-len(data))...)
	}
	c.activity = c.replay.net.Now()
	c.replay.send(c.client, message{e.layout, data}, e.at.Packet)
}

// sendOwn sends a frame that is not in the recording.
func (c *cityClient) sendOwn(command opencity.Command, data []byte) {
	c.sendFrame(&opencity.Frame{Command: command, Source: c.path.Local, Destination: c.path.Remote, Data: data})
}

func (c *cityClient) sendFrame(frame *opencity.Frame) {
	frame.Dialect = c.dialect
	c.activity = c.replay.net.Now()
	c.replay.send(c.client, message{frame.Layout(opencity.Unknown), frame.Append(nil)}, 0)
}
