package blame

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// words are the sentences about one charge, each without its last full stop.
type words struct {
	claim, evidence, advice string
}

var tooManyVerdicts = words{
	claim:  "Play was held up in more different ways than are kept apart",
	advice: "Cut the capture into shorter pieces, and analyze each",
}

func (w words) text() string {
	if w.evidence == "" {
		return w.claim
	}
	return w.claim + ". " + w.evidence
}

// repeated makes the words about the worst of several charges speak for them all.
func (w words) repeated(count int, lost time.Duration) words {
	if count > 1 {
		w.claim += fmt.Sprintf(" (the worst of %s times, which cost %s in all)", prose.Number(count), prose.Duration(lost))
	}
	return w
}

// speaker words verdicts. It says nothing against a player who is no suspect.
type speaker struct{ Match }

// names lists some players, and counts those past the first few.
func (s speaker) names(set players.Set, conjunction string) string {
	const most = 5
	var labels []string
	for id := range set.All() {
		labels = append(labels, s.Label(id))
	}
	if len(labels) > most {
		labels = append(labels[:most-1], prose.Count(len(labels)-most+1, "other"))
	}
	return prose.Join(labels, conjunction)
}

// Names lists some players as the verdicts do.
func (p *Panel) Names(set players.Set) string { return speaker{p.match}.names(set, "and") }

// sentence starts a text with a capital if it begins with "player 2". Real names
// stay as they are.
func sentence(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if rest, unnamed := strings.CutPrefix(text, "player "); unnamed {
		return "Player " + rest
	}
	return text
}

func (s speaker) ofStall(v verdict, e *evidence) words {
	took := prose.Duration(e.length)
	if e.outcome == unresolved {
		took = "over " + took
	}
	when := fmt.Sprintf("%s at frame %d", took, e.lowest.frame)
	out := words{evidence: s.clues(v, e), advice: s.advice(v, &e.view, e.starved())}
	switch {
	case v.cause == report.CauseBlocked && v.certain:
		out.claim = fmt.Sprintf("The others' datagrams never reached %s's game, so the match did not get going for %s", s.names(v.suspects, "and"), took)
	case !v.certain:
		out.claim = fmt.Sprintf("Everyone waited %s; %s", when, s.doubt(v, &e.view))
	case v.cause == report.CauseGone:
		out.claim = sentence("%s fell silent for good, so everyone waited %s", s.Label(v.suspects.First()), when)
	case v.steady:
		out.claim = sentence("%s, so everyone waited %s", s.fault(v), when)
	case v.cause == report.CauseLatency:
		out.claim = sentence("%s's round trips were so long that everyone waited %s", s.Label(v.suspects.First()), when)
		out.advice += "; " + raiseLag(e.length, e.lag)
	default:
		out.claim = sentence("%s for %s, so everyone waited", s.fault(v), when)
	}
	return out
}

// fault says what failed, for a certain verdict on a hold.
func (s speaker) fault(v verdict) string {
	ids := v.ids()
	name := s.Label(ids[0])
	failed := "was dead"
	if v.steady {
		failed = "kept losing datagrams"
	}
	switch {
	case v.cause == report.CausePaused:
		return name + "'s program had paused"
	case v.cause == report.CauseLine:
		return fmt.Sprintf("%s's connection %s", name, failed)
	case v.cause != report.CausePath:
		return fmt.Sprintf("%s's %s %s", name, v.cause, failed)
	case v.sender == nobody:
		return fmt.Sprintf("The path between %s and %s %s", name, s.Label(ids[1]), failed)
	}
	return fmt.Sprintf("The path from %s to %s %s", name, s.Label(ids[1]), failed)
}

// doubt says how far the capture gets with a verdict that is not certain.
func (s speaker) doubt(v verdict, view *view) string {
	likeliest := map[report.Cause]string{
		report.CauseLine: "a connection that failed", report.CausePath: "a path that failed", report.CausePaused: "a program that paused",
		report.CauseBlocked: "a firewall or NAT", report.CauseLatency: "long round trips", report.CauseSlow: "a slow machine",
	}[v.cause]
	var text string
	switch {
	case v.suspects.Len() == 1:
		text = fmt.Sprintf("the trouble lies with %s, but the capture does not show what it is", s.Label(v.suspects.First()))
	case v.suspects == view.players && view.players.Len() > 2:
		text = "the capture cannot tell because of whom, and clears nobody"
	default:
		text = "the capture cannot tell whether because of " + s.names(v.suspects, "or")
	}
	if likeliest != "" {
		text += " (most likely " + likeliest + ")"
	}
	return text
}

// starved is the player who stopped at the lowest frame.
func (e *evidence) starved() int {
	lowest := e.lowest.asker
	for id := range e.everyone().All() {
		if e.highestFrame(id) < e.highestFrame(lowest) {
			lowest = id
		}
	}
	return lowest
}

// clues gives the facts that a verdict on a hold rests on.
func (s speaker) clues(v verdict, e *evidence) string {
	if v.steady {
		return s.steadyLoss(v, &e.loss)
	}
	if e.proves(v) {
		return fmt.Sprintf("The captures show that %s %s never arrived", prose.Count(e.outage.lost, "datagram"), s.lostLinks(v, &e.outage))
	}
	if e.incomplete {
		return "The capture itself lacks datagrams from that time"
	}
	if v.cause == report.CauseLatency {
		return s.roundTrips(v, &e.trips, &e.view)
	}
	subject := v.suspects.First()
	if v.suspects.Len() > 1 && v.cause != report.CausePaused {
		subject = e.starved()
	}
	name := s.Label(subject)
	stand := &e.stands[subject]
	if v.cause == report.CausePaused {
		return sentence("%s sent nothing for %s, and then went on with no datagram missing", name, prose.Duration(stand.silence))
	}
	askersWhere := func(test func(*exchange) bool) players.Set {
		return e.others(subject).Where(func(id int) bool { x := e.exchange(id, subject); return x != nil && test(x) })
	}
	askedWhere := func(test func(*exchange) bool) players.Set {
		return e.others(subject).Where(func(id int) bool { x := e.exchange(subject, id); return x != nil && test(x) })
	}
	var clues []string
	add := func(who players.Set, format string) {
		if who != 0 {
			clues = append(clues, fmt.Sprintf(format, s.names(who, "and")))
		}
	}
	frame := e.highestFrame(subject)
	if e.others(subject).Most(func(id int) bool { return e.lowestFrame(id) > frame }) {
		clues = append(clues, fmt.Sprintf("stopped first, at frame %d", frame))
	}
	lacked := askedWhere(e.inVain)
	add(lacked, "kept asking for input that %s had sent")
	add(askedWhere(e.unanswered)&^lacked, "asked %s and got no answer")
	if subject == e.seat && e.others(subject).Where(e.audible) == 0 {
		clues = append(clues, "heard from nobody")
	}
	missed := askersWhere(e.inVain)
	add(missed, "had sent the input that %s kept asking for")
	add(askersWhere(e.unanswered)&^missed, "left %s's requests unanswered")
	add(askersWhere(e.answered)&^missed, "still answered %s")
	if !e.audible(subject) && stand.ended && stand.skippedIDs > 0 {
		clues = append(clues, "came back with "+prose.Count(stand.skippedIDs, "datagram id")+" used up")
	}
	if e.neverReturned(subject) {
		clues = append(clues, "was not heard again")
	}
	if len(clues) == 0 {
		return ""
	}
	return sentence("%s %s", name, prose.List(clues))
}

// lostLinks names the ends of the links that failed.
func (s speaker) lostLinks(v verdict, d *damage) string {
	var receivers players.Set
	for from := range d.senders.All() {
		receivers |= d.failed[from]
	}
	switch {
	case d.senders&receivers == 0:
		return "from " + s.names(d.senders, "and") + " to " + s.names(receivers, "and")
	case v.cause == report.CausePath:
		return "between " + s.names(v.suspects, "and")
	}
	return "to and from " + s.names(v.suspects, "and")
}

func (s speaker) steadyLoss(v verdict, d *damage) string {
	return fmt.Sprintf("The captures show that up to %.0f%% of the datagrams %s never arrived", 100*d.rate, s.lostLinks(v, d))
}

func (s speaker) ofCrawl(part share, c *crawl) words {
	pace := fmt.Sprintf("play ran at %.0f frames/s from frame %d and lost %s", c.rate(), c.frame, prose.Duration(part.lost))
	id := part.suspects.First()
	name := s.Label(id)
	out := words{advice: s.advice(part.verdict, &c.view, c.last())}
	switch {
	case !part.certain:
		out.claim = fmt.Sprintf("P%s; %s", pace[1:], s.doubt(part.verdict, &c.view))
	case part.steady:
		out.claim = sentence("%s, so %s", s.fault(part.verdict), pace)
	case part.hitches > 0:
		out.claim = sentence("%s again and again, so %s", s.fault(part.verdict), pace)
	case part.cause == report.CauseSlow:
		out.claim = sentence("%s's machine drew too few frames, so %s", name, pace)
	default:
		out.claim = sentence("%s's round trips were too long for lag %d, so %s", name, c.lag, pace)
	}
	switch {
	case part.steady:
		out.evidence = s.steadyLoss(part.verdict, &c.loss)
	case part.hitches > 0:
		each := prose.Duration(part.lost / time.Duration(part.hitches))
		out.evidence = fmt.Sprintf("Play stopped %s times for about %s each", prose.Number(part.hitches), each)
	case part.cause == report.CauseLine:
		out.evidence = "Over a tenth of the datagrams from " + s.names(c.players.Where(c.lossy), "and") + " were lost on the way"
	case part.cause == report.CauseSlow:
		out.evidence = sentence("%s was always the last, and took about %s for a frame with the others' inputs at hand", name, prose.Duration(c.frameLength()))
	case part.cause == report.CauseLatency:
		out.evidence = s.roundTrips(part.verdict, &c.trips, &c.view)
		rest := progress{frames: c.frames, time: time.Duration(c.frames)*frameTime + part.lost}
		out.advice += "; " + raiseLag(c.slack(rest), c.lag)
	}
	return out
}

func (s speaker) roundTrips(v verdict, t *trips, view *view) string {
	longest := prose.Duration(t.measured(view))
	if !v.certain {
		return "Round trips took up to " + longest
	}
	id := v.suspects.First()
	return fmt.Sprintf("A round trip with %s took %s or more", s.Label(id), prose.Duration(t.nearest(id, view)))
}

func raiseLag(oneWay time.Duration, lag int64) string {
	cure := max(curingLag(oneWay), lag+1)
	if cure > postal.MaxLag {
		return "no lag that the game allows would cure it"
	}
	return fmt.Sprintf("or have the host set lag %d, which would cure it", cure)
}

// advice says what the player at fault can do, or else whose capture would tell
// more. witness is the player who saw most of the trouble.
func (s speaker) advice(v verdict, view *view, witness int) string {
	names := s.names(v.suspects, "and")
	switch {
	case v.cause == report.CauseBlocked:
		return s.openPorts(v.suspects)
	case v.cause == report.CauseLatency && !v.certain:
		return "Look for a VPN, a download or weak Wi-Fi at " + s.names(v.suspects, "or")
	case !v.certain:
		return s.settle(v, view, witness)
	}
	return sentence("%s: %s", names, map[report.Cause]string{
		report.CauseUplink:   "look at your Wi-Fi or router, and stop any upload",
		report.CauseDownlink: "look at your Wi-Fi or router, and stop any download",
		report.CauseLine:     "look at your Wi-Fi, cable or router",
		report.CausePath:     "the fault may be at either end or in between, so each check your router, and try a VPN for another route",
		report.CausePaused:   "close what else is running, and keep the game's window in front",
		report.CauseSlow:     "lower the game's detail or window size, and close what else is running",
		report.CauseLatency:  "leave any VPN, stop downloads and use a cable",
		report.CauseGone:     "see whether your game crashed or your connection went down; the host can kick a silent player to go on",
	}[v.cause])
}

func (s speaker) settle(v verdict, view *view, witness int) string {
	switch {
	case view.oneWay:
		return "Capture both directions"
	case view.players.Len() == 2 && v.cause == report.CauseLine:
		return "With two players no capture can tell at which end a line failed; each look at your Wi-Fi or router"
	case v.suspects.Len() == 1 && v.suspects.First() != view.seat:
		witness = v.suspects.First()
	}
	lacking := view.players &^ view.captured
	if view.seat != nobody {
		lacking = lacking.Without(view.seat)
	}
	switch {
	case lacking == 0:
		return "Even everyone's captures cannot settle it; " + s.names(v.suspects, "and") + ": look at your Wi-Fi or router, and close what else is running"
	case lacking.Has(witness):
		return fmt.Sprintf("A capture from %s's machine would settle it", s.Label(witness))
	}
	return fmt.Sprintf("A capture from the machine of %s would settle it", s.names(cmp.Or(v.suspects&lacking, lacking), "or"))
}

func (s speaker) openPorts(blocked players.Set) string {
	var parts []string
	for id := range blocked.All() {
		seat := s.Seat(id)
		lowest := seat.Port - uint16(id)
		open := fmt.Sprintf("let UDP port %d in through your firewall and forward it on your router (%d to %d, since it depends on the order of joining)",
			seat.Port, lowest, lowest+postal.MaxPlayers-1)
		switch {
		case seat.Inside:
			open = fmt.Sprintf("you host from behind a NAT router, so the others send to your inside address, and forwarding UDP port %d cannot help; "+
				"let a player with a public address host, or use a VPN", seat.Port)
		case seat.Host:
			open = fmt.Sprintf("let UDP port %d in through your firewall; from behind a NAT router hosting cannot work, so then let someone else host", seat.Port)
		}
		parts = append(parts, sentence("%s: %s", s.Label(id), open))
	}
	return strings.Join(parts, ". ")
}
