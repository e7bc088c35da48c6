package replay

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"playtap/dissector/field"
	"playtap/dissector/postal"
)

func (g *guest) compare(want, got message) []Difference {
	found := compareFields(want, got, g.replay.adjuster(g, want))
	if want.name() == "CHANGED" && len(found) > 0 && g.replay.shiftedChange {
		// Garble the answer as the game does: everything after the id moves up a byte.
		got.data = slices.Concat(got.data[:2], got.data[3:], []byte{0})
		return compareFields(want, got, g.replay.adjuster(g, want))
	}
	return found
}

// adjuster maps ids and addresses, and excuses what depends on timing and, with a
// target, on its operator.
func (r *matchReplay) adjuster(to *guest, want message) adjuster {
	var recorded postal.Control
	if to != nil {
		_, _ = recorded.Decode(want.data)
	}
	id := int(recorded.ID) % postal.MaxPlayers
	targeted := r.options.targeted()
	aboutHost := targeted && r.own != nil && id == r.own.id
	return func(value *field.Value, got field.Value) bool {
		switch value.Name {
		case "halt_frame", "last_frame", "first_frame", "count", "size", "inputs":
			return false
		case "host_name":
			return !targeted
		case "id", "host_id":
			value.Number += uint64(r.ids[id] - id)
		case "port":
			value.Number = uint64(uint16(value.Number) + r.engine.server.Port() - r.group.server.Port() + uint16(r.ids[id]-id))
		case "ip":
			return r.mapAddress(id, value)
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
func (r *matchReplay) mapAddress(id int, value *field.Value) bool {
	g := r.seated[id]
	if g == nil || !g.path.Local.Addr().Is4() || r.options.targeted() && !r.engine.server.Addr().IsLoopback() {
		return false
	}
	if recorded := netip.AddrFrom4([4]byte(value.Raw)); recorded == g.knownAs() {
		value.Raw = g.path.Local.Addr().AsSlice()
		value.Number = uint64(binary.BigEndian.Uint32(value.Raw))
	}
	return true
}

// knownAs is the guest's address in JOINED, which behind a NAT is not its own.
func (g *guest) knownAs() netip.Addr {
	return usual(g.replay.addresses[identity{uint8(g.id), g.look.Name}], netip.AddrPortFrom(g.address.Addr(), 0)).Addr()
}
