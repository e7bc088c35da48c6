package postalrules

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

// Config is what the user chooses.
type Config struct {
	Guests int           // how many players to bring
	Wait   time.Duration // for each act of the host's operator
	// BadRealm spends the first match on BAD_REALM, which ends it.
	BadRealm bool
	// Waiting, if set, is told what the operator should do now, and within what time.
	Waiting func(act string, patience time.Duration)
}

const (
	// DefaultGuests leaves two survivors for the third drop.
	DefaultGuests = 5
	// DefaultWait fits into the check's limit twice.
	DefaultWait = 20 * time.Second
	// brief is how long to listen for what must not come: several passes of the game's loop.
	brief = 150 * time.Millisecond
)

// Why rules are skipped.
const (
	startedEarly = "the host started the game first; let it wait longer, or for more players"
	endedEarly   = "the host ended the match first; let it play longer"
	tooFew       = "too few of the check's players were in the game; let the host wait for more, or raise --players"
)

// Suite is POSTAL's rules.
func Suite(config Config) check.Suite {
	return check.Suite{Protocol: "postal", Rules: rules, Run: func(t *check.Task) error {
		return (&session{Task: t, Config: config, game: newGame()}).run()
	}}
}

// session is one run of the rules.
type session struct {
	*check.Task
	Config
	game

	browser browser
	sent    check.Exhibit // the latest stimulus
	serial  int32         // tells names, chat lines and PINGs apart
	// interruption is what the host did of its own accord during this step. It may
	// explain a missing answer, so it turns a failure into a skip.
	interruption string
	// ghost is the failed rule after which the host may still count a player who left.
	ghost       *check.Rule
	lastPass    *check.Rule
	lastFailure *check.Rule
	halted      string // why nothing more can be checked
}

// game is what is known of one lobby and its match.
type game struct {
	guests    []*guest       // joined, and still there
	present   map[uint8]bool // everyone's ids, by JOINED and DROPPED
	announced map[uint8]bool // the ids that a JOINED has ever named
	startedAt time.Duration
	started   bool
	crossed   bool // an early START_REALM may end a drop, or answer a READY_REALM meant for the lobby
	dropping  bool // a drop of the check's making has not ended
	provoked  bool // the check has given the host cause to abort
	lag       int64
	// hostFrame is the next frame of the host's own player, or -1 before its first datagram.
	hostFrame  int64
	haltSeenAt int64 // hostFrame when NEXT_REALM came
	frameLimit int64 // the guests give no input beyond it
}

func newGame() game {
	return game{present: map[uint8]bool{}, announced: map[uint8]bool{}, hostFrame: -1, frameLimit: ackSpread}
}

func (s *session) run() error {
	if !s.Server.Addr().Is4() {
		return errors.New("POSTAL speaks only IPv4")
	}
	first, err := s.connect()
	if err != nil {
		return err
	}
	defer s.abandon()
	s.browser.local = first.Path.Local.Addr()
	s.checkLogins(first)
	if s.Passed(login) { // a later failure overrules this
		s.Pass(framing, "every message had a server's type and its size")
	}
	s.checkLobby()
	s.checkMatch()
	s.rematch()
	if s.halted != "" {
		s.skip(s.halted, rules...)
	}
	return nil
}

// patience is how long an answer may take. A quick check has time for two to be missing.
func (s *session) patience() time.Duration {
	if s.Quick {
		return time.Second
	}
	return 3 * time.Second
}

// spare is the time that a wait may take, and still leave some for the steps after it.
func (s *session) spare(want time.Duration) time.Duration {
	return max(0, min(want, s.Left()-3*s.patience()/2))
}

func (s *session) clock() time.Duration { return s.Now() - s.Stalled() }

func (s *session) connect() (g *guest, err error) {
	g = new(guest)
	g.Conn, err = s.Dial(true, s.Server.Port(), func(data []byte) { s.read(g, data) })
	return g, err
}

// begin starts a step, and reports whether its rule can be tried.
func (s *session) begin(rule *check.Rule) bool {
	s.interruption = ""
	for _, g := range s.guests {
		g.inbox = nil
	}
	return s.halted == "" && s.Due(rule) && !s.aborted()
}

func (s *session) any(is func(*guest) bool) bool { return slices.ContainsFunc(s.guests, is) }
func (s *session) aborted() bool                 { return s.any(func(g *guest) bool { return g.abort != nil }) }
func (s *session) levelEnding() bool             { return s.any(func(g *guest) bool { return g.next != nil }) }
func (s *session) over() bool {
	return s.halted != "" || s.aborted() || !s.any(func(g *guest) bool { return !g.HungUp })
}

// strangers reports whether the host has a player of its own, or other guests.
func (s *session) strangers() bool { return len(s.present) > len(s.guests) }

func (s *session) pass(rule *check.Rule, format string, args ...any) {
	if s.Due(rule) {
		s.Pass(rule, format, args...)
		s.lastPass = rule
	}
}

// fail blames the host for its answer to the latest stimulus, unless something else explains it.
func (s *session) fail(rule *check.Rule, got check.Exhibit) {
	if excuse := cmp.Or(s.halted, s.interruption); excuse != "" {
		s.skip(excuse, rule)
	} else if s.Due(rule) {
		s.Fail(rule, s.sent, got)
		s.lastFailure = rule
	}
}

func (s *session) skip(why string, rules ...*check.Rule) {
	for _, rule := range rules {
		if s.Due(rule) {
			s.Skip(rule, "%s", cmp.Or(s.halted, why))
		}
	}
}

func (s *session) judged(rule *check.Rule) bool { return s.Passed(rule) || s.Failed(rule) }

func blockedBy(rule *check.Rule) string { return "blocked by the failure of " + rule.Name }

// haltFor ends the check if a rule has failed that the rest cannot do without.
func (s *session) haltFor(rule *check.Rule) {
	if s.Failed(rule) {
		s.halted = cmp.Or(s.halted, blockedBy(rule))
	}
}

// lacking waits until each guest has a message, and returns one that does not.
func (s *session) lacking(patience time.Duration, wanted match, guests ...*guest) *guest {
	s.Await(patience, func() bool {
		return !slices.ContainsFunc(guests, func(g *guest) bool { return g.find(wanted) == nil && !g.HungUp && !g.garbled })
	})
	for _, g := range guests {
		if g.find(wanted) != nil {
			continue
		}
		if len(g.partial) > 0 && !g.garbled && !s.Await(brief, func() bool { return len(g.partial) == 0 }) {
			s.misframed(g, "an unfinished "+postal.Type(g.partial[0]).String())
		}
		return g
	}
	return nil
}

// expect fails a rule unless each guest gets a message.
func (s *session) expect(rule *check.Rule, wanted match, guests ...*guest) bool {
	g := s.lacking(s.patience(), wanted, guests...)
	if g != nil {
		s.fail(rule, g.received())
	}
	return g == nil
}

// expectClose fails a rule unless the host hangs up.
func (s *session) expectClose(rule *check.Rule, g *guest) bool {
	if !s.Await(s.patience(), func() bool { return g.HungUp }) {
		s.fail(rule, g.received())
	}
	return g.HungUp
}

// settle waits until the guests have all that the host sent them so far. An echo
// shows that without a pause, in which a host might start by itself.
func (s *session) settle(guests ...*guest) {
	if !s.Passed(ping) {
		s.Sleep(brief / 3)
		return
	}
	s.serial++
	stamp := s.serial
	for _, g := range guests {
		g.send(postal.Control{Type: postal.Ping, Timestamp: stamp})
	}
	s.lacking(s.patience(), func(m *message) bool { return m.Type == postal.Ping && m.Timestamp == stamp }, guests...)
}

// dismiss ends connections that have not joined. The game overlooks a bare close,
// and would keep their ids.
func (s *session) dismiss(clients ...*guest) {
	for _, g := range clients {
		if !g.HungUp {
			g.send(postal.Control{Type: postal.Logout})
		}
	}
	for _, g := range clients {
		if !s.Failed(logout) && s.halted == "" {
			s.Await(s.patience(), func() bool { return g.HungUp })
		}
		g.Close()
	}
}

// forget closes a guest's sockets.
func (s *session) forget(g *guest) {
	s.guests = slices.DeleteFunc(slices.Clone(s.guests), func(other *guest) bool { return other == g })
	delete(s.present, g.id)
	if g.Close(); g.mirror.socket != nil {
		g.mirror.socket.Close()
	}
}

// leave takes the guests out one by one, because the game's host hangs if drops overlap.
func (s *session) leave() {
	for len(s.guests) > 0 && !s.over() && !s.dropping && s.Left() > s.patience()/2 {
		s.begin(drop)
		g := s.guests[0]
		g.leaving = true
		g.send(postal.Control{Type: postal.DropReq})
		s.Await(brief, func() bool { return g.HungUp })
		if s.forget(g); s.started && s.lacking(s.patience()/2, ofType(postal.StartRealm), s.guests...) != nil {
			break
		}
	}
	s.abandon()
}

// abandon takes the guests out without waiting.
func (s *session) abandon() {
	for _, g := range s.guests {
		if !g.HungUp && g.abort == nil {
			g.send(postal.Control{Type: postal.DropReq})
		}
		s.forget(g)
	}
}
