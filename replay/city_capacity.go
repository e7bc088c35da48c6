package replay

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/zen"
)

// cityCapacity explains the recorded refusals.
type cityCapacity struct {
	vacant  map[*event]int // by refused request: the seats that stand-ins must take
	fillers []*cityClient
}

// planCapacity gives the server as many seats as the recording ever used.
func (r *cityReplay) planCapacity(events []*event) {
	refusals, peak := r.countSeats(events)
	if len(r.absent) > 0 {
		peak++
	}
	settings := r.options.Server
	r.vacant, r.config.Capacity = map[*event]int{}, max(peak, 1)
	if len(refusals) == 0 && !r.legacy {
		r.config.Capacity += len(r.sessions) // no limit shows, so none must
	}
	for request, seated := range refusals {
		taken := &r.sessions[request.session].session.Taken
		if reason := r.refusedFor(request, seated); reason != "" && !r.options.targeted() {
			note(taken, reason)
		} else if reason == "" && settings.Capacity == 0 {
			if r.vacant[request] = r.config.Capacity - seated; !r.options.targeted() {
				note(taken, fmt.Sprint("a capacity of ", r.config.Capacity))
			}
		}
	}
	r.config.Capacity, r.config.MinVersion = cmp.Or(settings.Capacity, r.config.Capacity), cmp.Or(settings.MinVersion, r.config.MinVersion)
	r.config.Mode = *cmp.Or(settings.Mode, &r.config.Mode)
}

// countSeats returns how many clients were joined at each refusal, and at most.
func (r *cityReplay) countSeats(events []*event) (refusals map[*event]int, peak int) {
	refusals = map[*event]int{}
	leaves := map[int]time.Duration{}
	for _, e := range events {
		c := r.sessions[e.session]
		switch name := e.name(); {
		case e.kind == closeEvent, name == "DNT":
			delete(leaves, e.session)
		case name == "PIN" && c.recorded.Ended == report.EndDropped && (e.reply == nil || e.reply.at.Clock-e.at.Clock > opencity.ReplyDeadline):
			leaves[e.session] = e.at.Clock + opencity.ReplyDeadline
		case e.reply == nil || name != "CNT" && !(r.legacy && e.kind == openEvent):
			if c.recorded.Ended == report.EndDropped && e.at.Packet == c.recorded.LastPacket && name != "PIN" {
				delete(leaves, e.session) // a flood
			}
		default:
			for session, at := range leaves {
				if at < e.at.Clock {
					delete(leaves, session)
				}
			}
			if e.reply.name() == "NCK" {
				refusals[e] = len(leaves)
			} else {
				leaves[e.session] = r.group.end + e.at.Clock
				peak = max(peak, len(leaves))
			}
		}
	}
	return refusals, peak
}

// refusedFor sets the server up to refuse a client for its version or mode, if
// that tells it apart from all who were accepted and there was room.
func (r *cityReplay) refusedFor(request *event, seated int) (taken string) {
	if r.legacy || seated >= r.config.Capacity {
		return ""
	}
	cooperates := func(frame *opencity.Frame) bool { return len(frame.Data) == 5 && frame.Data[4] == 1 }
	refused := frameOf(request)
	version, _ := refused.Version()
	oldest, cooperation := opencity.ProtocolVersion, false
	for _, c := range r.sessions {
		if c.greeting != nil && c.recorded.Ended != report.EndRefused {
			accepted, _ := frameOf(c.greeting).Version()
			oldest, cooperation = min(oldest, accepted), cooperation || cooperates(frameOf(c.greeting))
		}
	}
	switch {
	case version < oldest:
		r.config.MinVersion = oldest
		return "a minimum version of " + oldest.String()
	case cooperates(refused) && !cooperation:
		r.config.Mode = zen.OneManShow
		return "the one-man-show mode"
	}
	return ""
}

func (r *cityReplay) fillServer(refused *cityClient, request *event) {
	for range r.vacant[request] {
		r.fillers = append(r.fillers, r.standIn(refused, netip.AddrPort{}, request))
		note(&refused.session.StandIns, "clients that fill the server, so that it refuses this one")
	}
}

func (r *cityReplay) emptyServer(e *event) {
	for _, filler := range r.fillers {
		r.dismiss(filler, e)
	}
	r.fillers = nil
}
