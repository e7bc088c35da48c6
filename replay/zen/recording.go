package zen

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

const (
	// maxRecording bounds the memory of a session: enough for the largest map, fetched twice.
	maxRecording = 4 * MaxMap
	cueSize      = 64 // beyond its bytes, roughly
)

var errTooLarge = fmt.Errorf("it takes more than %d MiB", maxRecording>>20)

// Recording is what a server did in one captured session. A server with
// [Config.Recording] does the same for each of its clients.
type Recording struct {
	tcp, legacy bool
	// mute says that the server did not answer CNT, nor anything else.
	mute bool
	// foreignOrder says that the server did not use its client's byte order.
	foreignOrder bool
	// opening counts from the connection's start, and unprompted from the first CNT.
	opening, unprompted take
	takes               map[prompt][]*take
	idle                []time.Duration // the silence before each PIN
	ponWait             time.Duration   // if the server hung up on a PIN sooner than it may, and otherwise 0
	// What the analyzer found the server not to do.
	neverPings, neverDrops, neverRelays bool
}

// prompt is a kind of frame from a client, which a server can be expected to treat alike.
type prompt struct {
	command                     opencity.Command
	stranger, broadcast, faulty bool
}

func promptOf(frame *opencity.Frame, member bool) prompt {
	_, hasVersion := frame.Version()
	hello := frame.Command == opencity.CNT
	return prompt{
		command: frame.Command, stranger: !member && !hello, broadcast: frame.Broadcast(),
		faulty: len(frame.Data) > opencity.MaxData || frame.Command == opencity.MSG && len(frame.Data) > opencity.MaxChat || hello && !hasVersion,
	}
}

// isRequest reports whether the protocol has an answer to it.
func (p prompt) isRequest() bool {
	return slices.Contains([]opencity.Command{opencity.CNT, opencity.DNT, opencity.NFO, opencity.MAP}, p.command)
}

// take is all that the server did because of one frame. Without cues, it is silence.
type take struct {
	prompt
	at                time.Duration // in the recording
	answered, refused bool
	cues              []cue
}

// leavesMember says whether the client has its place after the take.
func (t *take) leavesMember(before bool) bool {
	switch t.command {
	case opencity.CNT:
		return !t.refused
	case opencity.DNT:
		return before && !t.answered
	}
	return before
}

type cue struct {
	after time.Duration
	kind  cueKind
	wire  []byte
}

type cueKind uint8

const (
	cueFrame cueKind = iota // readdressed, and in the client's dialect
	cueBytes                // as they were
	cueEcho                 // the client's own MSG
	cueClose
)

// NewRecording learns a session. analyze must run the analyzer, with the options it is
// given, over the capture that the session is from. A session that the capture holds only
// in part is refused, since what is missing would look like the server's fault.
func NewRecording(session *report.Session, analyze func(dissector.Options) error) (*Recording, error) {
	if session.OpenCity == nil {
		return nil, fmt.Errorf("its protocol is %s", session.Protocol)
	}
	l := &learner{
		Recording: &Recording{tcp: session.Transport == "tcp", legacy: session.Protocol == report.ProtocolLegacy, takes: map[prompt][]*take{}},
		session:   session, byPacket: map[int64][]*take{},
	}
	l.opening.command, l.unprompted.command = opencity.Unknown, opencity.Unknown
	for _, finding := range session.Findings {
		switch finding.Code {
		case report.CaptureGap, report.CaptureSliced, report.CaptureOneWay:
			return nil, fmt.Errorf("the capture lacks part of it (%s)", finding.Code)
		case report.ChatFlood, report.KeepaliveLateReply, report.KeepaliveNoReply:
			if session.Ended == report.EndDropped {
				l.droppedAt = max(l.droppedAt, finding.Packet)
			}
		}
	}
	// Malformed bytes also leave a hole in a map, but those are the server's own.
	holed := slices.ContainsFunc(session.Transfers, func(t report.Transfer) bool { return t.Status == report.Holed })
	if holed && !l.found(report.ProtocolMalformed) {
		return nil, errors.New("the capture lacks part of its map")
	}
	var mapBytes int64
	for _, t := range session.Transfers {
		if !t.Upload {
			mapBytes += t.Received
		}
	}
	if mapBytes > maxRecording {
		return nil, errTooLarge
	}
	l.member, l.neverPings = l.found(report.CaptureMidstream), l.found(report.KeepaliveNotSent)
	l.neverDrops, l.neverRelays = l.found(report.DropNotEnforced), l.found(report.ChatNotRelayed)
	if err := analyze(dissector.Options{OnMessage: l.message, OnConnection: l.connection}); err != nil {
		return nil, err
	}
	switch {
	case l.size > maxRecording:
		return nil, errTooLarge
	case !l.heard && l.found(report.ConnectRefused):
		return nil, errors.New("no server was listening in it")
	}
	l.forgetCutOff()
	l.mute = !l.heard && len(l.idle) == 0 && len(l.takes[prompt{command: opencity.CNT}]) > 0
	return l.Recording, nil
}
