package postalscript

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"playtap/dissector/field"
	"playtap/dissector/postal"
	"playtap/replay/internal/script"
)

func (g *guest) compare(want, got script.Message) []script.Difference {
	found := script.CompareFields(want, got, g.match.adjuster(g, want))
	if want.Name() == "CHANGED" && len(found) > 0 && g.match.shiftedChange {
		// Garble the answer as the game does: everything after the id moves up a byte.
		got.Data = slices.Concat(got.Data[:2], got.Data[3:], []byte{0})
		return script.CompareFields(want, got, g.match.adjuster(g, want))
	}
	return found
}

// adjuster maps ids and addresses, and excuses what depends on timing and, with a
// target, on its operator.
func (m *match) adjuster(to *guest, want script.Message) script.Adjuster {
	var recorded postal.Control
	if to != nil {
		_, _ = recorded.Decode(want.Data)
	}
	id := int(recorded.ID) % postal.MaxPlayers
	targeted := m.Options.Targeted()
	aboutHost := targeted && m.own != nil && id == m.own.id
	return func(value *field.Value, got field.Value) bool {
		switch value.Name {
		case "halt_frame", "last_frame", "first_frame", "count", "size", "inputs":
			return false
		case "host_name":
			return !targeted
		case "id", "host_id":
			value.Number += uint64(m.ids[id] - id)
		case "port":
			value.Number = uint64(uint16(value.Number) + m.Net.Server().Port() - m.Group.Server.Port() + uint16(m.ids[id]-id))
		case "ip":
			return m.mapAddress(id, value)
		case "name", "color", "team", "bandwidth":
			return !aboutHost
		case "type", "magic", "version", "reason", "context", "text", "last_rtt", "transport", "addr_len", "family":
		default:
			return !targeted // a level's settings
		}
		return true
	}
}

// mapAddress replaces a player's usual recorded address with its actual one. A
// remote target may see another, so there it is not compared.
func (m *match) mapAddress(id int, value *field.Value) bool {
	g := m.seated[id]
	if g == nil || !g.Path.Local.Addr().Is4() || m.Options.Targeted() && !m.Net.Server().Addr().IsLoopback() {
		return false
	}
	if recorded := netip.AddrFrom4([4]byte(value.Raw)); recorded == g.knownAs() {
		value.Raw = g.Path.Local.Addr().AsSlice()
		value.Number = uint64(binary.BigEndian.Uint32(value.Raw))
	}
	return true
}

// knownAs is the guest's address in JOINED, which behind a NAT is not its own.
func (g *guest) knownAs() netip.Addr {
	return script.UsualAddress(g.match.addresses[identity{uint8(g.id), g.look.Name}], netip.AddrPortFrom(g.address.Addr(), 0)).Addr()
}
