package postalrules

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func named(result *check.Result, verdict check.Verdict) (names []string) {
	for _, outcome := range result.Rules {
		if outcome.Verdict == verdict {
			names = append(names, outcome.Name)
		}
	}
	return names
}

func wantFailures(t *testing.T, result *check.Result, want ...string) {
	t.Helper()
	if got := named(result, check.Fail); !slices.Equal(got, want) {
		t.Errorf("%v failed, want %v", got, want)
		for _, outcome := range result.Rules {
			if outcome.Verdict == check.Fail || slices.Contains(want, outcome.Name) {
				t.Log(outcome.Name, outcome.Verdict, outcome.Text)
			}
		}
	}
	for _, outcome := range result.Rules {
		if strings.Contains(outcome.Text, "no occasion") {
			t.Errorf("%s was skipped with no reason", outcome.Name)
		}
	}
}

func TestBuiltInHostKeepsEveryRule(t *testing.T) {
	for skipped, c := range map[string]trial{
		"drop.recovery match.abort":                {operator: twoChanges},
		"start.bad-realm match.abort":              {operator: oneChange, host: lockstep.HostConfig{RecoverInputs: true}},
		"start.bad-realm drop.recovery":            {operator: aborting, host: lockstep.HostConfig{Player: lockstep.PlayerConfig{Width: postal.Narrow}}},
		"setup.interval drop.recovery match.abort": {operator: operator{players: 6, changes: 2}, quick: true, host: lockstep.HostConfig{Player: lockstep.PlayerConfig{FrameTime: time.Millisecond}}},
	} {
		result := c.run(t)
		if wantFailures(t, result); strings.Join(named(result, check.Skip), " ") != skipped {
			t.Errorf("%v were skipped, want %s", named(result, check.Skip), skipped)
		}
	}
}

func TestIdleOperatorIsToldWhatToDo(t *testing.T) {
	var prompts []string
	config := Config{Guests: DefaultGuests, Wait: time.Hour, Waiting: func(act string, _ time.Duration) { prompts = append(prompts, act) }}
	result := trial{config: config}.run(t)
	if wantFailures(t, result); !slices.Equal(prompts, []string{"start the game"}) {
		t.Errorf("the prompts were %q", prompts)
	}
	for i, outcome := range result.Rules {
		if inGame := i >= slices.Index(rules, startGame); inGame != (outcome.Verdict == check.Skip) || inGame && !strings.Contains(outcome.Text, "while the check waits") {
			t.Errorf("%s: %s, %s", outcome.Name, outcome.Verdict, outcome.Text)
		}
	}
}

func TestBadRealmAtTheFirstLevel(t *testing.T) {
	result := trial{operator: operator{players: 2}, config: Config{Guests: 1, Wait: DefaultWait, BadRealm: true}}.run(t)
	if wantFailures(t, result); !slices.Contains(named(result, check.Pass), badRealm.Name) {
		t.Errorf("only %v passed", named(result, check.Pass))
	}
}

// Whenever the operator acts, and however far away the host is, a correct host passes.
func TestOperatorsTimingFailsNothing(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 17))
			upTo := func(limit time.Duration) time.Duration {
				return time.Duration(rng.Int64N(int64(limit)) >> rng.IntN(12))
			}
			c := trial{
				operator: operator{players: 2 + rng.IntN(5), pause: upTo(time.Second), changes: rng.Int64N(3), aborts: rng.IntN(2) == 0},
				host:     lockstep.HostConfig{RecoverInputs: rng.IntN(2) == 0, Player: lockstep.PlayerConfig{FrameTime: time.Millisecond + upTo(33*time.Millisecond)}},
				config:   Config{Guests: DefaultGuests, Wait: 3 * time.Second},
				quick:    rng.IntN(2) == 0,
				link:     machine.Link{Delay: upTo(20 * time.Millisecond)},
			}
			wantFailures(t, c.run(t))
		})
	}
}

// on applies an edit to each message of one type.
func on(kind postal.Type, edit func(*meddler, *postal.Control) bool) func(*meddler, *postal.Control) bool {
	return func(m *meddler, c *postal.Control) bool { return c.Type != kind || edit(m, c) }
}

func altered(kind postal.Type, edit func(*postal.Control)) bug {
	return bug{out: on(kind, func(_ *meddler, c *postal.Control) bool { edit(c); return true })}
}

func withheld(kind postal.Type, when func(*meddler, *postal.Control) bool) bug {
	return bug{out: on(kind, func(m *meddler, c *postal.Control) bool { return !when(m, c) })}
}

func datagrams(edit func(*meddler, []byte) []byte) func(*meddler, []byte) []byte {
	return func(m *meddler, data []byte) []byte {
		if m.path.TCP {
			return data
		}
		return edit(m, data)
	}
}

func always(*meddler, *postal.Control) bool        { return true }
func toSubject(m *meddler, c *postal.Control) bool { return m.ids[m.path] == c.ID }
func toPlayer4(m *meddler, _ *postal.Control) bool { return m.ids[m.path] == 4 }
func (m *meddler) inLobby() bool                   { return m.Phase() == lockstep.Lobby }
func ignoredIf(kind postal.Type, when func(*meddler) bool) bug {
	return bug{in: on(kind, func(m *meddler, _ *postal.Control) bool { return !when(m) })}
}

// hasty answers each player's message at once, without waiting for the others'.
func hasty(kind, answer postal.Type, when func(*meddler) bool) bug {
	return bug{in: on(kind, func(m *meddler, _ *postal.Control) bool { return !when(m) || !m.answer(postal.Control{Type: answer}) })}
}

func TestWhatIsLeftOpenFailsNothing(t *testing.T) {
	for name, quirk := range map[string]bug{
		"garbage in CHAT's sender": altered(postal.Chat, func(c *postal.Control) { c.ID = 242 }),
		"a shifted CHANGED":        altered(postal.Changed, func(c *postal.Control) { c.Name, c.Color, c.Team = c.Name[1:], c.Team, 0xcc }),
		"a Mac":                    altered(postal.LoginAccept, func(c *postal.Control) { c.Version |= postal.MacBit }),
		"no SETUP_GAME":            withheld(postal.SetupGame, always),
		"progress reports":         hasty(postal.ReadyRealm, postal.ProgressRealm, func(m *meddler) bool { return !m.inLobby() }),
		"garbage in JOINED's padding and after its name": {rawOut: func(m *meddler, data []byte) []byte {
			if m.path.TCP && postal.Type(data[0]) == postal.Joined {
				data[20], data[56] = 0xcc, 0xcc
			}
			return data
		}},
	} {
		t.Run(name, func(t *testing.T) {
			result := trial{operator: twoChanges, bug: quirk}.run(t)
			if wantFailures(t, result); result.Count(check.Skip) > 4 {
				t.Errorf("%v were skipped", named(result, check.Skip))
			}
		})
	}
}

var bugs = map[*check.Rule]bug{
	browse:      {rawOut: datagrams(func(*meddler, []byte) []byte { return nil })},
	browseReply: {rawOut: datagrams(func(_ *meddler, data []byte) []byte { return data[:39] })},
	framing: {rawOut: func(m *meddler, data []byte) []byte {
		if m.path.TCP && postal.Type(data[0]) == postal.Joined {
			return append(data, 0, 0)
		}
		return data
	}},
	login:       withheld(postal.LoginAccept, always),
	loginFields: altered(postal.LoginAccept, func(c *postal.Control) { c.Magic = 0x5a595556 }),
	logout:      {keepOpen: func(m *meddler) bool { return m.heard == postal.Logout && !m.joined[m.path] }},
	lowestID: {out: on(postal.LoginAccept, func(m *meddler, c *postal.Control) bool {
		if m.count++; m.count == 3 || m.count == 4 {
			c.ID = 9
		}
		return true
	})},
	loginVersion: {in: on(postal.Login, func(m *meddler, c *postal.Control) bool { return c.Version == postal.NetVersion || m.hangUp() })},
	loginMagic:   {in: on(postal.Login, func(_ *meddler, c *postal.Control) bool { c.Magic = postal.Magic; return true })},
	loginFirst: {in: on(postal.JoinReq, func(m *meddler, _ *postal.Control) bool {
		_, loggedIn := m.ids[m.path]
		return loggedIn
	})},
	split: {rawIn: func(m *meddler, data []byte) []byte {
		if size, err := postal.ControlSize(data); m.path.TCP && err == nil && size > len(data) {
			m.hangUp()
			return nil
		}
		return data
	}},
	coalesced: {rawIn: func(m *meddler, data []byte) []byte {
		if size, err := postal.ControlSize(data); m.path.TCP && err == nil && size < len(data) && m.heard == postal.Login {
			return data[:size]
		}
		return data
	}},
	full: {in: on(postal.Login, func(m *meddler, _ *postal.Control) bool {
		if m.count == 0 && slices.Contains(slices.Collect(maps.Values(m.ids)), postal.MaxPlayers-1) {
			m.count++
			return m.answer(postal.Control{Type: postal.LoginAccept, ID: postal.MaxPlayers})
		}
		return true
	})},
	join:          withheld(postal.JoinAccept, always),
	joinedSelf:    withheld(postal.Joined, toSubject),
	joinedOthers:  withheld(postal.Joined, func(m *meddler, c *postal.Control) bool { return c.ID > m.ids[m.path] }),
	joinedRoster:  withheld(postal.Joined, func(m *meddler, c *postal.Control) bool { return c.ID < m.ids[m.path] }),
	joinOrder:     {out: on(postal.Joined, func(m *meddler, c *postal.Control) bool { return !toSubject(m, c) || !m.answer(*c) })},
	joinedFields:  altered(postal.Joined, func(c *postal.Control) { c.Bandwidth <<= 8 }),
	joinedAddress: altered(postal.Joined, func(c *postal.Control) { c.Address = netip.MustParseAddrPort("192.0.2.1:61666") }),
	setupOnJoin:   withheld(postal.SetupGame, func(m *meddler, _ *postal.Control) bool { return m.heard == postal.JoinReq }),
	setupInterval: withheld(postal.SetupGame, func(m *meddler, _ *postal.Control) bool { return m.heard != postal.JoinReq }),
	ping:          withheld(postal.Ping, always),
	chat:          altered(postal.Chat, func(c *postal.Control) { c.Text = c.Text[1:] }),
	chatMask:      {in: on(postal.ChatReq, func(_ *meddler, c *postal.Control) bool { c.Mask = 0xffff; return true })},
	change:        withheld(postal.Changed, toSubject),
	otherTypes:    {in: on(postal.Rand, func(m *meddler, _ *postal.Control) bool { return m.hangUp() })},
	outOfPhase:    {in: on(postal.BadRealm, func(m *meddler, _ *postal.Control) bool { m.Abort(postal.AbortError); return false })},
	lobbyLeave:    altered(postal.Dropped, func(c *postal.Control) { c.Context = postal.ContextGame }),
	lobbyClose:    {keepOpen: func(m *meddler) bool { return m.joined[m.path] }},
	lobbyID: {out: func(m *meddler, c *postal.Control) bool {
		if c.Type == postal.Dropped && m.count == 0 {
			m.count++
		} else if c.Type == postal.LoginAccept && m.count > 0 && m.count < 3 {
			m.count, c.ID = m.count+1, 9
		}
		return true
	}},
	lobbyLogout: ignoredIf(postal.Logout, func(m *meddler) bool { return m.joined[m.path] }),
	invalidType: {rawIn: func(m *meddler, data []byte) []byte {
		if m.joined[m.path] && !m.heard.Valid() {
			return nil
		}
		return data
	}},
	startGame:  withheld(postal.StartGame, toPlayer4),
	readyWait:  hasty(postal.ReadyRealm, postal.StartRealm, func(m *meddler) bool { return !m.inLobby() }),
	startRealm: withheld(postal.StartRealm, toPlayer4),
	browseStops: {rawIn: datagrams(func(m *meddler, _ []byte) []byte {
		m.Network.Send(m.path, (&postal.Discovery{Reply: true}).Append(nil))
		return nil
	})},
	lateJoin:   altered(postal.JoinDeny, func(c *postal.Control) { c.Reason = postal.DenyFull }),
	badRealm:   altered(postal.AbortGame, func(c *postal.Control) { c.Reason = postal.AbortByHost }),
	drop:       altered(postal.Dropped, func(c *postal.Control) { c.Context = postal.ContextLobby }),
	dropClose:  {keepOpen: func(m *meddler) bool { return m.joined[m.path] && !m.inLobby() }},
	dropWait:   hasty(postal.DropAck, postal.InputMark, func(m *meddler) bool { return !m.inLobby() }),
	dropMark:   altered(postal.InputMark, func(c *postal.Control) { c.Frame++ }),
	dropResume: withheld(postal.StartRealm, func(m *meddler, _ *postal.Control) bool { return m.heard == postal.DropAck }),
	dropID: {out: on(postal.LoginAccept, func(m *meddler, c *postal.Control) bool {
		if !m.inLobby() && len(m.Members()) < m.players {
			c.ID = 1
		}
		return true
	})},
	dropLogout:   ignoredIf(postal.Logout, func(m *meddler) bool { return m.joined[m.path] && !m.inLobby() }),
	dropRecovery: altered(postal.InputReq, func(c *postal.Control) { c.Frame-- }),
	nextRealm:    altered(postal.NextRealm, func(c *postal.Control) { c.Frame = 3 }),
	nextWait:     hasty(postal.ReadyRealm, postal.StartRealm, func(m *meddler) bool { return m.changed > 0 }),
	nextStart:    withheld(postal.StartRealm, func(m *meddler, _ *postal.Control) bool { return m.changed > 0 }),
	abort:        withheld(postal.AbortGame, toPlayer4),
}

func TestEachBugFailsItsRuleAlone(t *testing.T) {
	for _, rule := range rules {
		t.Run(rule.Name, func(t *testing.T) {
			c := trial{operator: twoChanges, bug: bugs[rule], host: lockstep.HostConfig{RecoverInputs: true}}
			switch rule {
			case dropRecovery, nextStart:
				c.operator = oneChange
			case abort:
				c.operator = aborting
			}
			wantFailures(t, c.run(t), rule.Name)
		})
	}
}

func TestHostWithNoPlayerOfItsOwn(t *testing.T) {
	c := trial{operator: operator{players: 6}, bug: bug{playerless: true}, host: lockstep.HostConfig{Timeout: -1}}
	result := c.run(t)
	if wantFailures(t, result); !slices.Contains(named(result, check.Pass), dropRecovery.Name) {
		t.Errorf("only %v passed", named(result, check.Pass))
	}
	c.out = altered(postal.InputMark, func(c *postal.Control) { c.Frame -= ackSpread }).out
	wantFailures(t, c.run(t), dropMark.Name)
}

func TestHostThatHidesItsPlayer(t *testing.T) {
	hidden := withheld(postal.Joined, func(_ *meddler, c *postal.Control) bool { return c.ID == 0 })
	wantFailures(t, trial{operator: twoChanges, bug: hidden}.run(t), joinedRoster.Name)
}

// FuzzHost replaces one of the host's messages. The check must end in time, with a report.
func FuzzHost(f *testing.F) {
	for _, nth := range []uint8{1, 28, 33, 60, 120, 160, 190} {
		f.Add(nth, []byte{byte(postal.Dropped), 1, 0, 1, byte(postal.StartGame)})
		f.Add(nth, []byte{byte(postal.NextRealm), 0, 0, byte(postal.AbortGame), 0})
		f.Add(nth, []byte{byte(postal.InputData), 0x7f, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, nth uint8, data []byte) {
		replace := func(m *meddler, sent []byte) []byte {
			if m.count++; m.count == int(nth) {
				return data
			}
			return sent
		}
		c := trial{operator: operator{players: 6, changes: 2}, bug: bug{rawOut: replace}, quick: true}
		if result := c.run(t); len(result.Rules) != len(rules) {
			t.Errorf("the report has %d rules", len(result.Rules))
		}
	})
}
