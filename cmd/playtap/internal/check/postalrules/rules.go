// Package postalrules checks a POSTAL host: it joins as a few guests, and follows
// the host through its lobby and as much of a match as the operator lets happen.
package postalrules

import "playtap/cmd/playtap/internal/check"

// rules is in the order of declaration, which is that of the report.
var rules []*check.Rule

func rule(name, wants string, needs ...*check.Rule) *check.Rule {
	rules = append(rules, &check.Rule{Name: name, Wants: wants, Needs: needs})
	return rules[len(rules)-1]
}

func slow(r *check.Rule) *check.Rule {
	r.Slow = true
	return r
}

var (
	browse      = rule("browse.answer", "a lobby answers BROWSE, from the base port plus 2")
	browseReply = rule("browse.reply", "BROWSE_REPLY is 40 bytes: BROWSE's four, a constant token and a name padded with zeros", browse)

	framing      = rule("stream.messages", "the host sends only whole messages of a server's types")
	login        = rule("login.accept", "LOGIN is answered with LOGIN_ACCEPT", framing)
	loginFields  = rule("login.fields", "LOGIN_ACCEPT has an id below 16, the magic and version 3", login)
	logout       = rule("login.logout", "LOGOUT or DROP_REQ before joining closes the connection", login)
	lowestID     = rule("login.id", "a connection gets the lowest free id", loginFields, logout)
	loginVersion = rule("login.version", "a client of another version is accepted, and told the host's own", loginFields)
	loginMagic   = rule("login.magic", "a LOGIN with the wrong magic closes the connection", login)
	loginFirst   = rule("login.first", "any other first message closes the connection", login)
	split        = rule("stream.split", "a message that arrives in pieces is read whole", login)
	coalesced    = rule("stream.joined", "messages that arrive together are all read", logout)
	full         = rule("login.full", "with all 16 ids taken, a connection is left unanswered", lowestID)

	join          = rule("join.accept", "JOIN_REQ in the lobby is answered with JOIN_ACCEPT", login)
	joinedSelf    = rule("join.self", "a newcomer gets its own JOINED", join, loginFields)
	joinedOthers  = rule("join.others", "the other players get the newcomer's JOINED", joinedSelf)
	joinedRoster  = rule("join.roster", "a newcomer gets each other player's JOINED", joinedSelf)
	joinOrder     = rule("join.order", "JOIN_ACCEPT comes first, then the newcomer's JOINED, then the others' once each by ascending id", joinedSelf)
	joinedFields  = rule("join.fields", "JOINED repeats the name, color, team and bandwidth of JOIN_REQ", joinedSelf)
	joinedAddress = rule("join.address", "JOINED has transport 1, length 16, family 2, the base port plus 3 plus the id, and the player's address", joinedSelf)
	setupOnJoin   = rule("setup.newcomer", "a newcomer gets the latest SETUP_GAME", join)
	setupInterval = slow(rule("setup.interval", "everyone in the lobby gets SETUP_GAME every 2 s", join))
	ping          = rule("ping.echo", "PING is echoed", join)
	chat          = rule("chat.relay", "CHAT_REQ with a full mask gives everyone a CHAT with its text", join)
	chatMask      = rule("chat.mask", "CHAT goes to the joined players in the mask, and to nobody else", chat, loginFields, lowestID)
	change        = rule("change.relay", "CHANGE_REQ gives everyone a CHANGED with the id, name and color, whole or shifted by a byte as in the game", joinedSelf)
	otherTypes    = rule("ignore.types", "a valid message that is not a client's has no effect", join)
	outOfPhase    = rule("ignore.phase", "READY_REALM, BAD_REALM and DROP_ACK have no effect in the lobby", join)
	lobbyLeave    = rule("leave.dropped", "DROP_REQ in the lobby gives everyone, the leaver included, DROPPED with context -1", joinedSelf)
	lobbyClose    = rule("leave.close", "the host then closes the leaver's connection", lobbyLeave, logout)
	lobbyID       = rule("leave.frees", "the id of a player who left the lobby is given out again", lobbyClose, lowestID)
	lobbyLogout   = rule("leave.logout", "LOGOUT in the lobby acts as DROP_REQ does", lobbyClose)
	invalidType   = rule("leave.invalid", "a player who sends an invalid type is dropped", lobbyClose)

	startGame   = rule("start.game", "everyone gets the same START_GAME, with a lag of 0 to 30", join)
	readyWait   = rule("start.wait", "START_REALM waits for every player's READY_REALM", startGame)
	startRealm  = rule("start.realm", "once all are ready, everyone gets START_REALM", startGame)
	browseStops = rule("start.browse", "BROWSE is not answered once the game has started", browse, startGame)
	lateJoin    = rule("start.deny", "JOIN_REQ after START_GAME gets JOIN_DENY 2, and the connection closes", startRealm)
	badRealm    = rule("start.bad-realm", "BAD_REALM while loading gives everyone ABORT_GAME 1", startGame)

	drop         = rule("drop.dropped", "DROP_REQ in the game gives everyone, the leaver included, DROPPED with context 1", startRealm, lobbyLeave)
	dropClose    = rule("drop.close", "the host then closes the leaver's connection", drop, lobbyClose)
	dropWait     = rule("drop.wait", "a drop waits for every survivor's DROP_ACK", drop)
	dropMark     = rule("drop.mark", "the survivors get INPUT_MARK with the leaver's id and the highest last_frame", dropWait)
	dropResume   = rule("drop.resume", "START_REALM follows INPUT_MARK, with no READY_REALM", dropWait)
	dropID       = rule("drop.keeps-id", "the id of a player who left the game is not given out again", drop, lowestID)
	dropLogout   = rule("drop.logout", "LOGOUT in the game acts as DROP_REQ does", drop, lobbyLogout)
	dropRecovery = rule("drop.recovery", "if a survivor lacks inputs, the one furthest on gets INPUT_REQ for them, or the match is aborted", dropMark)

	nextRealm = rule("level.next", "everyone gets the same NEXT_REALM, with a halt frame that the host has not passed", startRealm)
	nextWait  = rule("level.wait", "the next level waits for every player's READY_REALM", nextRealm, readyWait)
	nextStart = rule("level.start", "once all are ready again, everyone gets START_REALM", nextRealm)
	abort     = rule("match.abort", "when the operator ends the match, everyone gets ABORT_GAME 0", join)
)
