package games

import (
	"cmp"
	"fmt"
	"net/netip"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// openCityRoster lists clients together, since a server has many and each says little.
type openCityRoster struct{}

// Clients has a table for each server and dialect.
func (openCityRoster) Clients(sessions []*report.Session) (tables []describe.Table) {
	indexes := map[string]int{}
	for _, s := range sessions {
		title := fmt.Sprintf("%s (%s)", openCityTraits.ServerTitle(s.Server), openCityDialect(s))
		index, known := indexes[title]
		if !known {
			index = len(tables)
			indexes[title] = index
			tables = append(tables, describe.NewTable(title, describe.Numbers("#"), describe.Names("Client"),
				describe.Numbers("Length", "Msgs", "PONs", "Max RTT"), describe.Words("Ended", "Worst")))
		}
		answered := fmt.Sprintf("%d/%d", s.Keepalive.Answered, s.Keepalive.Pings)
		tables[index].Add(fmt.Sprint(s.Number), s.Client, describe.Optional(s.Duration, prose.Seconds), prose.Number(s.MessageCount()),
			answered, describe.Milliseconds(s.Keepalive.MaxRTTMS), string(s.Ended), describe.Worst(s))
	}
	return tables
}

func (r openCityRoster) Tables(sessions []*report.Session, all bool) []describe.Table {
	tables := []describe.Table{r.lines(sessions), r.missedPONs(sessions), r.transfers(sessions), r.shortMaps(sessions)}
	if all {
		tables = append(tables, r.hashes(sessions))
	}
	return append(tables, r.chat(sessions))
}

func (openCityRoster) transfers(sessions []*report.Session) describe.Table {
	t := describe.NewTable("Map transfers", describe.Numbers("#", "Time"), describe.Words("Status"),
		describe.Numbers("Received", "Declared", "Took", "Rate"), describe.Words("SHA-256"))
	for _, s := range sessions {
		for _, transfer := range s.Transfers {
			hash := fmt.Sprintf("%.12s", cmp.Or(transfer.SHA256, describe.Unknown))
			t.Add(fmt.Sprint(s.Number), describe.Time(transfer.Time), describe.Status(&transfer), prose.Number(transfer.Received),
				describe.Optional(transfer.Declared, prose.Number), describe.Optional(transfer.Duration, prose.Seconds),
				describe.Rate(transfer.BytesPerSecond), hash)
		}
	}
	return t
}

// hashes gives in full the hashes that transfers shortens, each once.
func (openCityRoster) hashes(sessions []*report.Session) describe.Table {
	t := describe.NewTable("Complete maps", describe.Numbers("Bytes"), describe.Words("SHA-256"))
	seen := map[string]bool{}
	for _, s := range sessions {
		for _, transfer := range s.Transfers {
			if transfer.SHA256 != "" && !seen[transfer.SHA256] {
				seen[transfer.SHA256] = true
				t.Add(prose.Number(transfer.Received), transfer.SHA256)
			}
		}
	}
	return t
}

// chat names IPv6 clients by their own address. A frame has no room for one, and
// holds 127.0.0.1 with the client's port instead.
func (openCityRoster) chat(sessions []*report.Session) describe.Table {
	type alias struct{ server, address string }
	clients := map[alias]string{}
	for _, s := range sessions {
		client, err := netip.ParseAddrPort(s.Client)
		if err != nil || !client.Addr().Is6() {
			continue
		}
		key := alias{s.Server, fmt.Sprint("127.0.0.1:", client.Port())}
		other, taken := clients[key]
		if taken && other != s.Client {
			clients[key] = "" // several share the port, so it names none of them
		} else {
			clients[key] = s.Client
		}
	}
	return describe.Chat(sessions, func(s *report.Session, name string) string {
		return cmp.Or(clients[alias{s.Server, name}], name)
	})
}
