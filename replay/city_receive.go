package replay

import (
	"slices"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
)

func (c *cityClient) receive(data []byte) {
	if !c.tcp {
		c.receiveFrame(slices.Clone(data))
		return
	}
	c.inbox = append(c.inbox, data...)
	for frame := (opencity.LegacyFrame{}); c.replay.legacy && frame.Decode(c.inbox) == nil; c.inbox = c.inbox[opencity.LegacySize:] {
		c.replies++
		c.replay.arrive(c.client, message{frame.Layout(), c.inbox[:opencity.LegacySize]})
	}
	for !c.replay.legacy && len(c.inbox) > 0 {
		advance, frame, err := c.splitter.Split(c.inbox)
		if err != nil {
			advance = len(c.inbox)
			frame = c.inbox
		} else if advance == 0 {
			return
		}
		c.inbox = c.inbox[advance:]
		if frame != nil {
			c.receiveFrame(frame)
		}
	}
}

func (c *cityClient) receiveFrame(data []byte) {
	r := c.replay
	frame := new(opencity.Frame)
	if frame.Decode(data) != nil {
		r.arrive(c.client, message{&garbageLayout, data})
		return
	}
	defer func() { c.activity = r.net.Now() }()
	got := message{frame.Layout(c.answering()), data}
	switch frame.Command {
	case opencity.DAT:
		c.receivePiece(frame, got)
	case opencity.PIN:
		c.receivePing(got)
	case opencity.NFO:
		if r.options.targeted() && c.nextFloating("NFO") == nil {
			c.sendOwn(opencity.ACK, []byte("playtap replay"))
			return
		}
		r.arrive(c.client, got)
	default:
		if frame.Command != opencity.MSG {
			c.replies++
		}
		r.arrive(c.client, got)
	}
}

// answering is the request that an ACK would answer, going by the recording.
func (c *cityClient) answering() opencity.Command {
	if next := c.upcoming(); len(next) > 0 && next[0].layout != nil {
		if n := len(c.history); next[0].name() == "NCK" && n > 0 && c.history[n-1].name() == "MAP" {
			return opencity.MAP
		}
		for spec := range next[0].layout.Specs() {
			switch spec.Name {
			case "description":
				return opencity.NFO
			case "size", "size_text":
				return opencity.MAP
			}
		}
	}
	return opencity.CNT
}

func (c *cityClient) compare(want, got message) []Difference {
	if c.replay.legacy || want.layout == &garbageLayout {
		return compareFields(want, got, func(*field.Value, field.Value) bool { return true })
	}
	recorded := decodeFrame(want.data)
	frame := decodeFrame(got.data)
	want.data = c.replay.readdress(want.data)
	found := compareFields(want, got, func(value *field.Value, other field.Value) bool {
		switch value.Name {
		case "command", "command_length", "data_length", "size", "size_text":
			return false // the name says the first two, and the data's own field the third
		case "data":
			return false // a PIN's, a query's or an unpaired ACK's is unspecified
		case "description":
			return !c.replay.options.targeted()
		case "source_ip":
			return other.Number != 0 || frame.Command == opencity.MSG // a server on all addresses may not know its own
		}
		return true
	})
	if c.answering() == opencity.MAP && frame.Command == opencity.ACK {
		found = append(found, c.compareSize(recorded, frame)...)
	}
	return append(found, c.compareDialect(recorded, frame)...)
}

func (c *cityClient) compareDialect(want, got *opencity.Frame) (found []Difference) {
	differ := func(name string, want, got bool, yes, no string) {
		if words := map[bool]string{true: yes, false: no}; want != got {
			found = append(found, Difference{Field: name, Want: words[want], Got: words[got]})
		}
	}
	differ("opencity.byte_order", want.Dialect.LittleEndian, got.Dialect.LittleEndian, "little-endian", "big-endian")
	// A stream shows its framing only from the second frame on, and a full frame never does.
	if padded, known := c.splitter.Padded(); known && c.recorded.Framing != "" {
		differ("opencity.framing", c.dialect.Padded, padded, "padded", "compact")
	} else if !c.tcp && max(len(want.Data), len(got.Data)) < opencity.MaxData {
		differ("opencity.framing", want.Dialect.Padded, got.Dialect.Padded, "padded", "compact")
	}
	return found
}
