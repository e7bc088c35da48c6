package filter

import (
	"slices"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
)

// reader gives a field's value at an index, or false past the last.
type reader = func(s Subject, index int) (Value, bool)

func gatherFields() map[string]*Field {
	fields := map[string]*Field{}
	for _, game := range games.All() {
		addGame(fields, game)
	}
	for _, f := range slices.Concat(frameFields(), clockFields(), endpointFields(), carrierFields(), nameFields(), reportFields(), mergeFields()) {
		fields[f.Name] = f
	}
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
		return &m.Flow.Src, hasFlow(m)
	}
	return &m.Flow.Dst, index < e.count && hasFlow(m)
}

// hasFlow is false for a finding's packet that is neither TCP nor UDP.
func hasFlow(m *dissector.Message) bool { return m.Flow != capture.Flow{} }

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

// protocolField has the message's bytes as its value, to search in.
func protocolField(name, description string, applies func(*dissector.Message) bool) *Field {
	f := &Field{Name: name, Description: description, kinds: octets, needs: needsData, valueNeeds: needsData}
	f.computed = func(s Subject, i int) (Value, bool) {
		return Value{kind: octets, raw: s.Data, label: name, showLabel: true}, i == 0 && applies(s.Message)
	}
	return f
}

func carrierFields() []*Field {
	return []*Field{
		protocolField("frame", "Any message", func(*dissector.Message) bool { return true }),
		protocolField("ip", "Carried by IPv4", func(m *dissector.Message) bool { return address(m.Flow.Src.IP).kind == ipv4 }),
		protocolField("ipv6", "Carried by IPv6", func(m *dissector.Message) bool { return hasFlow(m) && address(m.Flow.Src.IP).kind == ipv6 }),
		protocolField("tcp", "Carried by TCP", func(m *dissector.Message) bool { return m.TCP }),
		protocolField("udp", "Carried by UDP", func(m *dissector.Message) bool { return hasFlow(m) && !m.TCP }),
	}
}
