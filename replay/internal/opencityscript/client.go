package opencityscript

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
	"playtap/replay/machine"
)

// Where a frame holds its two addresses.
const (
	sourceOffset      = 24
	destinationOffset = 30
	addressesEnd      = 36
)

// client plays one recorded session, or a stand-in.
type client struct {
	*script.Client
	writer   *writer
	recorded *script.Member // nil for a stand-in
	address  netip.AddrPort
	tcp      bool
	dialect  opencity.Dialect
	// claimed is the source that it writes. ownAlias and serverAlias count what the
	// server writes for each end; behind a NAT these differ from the packets'.
	claimed               netip.AddrPort
	ownAlias, serverAlias map[netip.AddrPort]int

	// The state of scripting.
	opening, greeting, query *script.Event
	queryAnswer              *script.Answer
	connect                  *script.Step
	lastBroadcast            broadcast
	sent                     map[int64]*script.Step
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
	heard    bool // a first frame, or what took its place
	download
}

func (w *writer) newClient(name string, outcome *script.Outcome, address netip.AddrPort) *client {
	c := &client{Client: w.NewClient(name, outcome), writer: w, address: address, sent: map[int64]*script.Step{}}
	c.Client.Receive = c.receive
	c.Client.Compare = c.compare
	if w.legacy {
		c.CloseSlack = script.AnswerWindow // that server has no timers to be early
	}
	return c
}

func (w *writer) newSessionClient(m *script.Member) *client {
	c := w.newClient(m.Client, m.Outcome, netip.MustParseAddrPort(m.Client))
	c.recorded = m
	c.tcp = m.Transport == "tcp"
	c.timers = w.Options.Speed == 1
	c.Impaired = !c.tcp
	c.Departs = m.Ended != report.EndOpen
	if !c.timers && !w.legacy {
		script.Note(&c.Outcome.Unchecked, TimersUnchecked)
	}
	c.dialect = opencity.Dialect{LittleEndian: m.ByteOrder == "little", Padded: m.Framing == "padded"}
	c.ownAlias = map[netip.AddrPort]int{}
	c.serverAlias = map[netip.AddrPort]int{}
	c.interrupted = map[int64]bool{}
	return c
}

func (c *client) observe(e *script.Event) {
	if c.opening == nil {
		c.opening = e
		c.firstSteps = e.At.Steps
		c.recordedAt = e.At.Clock
	}
	c.timers = c.timers && e.At.Steps == c.firstSteps
	c.observeTransfer(e)
	switch name := e.Name(); {
	case e.Kind == script.CloseEvent:
		c.ObserveClose(e)
	case name == "DNT", name == "NCK" && c.recorded.Ended == report.EndRefused && !c.writer.legacy:
		c.LeavesAt = min(c.LeavesAt, e.At.Clock)
	case c.writer.legacy || e.Data == nil || e.Layout == &script.GarbageLayout:
	case !e.FromServer:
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

func (c *client) dial() error {
	w := c.writer
	// A later session from the same UDP endpoint must come from the same one again.
	key := machine.Path{TCP: c.tcp, Local: c.address}
	if earlier := w.latest[key]; earlier != nil && earlier.Open && c.tcp {
		earlier.HangUp()
	} else if earlier != nil && earlier.Open {
		c.TakeOver(earlier)
	}
	w.latest[key] = c.Client
	if !c.Open {
		if err := c.Dial(c.tcp, c.address, w.Net.Server()); err != nil {
			return err
		}
	}
	own := opencity.WireAddress(c.address)
	for _, alias := range []netip.AddrPort{own, c.claimed, script.UsualAddress(c.ownAlias, own)} {
		if alias.IsValid() && !alias.Addr().IsUnspecified() {
			w.actual[alias] = opencity.WireAddress(c.Path.Local)
		}
	}
	server := opencity.WireAddress(w.Group.Server)
	for _, alias := range []netip.AddrPort{server, script.UsualAddress(c.serverAlias, server)} {
		if !alias.Addr().IsUnspecified() {
			w.actual[alias] = opencity.WireAddress(w.Net.Server())
		}
	}
	return nil
}

func (w *writer) translate(recorded netip.AddrPort) netip.AddrPort {
	if actual, known := w.actual[recorded]; known {
		return actual
	}
	return recorded
}

// readdress returns a copy of a recorded frame with the replay's addresses.
func (w *writer) readdress(data []byte) []byte {
	data = slices.Clone(data)
	if !w.legacy {
		frame := decodeFrame(data)
		putAddress(data[sourceOffset:], w.translate(frame.Source))
		putAddress(data[destinationOffset:], w.translate(frame.Destination))
	}
	return data
}

func putAddress(to []byte, address netip.AddrPort) {
	binary.BigEndian.PutUint16(to[copy(to, address.Addr().AsSlice()):], address.Port())
}

func (c *client) sendRecorded(e *script.Event) {
	data := c.writer.readdress(e.Data)
	if c.tcp && c.dialect.Padded && len(data) < opencity.PaddedSize {
		data = append(data, make([]byte, opencity.PaddedSize-len(data))...)
	}
	c.activity = c.writer.Net.Now()
	c.Send(script.Message{Layout: e.Layout, Data: data}, e.At.Packet)
}

// sendOwn sends a frame that is not in the recording.
func (c *client) sendOwn(command opencity.Command, data []byte) {
	c.sendFrame(&opencity.Frame{Command: command, Source: c.Path.Local, Destination: c.Path.Remote, Data: data})
}

func (c *client) sendFrame(frame *opencity.Frame) {
	frame.Dialect = c.dialect
	c.activity = c.writer.Net.Now()
	c.Send(script.Message{Layout: frame.Layout(opencity.Unknown), Data: frame.Append(nil)}, 0)
}
