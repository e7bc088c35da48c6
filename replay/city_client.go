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
)

// cityClient plays one recorded session, or a stand-in.
type cityClient struct {
	*client
	replay   *cityReplay
	recorded *member // nil for a stand-in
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
	connect, lastBroadcast   *step
	sent                     map[int64]*step
	recordedAt               time.Duration
	firstSteps               uint32
	timers                   bool  // its keepalive can be re-enacted
	nextMap                  int   // the first of its recorded maps that is not scripted
	scripted                 int64 // bytes of that map
	strayPieces              bool
	hungUp, cutShort         bool

	// The state of the run.
	inbox    []byte
	splitter opencity.Splitter
	activity time.Duration
	replies  int
	download
}

func (r *cityReplay) newCityClient(name string, session *Session, address netip.AddrPort) *cityClient {
	c := &cityClient{client: r.newClient(name, session), replay: r, address: address, sent: map[int64]*step{}}
	c.client.receive, c.client.compare = c.receive, c.compare
	return c
}

func (r *cityReplay) newSessionClient(m *member) *cityClient {
	c := r.newCityClient(m.Client, m.result, netip.MustParseAddrPort(m.Client))
	c.recorded, c.tcp, c.timers, c.closesAt = m, m.Transport == "tcp", r.options.Speed == 1, r.group.end
	c.dialect = opencity.Dialect{LittleEndian: m.ByteOrder == "little", Padded: m.Framing == "padded"}
	c.ownAlias, c.serverAlias = map[netip.AddrPort]int{}, map[netip.AddrPort]int{}
	return c
}

func (c *cityClient) observe(e *event) {
	if c.opening == nil {
		c.opening, c.firstSteps, c.recordedAt = e, e.at.Steps, e.at.Clock
	}
	c.timers = c.timers && e.at.Steps == c.firstSteps
	switch name := e.name(); {
	case e.kind == closeEvent, name == "DNT", name == "NCK" && c.recorded.Ended == report.EndRefused:
		c.closesAt = min(c.closesAt, e.at.Clock)
	case c.replay.legacy || e.data == nil:
	case !e.fromServer:
		if c.claimed = frameOf(e).Source; name == "CNT" {
			c.greeting = e
		}
	case name != "MSG":
		frame := frameOf(e)
		c.ownAlias[frame.Destination]++
		c.serverAlias[frame.Source]++
	}
}

func (c *cityClient) noteSilence(firstNew int, silence time.Duration) {
	if firstNew < len(c.steps) {
		c.steps[firstNew].silence = silence
	}
}

// usual is the address that most frames have, with the true one winning a tie.
func usual(counts map[netip.AddrPort]int, truth netip.AddrPort) netip.AddrPort {
	best := opencity.WireAddress(truth)
	truth = best
	for address, count := range counts {
		if count > counts[best] || count == counts[best] && best != truth && address.Compare(best) < 0 {
			best = address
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
		c.path, c.open, earlier.open, r.routes[earlier.path] = earlier.path, true, false, c.client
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
	frame := opencity.Frame{Command: command, Source: c.path.Local, Destination: c.path.Remote, Data: data, Dialect: c.dialect}
	c.activity = c.replay.net.Now()
	if c.remember(exchanged{message{frame.Layout(opencity.Unknown), frame.Append(nil)}, true, 0}); c.open {
		c.replay.net.Send(c.path, frame.Append(nil))
	}
}
