package report

import (
	"cmp"
	"math"
	"strconv"
)

// Postal is the part of a session that only POSTAL has.
type Postal struct {
	HostName  string     `json:"host_name,omitempty"`
	InputBits int        `json:"input_bits,omitempty"` // absent when builds are mixed
	Players   []Player   `json:"players"`
	Handovers []Handover `json:"handovers,omitempty"` // in order
	Settings  *Settings  `json:"settings,omitempty"`
	Levels    []Level    `json:"levels"`
	LastFrame *int64     `json:"last_frame,omitempty"` // unwrapped
	FrameRate *float64   `json:"frame_rate,omitempty"` // per second of play
	Senders   []Sender   `json:"senders"`
	Links     []Link     `json:"links"`
	Blame     []Blame    `json:"blame"` // costliest first
	Stalls    []Stall    `json:"stalls"`
	Cheats    []Cheat    `json:"cheats"`
	Dropped   []int      `json:"dropped"` // ids named in DROPPED
	Drops     []Drop     `json:"drops"`
	Chat      []string   `json:"chat"` // the text of each CHAT_REQ
}

// AsPostal is the session's POSTAL part. For another game's session it is empty.
func (s *Session) AsPostal() Postal {
	if s.Postal == nil {
		return Postal{}
	}
	return *s.Postal
}

// Player is one id and name. An id can have several owners in turn.
type Player struct {
	ID             int        `json:"id"`
	Name           string     `json:"name,omitempty"`
	Alias          string     `json:"alias,omitempty"` // such as "#2 Hob", where another's name looks the same
	RenamedTo      string     `json:"renamed_to,omitempty"`
	Address        string     `json:"address,omitempty"` // for peer datagrams
	Host           bool       `json:"host,omitempty"`
	Color          string     `json:"color,omitempty"`
	Bandwidth      string     `json:"bandwidth,omitempty"`       // the declared class
	BandwidthLimit int        `json:"bandwidth_limit,omitempty"` // its bytes per second
	Ping           *Keepalive `json:"ping,omitempty"`
}

// Handover is an id passing to the player of another name.
type Handover struct {
	Packet int64  `json:"packet"` // the new owner's first
	ID     int    `json:"id"`
	Name   string `json:"name"`
}

// Label tells the player from the others: its alias or name, or "player N" when that is unknown.
func (p *Player) Label() string {
	if p.Name == "" {
		return "player " + strconv.Itoa(p.ID)
	}
	return cmp.Or(p.Alias, p.Name)
}

// PlayerLabel is the Label of the latest owner of an id.
func (p *Postal) PlayerLabel(id int) string { return p.Owner(id, math.MaxInt64).Label() }

// Owner is who had an id at a packet. It is unnamed if no player is listed with that id.
func (p *Postal) Owner(id int, packet int64) *Player {
	var latest *Handover
	for i := range p.Handovers {
		if h := &p.Handovers[i]; h.ID == id && h.Packet <= packet {
			latest = h
		}
	}
	// Without a record of handovers, the last who is listed is the best guess.
	guessing := len(p.Handovers) == 0
	var owner *Player
	for i := range p.Players {
		if each := &p.Players[i]; each.ID == id && (latest == nil || latest.Name == each.Name) {
			owner = each
			if !guessing {
				break
			}
		}
	}
	if owner == nil {
		return &Player{ID: id}
	}
	return owner
}

// Settings are the host's, from START_GAME or else the last SETUP_GAME.
type Settings struct {
	Level      int    `json:"level"`
	LevelName  string `json:"level_name,omitempty"`
	Difficulty int    `json:"difficulty"`
	Rejuvenate bool   `json:"rejuvenate"`
	TimeLimit  int    `json:"time_limit"`
	KillLimit  int    `json:"kill_limit"`
	CoopLevels int    `json:"coop_levels"`
	CoopMode   int    `json:"coop_mode"`
	MaxFrameMS *int   `json:"max_frame_ms,omitempty"`
	Lag        *int   `json:"lag,omitempty"`
}

// Level is one level whose start was captured.
type Level struct {
	Packet     int64    `json:"packet"`
	Time       *Seconds `json:"time"`
	FirstFrame int64    `json:"first_frame"`
	LoadMS     *float64 `json:"load_ms,omitempty"`
}

// Sender sums up one player's peer datagrams.
type Sender struct {
	ID        int `json:"id"`
	InputBits int `json:"input_bits,omitempty"`
	Datagrams int `json:"datagrams"` // duplicates included
	// Lost is exact. It is absent unless all of the sender's links are captured.
	Lost *int `json:"lost,omitempty"`
	// Missed counts missing ids at moments when the capture itself dropped packets.
	Missed     int `json:"missed,omitempty"`
	Duplicated int `json:"duplicated"`
	Reordered  int `json:"reordered"`
	Requests   int `json:"requests"`
	// AwaitedMS is the time for which, at the capture point, another player was
	// ready for a frame and lacked this one's input. The awaited may be innocent.
	AwaitedMS int `json:"awaited_ms"`
	// BytesPerSecond covers the captured links, with 36 bytes of header each.
	BytesPerSecond *float64 `json:"bytes_per_second,omitempty"`
}

// Link sums up the datagrams from one player to another.
type Link struct {
	From      int `json:"from"`
	To        int `json:"to"`
	Datagrams int `json:"datagrams"`
	// LostFrom says how Lost was found. It is exact with "captures", when merged
	// captures hold both ends. It is an estimate with "ids", when the sender's exact
	// loss was shared among its links, and with "rounds", when only this link was seen.
	Lost       int    `json:"lost"`
	LostFrom   string `json:"lost_from"`
	Duplicated int    `json:"duplicated"`
	Reordered  int    `json:"reordered"`
	// Repaired counts inputs that a later datagram's redundant copy supplied.
	Repaired         int      `json:"repaired"`
	JitterMS         *float64 `json:"jitter_ms,omitempty"`
	LongestSilenceMS *float64 `json:"longest_silence_ms,omitempty"`
	// RTTMS is the shortest round trip that was measured between the two players,
	// or the median one if merged captures hold both ends.
	RTTMS *float64 `json:"rtt_ms,omitempty"`
}

// Cause is why a player's input was late.
type Cause string

// The causes of a Stall.
const (
	CauseNetwork Cause = "network"
	CausePaused  Cause = "paused"
	CauseUnknown Cause = "unknown"
)

// Stall is a wait of 500 ms or more within a level.
type Stall struct {
	Packet  int64    `json:"packet"` // the first request
	Time    *Seconds `json:"time"`   // when play stopped
	Player  int      `json:"player"` // whose input was awaited, who may be innocent
	Frame   int64    `json:"frame"`
	MS      int      `json:"ms"`
	Cause   Cause    `json:"cause"`
	Waiting []int    `json:"waiting"`
	// Blame is the index, in the match's Blame, of the fault behind it.
	Blame int `json:"blame"`
	// Unresolved says that play never resumed, so MS is a lower bound.
	Unresolved bool `json:"unresolved,omitempty"`
}

// Cheat is one input with a cheat selector.
type Cheat struct {
	Packet   int64    `json:"packet"`
	Time     *Seconds `json:"time"`
	Player   int      `json:"player"`
	Frame    int64    `json:"frame"`
	Selector int      `json:"selector"`
	Name     string   `json:"name"`
}

// Drop is one player's departure.
type Drop struct {
	Packet int64    `json:"packet"`
	Time   *Seconds `json:"time"`
	Player int      `json:"player"`
	Name   string   `json:"name,omitempty"`
	InGame bool     `json:"in_game"`
	// Asked is false for a kick, and absent when the leaver's connection is not captured.
	Asked *bool `json:"asked,omitempty"`
}
