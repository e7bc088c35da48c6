package filter

import (
	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
)

// reader gives a field's value at an index, or false past the last.
type reader = func(s Subject, index int) (Value, bool)

func gatherFields() map[string]*Field {
	fields := decodedFields()
	for _, group := range [][]*Field{frameFields(), endpointFields(), protocolFields(), playFields(), nameFields(), reportFields()} {
		for _, f := range group {
			fields[f.Name] = f
		}
	}
	// RAND has a field of this name, which counts the same frames.
	frames := fields["postal.frame"]
	frames.Description, frames.computed = "Each frame in a peer datagram, unwrapped; also in RAND", entryFrame
	frames.admit(64, true)
	return fields
}

func numeric(name, description string, width int, read reader) *Field {
	f := &Field{Name: name, Description: description, computed: read}
	f.admit(width, false)
	return f
}

func (f *Field) needing(n needs) *Field {
	f.needs = n
	return f
}

func frameFields() []*Field {
	elapsed := func(s Subject, i int) (Value, bool) {
		return signed(seconds, int64(s.At.Time)), i == 0 && !s.At.Untimed
	}
	length := func(s Subject, i int) (Value, bool) { return signed(integer, int64(len(s.Data))), i == 0 }
	return []*Field{
		numeric("frame.number", "The packet that completed the message", 63, func(s Subject, i int) (Value, bool) {
			return signed(integer, s.At.Packet), i == 0
		}),
		numeric("frame.len", "The message's size in bytes, without packet headers", 32, length).needing(needsData),
		{Name: "frame.time_relative", Description: "Since the first packet", kinds: seconds, computed: elapsed},
		{Name: "time", Description: "Short for frame.time_relative", kinds: seconds, computed: elapsed},
		numeric("reply.request", "The packet of the request that the message answers", 63, func(s Subject, i int) (Value, bool) {
			return signed(integer, s.Request), i == 0 && s.Request != 0
		}),
		{Name: "reply.delay", Description: "Since that request", kinds: seconds, computed: func(s Subject, i int) (Value, bool) {
			return signed(seconds, int64(s.Elapsed)), i == 0 && s.Request != 0
		}},
	}
}

// ends picks the source, the destination or both from a message.
type ends struct {
	address, port, description string
	first, count               int
}

func (e ends) at(m *dissector.Message, index int) (*capture.Endpoint, bool) {
	if e.first+index == 0 {
		return &m.Flow.Src, true
	}
	return &m.Flow.Dst, index < e.count
}

func endpointFields() (fields []*Field) {
	for _, e := range []ends{{"addr", "port", "Either", 0, 2}, {"src", "srcport", "The source", 0, 1}, {"dst", "dstport", "The destination", 1, 1}} {
		addresses := func(prefix string, k kind) *Field {
			return &Field{Name: prefix + e.address, Description: e.description + " address", kinds: k, computed: func(s Subject, i int) (Value, bool) {
				endpoint, ok := e.at(s.Message, i)
				v := address(endpoint.IP)
				return v, ok && v.kind == k
			}}
		}
		ports := func(prefix, description string, tcp, udp bool) *Field {
			return numeric(prefix+e.port, e.description+description, 16, func(s Subject, i int) (Value, bool) {
				endpoint, ok := e.at(s.Message, i)
				return unsigned(integer, uint64(endpoint.Port)), ok && (s.TCP && tcp || !s.TCP && udp)
			})
		}
		fields = append(fields, addresses("ip.", ipv4), addresses("ipv6.", ipv6),
			ports("tcp.", " port", true, false), ports("udp.", " port", false, true), ports("", " port, TCP or UDP", true, true))
	}
	return fields
}

// protocolFields have the message's bytes as their value, to search in.
func protocolFields() []*Field {
	protocol := func(name, description string, applies func(*dissector.Message) bool) *Field {
		return &Field{Name: name, Description: description, kinds: octets, needs: needsData, valueNeeds: needsData,
			computed: func(s Subject, i int) (Value, bool) {
				return Value{kind: octets, raw: s.Data, label: name, showLabel: true}, i == 0 && applies(s.Message)
			}}
	}
	return []*Field{
		protocol("frame", "Any message", func(*dissector.Message) bool { return true }),
		protocol("ip", "Carried by IPv4", func(m *dissector.Message) bool { return address(m.Flow.Src.IP).kind == ipv4 }),
		protocol("ipv6", "Carried by IPv6", func(m *dissector.Message) bool { return address(m.Flow.Src.IP).kind == ipv6 }),
		protocol("tcp", "Carried by TCP", func(m *dissector.Message) bool { return m.TCP }),
		protocol("udp", "Carried by UDP", func(m *dissector.Message) bool { return !m.TCP }),
		protocol("postal", "POSTAL", func(m *dissector.Message) bool { return m.Protocol == report.ProtocolPostal }),
		protocol("opencity", "OpenCity in either format", func(m *dissector.Message) bool { return m.Protocol != report.ProtocolPostal }),
		protocol("opencity-legacy", "OpenCity as the shipped game speaks it", func(m *dissector.Message) bool { return m.Protocol == report.ProtocolLegacy }),
	}
}

func playFields() []*Field {
	player := func(id int, wanted bool) (Value, bool) {
		return signed(integer, int64(id)), wanted && id != dissector.NoPlayer
	}
	first := &Field{Name: "postal.unwrapped_frame", Description: "A peer datagram's first_frame, counted on past 65535",
		computed: func(s Subject, i int) (Value, bool) {
			return signed(integer, s.Frame), i == 0 && len(s.Layout.Entry) > 0
		}}
	first.admit(64, true)
	return []*Field{
		first,
		numeric("postal.from", "The id of the player who sent it", 8, func(s Subject, i int) (Value, bool) { return player(s.From, i == 0) }),
		numeric("postal.to", "The id of the player it went to", 8, func(s Subject, i int) (Value, bool) { return player(s.To, i == 0) }),
		numeric("postal.player", "The id of the player at either end", 8, func(s Subject, i int) (Value, bool) {
			if s.From == dissector.NoPlayer {
				i++
			}
			if i == 0 {
				return player(s.From, true)
			}
			return player(s.To, i == 1)
		}),
		numeric("postal.missing_rounds", "Rounds missing on the link just before it, if any", 32, func(s Subject, i int) (Value, bool) {
			return signed(integer, int64(s.Skipped)), i == 0 && s.Skipped > 0
		}),
	}
}

func entryFrame(s Subject, index int) (Value, bool) {
	if len(s.Layout.Entry) == 0 {
		return Value{}, false
	}
	end := 0
	for i := range s.Layout.Fields {
		end += s.Layout.Fields[i].Size
	}
	for i := range s.Layout.Entry {
		end += (index + 1) * s.Layout.Entry[i].Size
	}
	return signed(integer, s.Frame+int64(index)), end <= len(s.Data)
}
