package opencityrules

import (
	"bytes"
	"math/bits"
	"net/netip"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

// maxHeard bounds the chat that a client keeps. A check sends far fewer lines.
const maxHeard = 256

// client is one session with the server. It answers what a server may ask at any
// time, and judges the rules that hold for every frame.
type client struct {
	*visit
	conn    *check.Conn
	dialect dialect
	reader  reader
	flaw    *flaw // nothing is read after it

	sent             check.Exhibit // the latest frame, answers apart
	sentAt, activeAt time.Duration // of the latest frame out, and either way
	seenAs           netip.AddrPort
	connected        bool // CNT was sent, and DNT was not

	pending  int      // requests without an answer
	answer   *message // to the latest request
	heard    []*message
	fetching bool  // MAP was sent
	mapped   int64 // bytes in DATs
	// strayReplies may have reached the server after the session's end, and earn an NCK.
	strayReplies int

	// A trial client may speak the wrong dialect, so its answers prove nothing.
	trial bool
	// A provocative client does what the document gives no answer for. The first
	// thing that it is told unasked goes into told.
	provocative bool
	told        *message
	// A client that holds its PON keeps the PIN in pin.
	holdsPON bool
	pin      *message
}

func (v *visit) dial(dialect dialect) (c *client, err error) {
	c = &client{visit: v, dialect: dialect, reader: reader{dialect: dialect}}
	c.conn, err = v.Dial(v.tcp, v.Server.Port(), c.receive)
	return c, err
}

func (c *client) address() netip.AddrPort { return opencity.WireAddress(c.conn.Path.Local) }

func (c *client) frame(command opencity.Command, data []byte) *message {
	return c.encode(opencity.Frame{Command: command, Destination: c.Server, Data: data})
}

func (c *client) encode(frame opencity.Frame) *message {
	frame.Source, frame.Dialect = c.address(), c.dialect.Dialect
	return &message{frame, c.dialect.onWire(frame.Append(nil))}
}

func (c *client) write(data []byte) {
	c.conn.Send(data)
	c.sentAt, c.activeAt = c.Now(), c.Now()
}

func (c *client) send(m *message) {
	c.sent = m.exhibit()
	c.write(m.raw)
}

// expect must come before a request is sent.
func (c *client) expect() { c.pending, c.answer = c.pending+1, nil }

func (c *client) request(m *message) {
	c.expect()
	c.send(m)
}

func (c *client) requestConnect() {
	c.connected = true
	c.request(c.frame(opencity.CNT, c.dialect.Uint32(uint32(c.options.Version))))
}

func (c *client) requestLeave() {
	c.connected = false
	c.request(c.frame(opencity.DNT, nil))
}

// ask sends a request without data, and reports whether ACK answered it.
func (c *client) ask(t *check.Task, command opencity.Command, patience time.Duration) bool {
	c.request(c.frame(command, nil))
	return c.acknowledged(t, patience)
}

func (c *client) acknowledged(t *check.Task, patience time.Duration) bool {
	c.await(t, patience, func() bool { return c.answer != nil })
	return c.answer != nil && c.answer.Command == opencity.ACK
}

// await gives up early once nothing more can come.
func (c *client) await(t *check.Task, patience time.Duration, happened func() bool) bool {
	t.Await(patience, func() bool { return happened() || c.deaf() })
	return happened()
}

func (c *client) deaf() bool { return c.conn.HungUp || c.flaw != nil }

// outcome is what came of the latest request.
func (c *client) outcome(waited time.Duration) check.Exhibit {
	if c.answer != nil {
		return c.answer.exhibit()
	}
	return c.nothing("no answer", waited)
}

func (c *client) nothing(what string, waited time.Duration) check.Exhibit {
	if c.conn.HungUp {
		return check.Sayf("%s, and the server closed the connection", what)
	}
	return check.Sayf("%s within %s", what, prose.Duration(waited))
}

// close leaves without waiting, so that no place stays taken.
func (c *client) close() {
	if c.connected && !c.conn.HungUp {
		c.requestLeave()
	}
	c.connected = false
	c.conn.Close()
}

func (c *client) receive(data []byte) {
	if c.flaw != nil {
		return
	}
	if c.tcp {
		c.flaw = c.reader.read(data, c.take)
	} else if m, flaw := c.dialect.decode(data); flaw != nil {
		c.flaw = flaw
	} else {
		c.take(m)
	}
	if c.flaw != nil && !c.trial {
		c.record(c.flaw.rule, c.sent, c.flaw.got)
	}
}

func (c *client) take(m *message) {
	c.activeAt = c.Now()
	if len(m.Data) > opencity.MaxData {
		c.record(frameLimit, c.sent, m.exhibit())
	}
	switch m.Command {
	case opencity.ACK, opencity.NCK:
		c.answered(m)
	case opencity.PIN:
		if c.holdsPON {
			c.pin = m
		} else {
			c.reply(opencity.PON, nil)
		}
	case opencity.NFO:
		c.reply(opencity.ACK, []byte("playtap check"))
	case opencity.MAP:
		c.reply(opencity.NCK, nil)
	case opencity.DAT:
		if c.mapped += int64(len(m.Data)); !c.fetching {
			c.unasked(unprompted, m)
		}
	case opencity.MSG:
		if len(c.heard) < maxHeard && bytes.Contains(bytes.ToLower(m.Data), []byte(tagPrefix)) {
			c.heard = append(c.heard, m)
		}
	default:
		c.unasked(frameCommand, m)
	}
}

func (c *client) reply(command opencity.Command, data []byte) {
	c.write(c.frame(command, data).raw)
	if c.provocative || !c.connected {
		c.strayReplies++
	}
}

// answered matches answers to requests in order, since they carry no id.
func (c *client) answered(m *message) {
	if c.pending == 0 && m.Command == opencity.NCK && c.strayReplies > 0 {
		c.strayReplies--
		return
	} else if c.pending == 0 {
		c.unasked(unprompted, m)
		return
	}
	if c.pending--; c.pending == 0 {
		c.answer = m
	}
	// A server may leave the address empty, or see another one through NAT.
	switch c.seenAs = m.Destination; c.seenAs.Port() {
	case c.address().Port():
		c.Pass(frameAddress, "answers bear the client's port")
	case bits.ReverseBytes16(c.address().Port()):
		c.record(frameAddress, c.sent, check.Exhibit{Text: m.Spelling() + " whose destination port has its bytes swapped", Bytes: m.raw})
	}
}

func (c *client) unasked(rule *check.Rule, m *message) {
	if c.told == nil {
		c.told = m
	}
	if !c.provocative && !c.trial {
		c.record(rule, c.sent, m.exhibit())
	}
}
