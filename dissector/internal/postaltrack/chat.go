package postaltrack

import (
	"slices"
	"strings"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/internal/prose"
)

const (
	recentLines = 32
	// copyWindow is how long after a line its copies may still arrive.
	copyWindow = 10 * time.Second
)

type chat struct {
	typed  []string // each CHAT_REQ
	recent []line
}

// line is remembered so that the server's copies of it are not listed again.
type line struct {
	text  string
	clock time.Duration
	heard []*Conn
}

func (m *Match) chatTyped(c *Conn, msg *postal.Control, at capture.Moment) {
	if len(m.chat.typed) < track.MaxChatLines {
		m.chat.typed = append(m.chat.typed, msg.Text)
	}
	speaker, to := namedSpeaker(msg.Text), ""
	if c.id >= 0 && m.roster.owners[c.id] != nil {
		speaker = m.label(c.id)
	}
	if present := m.roster.present(); players.Set(msg.Mask)&present != present {
		to = prose.List(m.labels(players.Set(msg.Mask) & present))
		if to == "" {
			to = "nobody"
		}
	}
	m.Say(at, speaker, to, msg.Text)
	m.chat.remember(line{text: msg.Text, clock: at.Clock})
}

func (m *Match) chatHeard(c *Conn, msg *postal.Control, at capture.Moment) {
	for i := range m.chat.recent {
		if l := &m.chat.recent[i]; l.text == msg.Text && at.Clock-l.clock < copyWindow && !slices.Contains(l.heard, c) {
			l.heard = append(l.heard, c)
			return
		}
	}
	m.Say(at, namedSpeaker(msg.Text), "", msg.Text)
	m.chat.remember(line{msg.Text, at.Clock, []*Conn{c}})
}

func (c *chat) remember(l line) {
	if len(c.recent) == recentLines {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, l)
}

// namedSpeaker reads the "[name] " that the game puts before a line. CHAT's own
// sender field is garbage.
func namedSpeaker(text string) string {
	if name, _, found := strings.Cut(text, "] "); found && strings.HasPrefix(name, "[") {
		return name[1:]
	}
	return ""
}
