package summary

import (
	"fmt"
	"net/netip"
	"strings"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Dialect says how a session's frames are sent.
func Dialect(s *report.Session) string {
	parts := []string{strings.ToUpper(s.Transport)}
	if s.Protocol == report.ProtocolLegacy {
		parts = append(parts, "the shipped game's format")
	}
	if s.ByteOrder != "" {
		parts = append(parts, s.ByteOrder+"-endian")
	}
	if s.Framing != "" {
		parts = append(parts, s.Framing)
	}
	return strings.Join(parts, ", ")
}

func cityFacts(s *report.Session) []string {
	facts := []string{Dialect(s) + "."}
	if s.Version != "" {
		facts[0] = Dialect(s) + ", version " + s.Version + "."
	}
	if k := s.Keepalive; k.Pings > 0 {
		facts = append(facts, fmt.Sprintf("%d of %s answered; the slowest took %s.", k.Answered, prose.Count(k.Pings, "PIN"), milliseconds(k.MaxRTTMS)))
		if k.MaxRTTMS == nil {
			facts[1] = fmt.Sprintf("%d of %s answered.", k.Answered, prose.Count(k.Pings, "PIN"))
		}
	}
	return facts
}

// Clients has a table for each server, with a row for each OpenCity session.
func Clients(sessions []*report.Session) (tables []Table) {
	indexes := map[string]int{}
	for _, s := range sessions {
		title := fmt.Sprintf("OpenCity server %s (%s)", s.Server, Dialect(s))
		index, known := indexes[title]
		if !known {
			index, indexes[title] = len(tables), len(tables)
			tables = append(tables, newTable(title, numberColumns("#"), nameColumns("Client"),
				numberColumns("Length", "Msgs", "PONs", "Max RTT"), textColumns("Ended", "Worst")))
		}
		tables[index].add(fmt.Sprint(s.Number), s.Client, optional(s.Duration, prose.Seconds), prose.Number(s.MessageCount()),
			fmt.Sprintf("%d/%d", s.Keepalive.Answered, s.Keepalive.Pings), milliseconds(s.Keepalive.MaxRTTMS), string(s.Ended), worst(s))
	}
	return tables
}

// Transfers lists the map transfers of OpenCity sessions.
func Transfers(sessions []*report.Session) Table {
	t := newTable("Map transfers", numberColumns("#", "Time"), textColumns("Status"),
		numberColumns("Received", "Declared", "Took", "Rate"), textColumns("SHA-256"))
	for _, s := range sessions {
		for _, transfer := range s.Transfers {
			status, hash := string(transfer.Status), unknown
			if transfer.Unfinished && transfer.Status != report.Complete {
				status = "unfinished"
			}
			if transfer.SHA256 != "" {
				hash = fmt.Sprintf("%.12s", transfer.SHA256)
			}
			t.add(fmt.Sprint(s.Number), Time(transfer.Time), status, prose.Number(transfer.Received), optional(transfer.Declared, prose.Number),
				optional(transfer.Duration, prose.Seconds), rate(transfer.BytesPerSecond), hash)
		}
	}
	return t
}

// Hashes gives in full the hashes that Transfers shortens, each once.
func Hashes(sessions []*report.Session) Table {
	t, seen := newTable("Complete maps", numberColumns("Bytes"), textColumns("SHA-256")), map[string]bool{"": true}
	for _, s := range sessions {
		for _, transfer := range s.Transfers {
			if !seen[transfer.SHA256] {
				seen[transfer.SHA256] = true
				t.add(prose.Number(transfer.Received), transfer.SHA256)
			}
		}
	}
	return t
}

// alias is how one server's frames name a client.
type alias struct{ server, address string }

// ipv6Clients finds the clients behind the 127.0.0.1 that a frame holds for an
// IPv6 address. It gives "" where several share a port.
func ipv6Clients(sessions []*report.Session) map[alias]string {
	clients := map[alias]string{}
	for _, s := range sessions {
		if s.OpenCity == nil {
			continue
		}
		if client, err := netip.ParseAddrPort(s.Client); err == nil && client.Addr().Is6() {
			key := alias{s.Server, fmt.Sprint("127.0.0.1:", client.Port())}
			if other, taken := clients[key]; taken && other != s.Client {
				clients[key] = ""
			} else {
				clients[key] = s.Client
			}
		}
	}
	return clients
}
