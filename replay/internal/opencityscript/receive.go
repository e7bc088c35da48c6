package opencityscript

import (
	"slices"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/replay/internal/script"
)

func (c *client) receive(data []byte) {
	if !c.tcp {
		c.receiveFrame(slices.Clone(data))
		return
	}
	c.inbox = append(c.inbox, data...)
	if c.otherFormat() {
		c.inbox = nil
	}
	for frame := (opencity.LegacyFrame{}); c.writer.legacy && frame.Decode(c.inbox) == nil; c.inbox = c.inbox[opencity.LegacySize:] {
		c.replies++
		c.heard = true
		c.Arrive(script.Message{Layout: frame.Layout(), Data: c.inbox[:opencity.LegacySize]})
	}
	for !c.writer.legacy && len(c.inbox) > 0 {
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

func (c *client) receiveFrame(data []byte) {
	w := c.writer
	frame := new(opencity.Frame)
	c.heard = true
	if err := frame.Decode(data); err != nil {
		c.Arrive(script.Message{Layout: &script.GarbageLayout, Data: data, Fault: err})
		return
	}
	defer func() { c.activity = w.Net.Now() }()
	got := script.Message{Layout: frame.Layout(c.answering()), Data: data}
	switch frame.Command {
	case opencity.DAT:
		c.receivePiece(frame, got)
	case opencity.PIN:
		c.receivePing(got)
	case opencity.NFO:
		if w.Options.Targeted() && c.NextFloating("NFO") == nil {
			c.sendOwn(opencity.ACK, []byte("playtap replay"))
			return
		}
		c.Arrive(got)
	default:
		if frame.Command != opencity.MSG {
			c.replies++
		}
		c.Arrive(got)
	}
}

// answering is the request that an ACK would answer, going by the recording.
func (c *client) answering() opencity.Command {
	if next := c.Upcoming(); len(next) > 0 && next[0].Layout != nil {
		if n := len(c.History); next[0].Name() == "NCK" && n > 0 && c.History[n-1].Name() == "MAP" {
			return opencity.MAP
		}
		for spec := range next[0].Layout.Specs() {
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

func (c *client) compare(want, got script.Message) []script.Difference {
	if c.writer.legacy || want.Layout == &script.GarbageLayout {
		return script.CompareFields(want, got, nil)
	}
	recorded := decodeFrame(want.Data)
	frame := decodeFrame(got.Data)
	want.Data = c.writer.readdress(want.Data)
	found := script.CompareFields(want, got, func(value *field.Value, other field.Value) bool {
		switch value.Name {
		case "command", "command_length", "data_length", "size", "size_text":
			return false // the name says the first two, and the data's own field the third
		case "data":
			return false // a PIN's, a query's or an unpaired ACK's is unspecified
		case "description":
			return !c.writer.Options.Targeted()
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

func (c *client) compareDialect(want, got *opencity.Frame) (found []script.Difference) {
	differ := func(name string, want, got bool, yes, no string) {
		if words := map[bool]string{true: yes, false: no}; want != got {
			found = append(found, script.Difference{Field: name, Want: words[want], Got: words[got]})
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
