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
	limited bool // the number of seats matters
	// What the accepted clients have in common.
	oldest      opencity.Version
	cooperation bool
}

// planCapacity gives the server as many seats as the recording ever used.
func (r *cityReplay) planCapacity(events []*event) {
	refusals, peak := r.countSeats(events)
	if len(r.absent) > 0 {
		peak++
	}
	settings := r.options.Server
	r.vacant = map[*event]int{}
	r.config.Capacity = max(peak, 1)
	r.limited = len(refusals) > 0 || r.legacy || settings.Capacity > 0
	if !r.limited {
		r.config.Capacity += len(r.sessions) // no limit shows, so none must
	}
	r.surveyAccepted()
	for request, seated := range refusals {
		taken := r.refusedFor(request, seated)
		if taken == "" && settings.Capacity == 0 {
			r.vacant[request] = r.config.Capacity - seated
			taken = fmt.Sprint("a capacity of ", r.config.Capacity)
		}
		if taken != "" && !r.options.targeted() {
			note(&r.sessions[request.session].session.Taken, taken)
		}
	}
	r.config.Capacity = cmp.Or(settings.Capacity, r.config.Capacity)
	r.config.MinVersion = cmp.Or(settings.MinVersion, r.config.MinVersion)
	r.config.Mode = *cmp.Or(settings.Mode, &r.config.Mode)
}

// countSeats returns how many clients were joined at each refusal, and at most.
func (r *cityReplay) countSeats(events []*event) (refusals map[*event]int, peak int) {
	refusals = map[*event]int{}
	seated := map[int]bool{}
	floodsUntil := map[int]time.Duration{}
	var unanswered []*event // PINs
	for _, e := range events {
		for ; len(unanswered) > 0 && e.at.Clock-unanswered[0].at.Clock > opencity.ReplyDeadline; unanswered = unanswered[1:] {
			delete(seated, unanswered[0].session)
		}
		recorded := r.sessions[e.session].recorded
		name := e.name()
		dropped := recorded.Ended == report.EndDropped
		knocks := e.reply != nil && (name == "CNT" || r.legacy && e.kind == openEvent)
		switch {
		case e.kind == closeEvent, name == "DNT":
			delete(seated, e.session)
		case name == "PIN":
			if dropped && (e.reply == nil || e.reply.at.Clock-e.at.Clock > opencity.ReplyDeadline) {
				unanswered = append(unanswered, e)
			}
		case knocks && e.reply.name() == "NCK":
			refusals[e] = len(seated)
		case knocks:
			seated[e.session] = true
			peak = max(peak, len(seated))
		case dropped && name == "MSG" && !e.fromServer && frameOf(e).Broadcast():
			if e.at.Clock < floodsUntil[e.session] {
				delete(seated, e.session)
			}
			floodsUntil[e.session] = e.at.Clock + opencity.BroadcastInterval
		}
	}
	return refusals, peak
}

func cooperates(greeting *opencity.Frame) bool {
	return len(greeting.Data) == 5 && greeting.Data[4] == 1
}

func (r *cityReplay) surveyAccepted() {
	r.oldest = opencity.ProtocolVersion
	for _, c := range r.sessions {
		if c.greeting != nil && c.recorded.Ended != report.EndRefused {
			version, _ := frameOf(c.greeting).Version()
			r.oldest = min(r.oldest, version)
			r.cooperation = r.cooperation || cooperates(frameOf(c.greeting))
		}
	}
}

// refusedFor sets the server up to refuse a client for its version or mode, if
// that tells it apart from all who were accepted and there was room.
func (r *cityReplay) refusedFor(request *event, seated int) (taken string) {
	if r.legacy || seated >= r.config.Capacity {
		return ""
	}
	refused := frameOf(request)
	switch version, _ := refused.Version(); {
	case version < r.oldest:
		r.config.MinVersion = r.oldest
		return "a minimum version of " + r.oldest.String()
	case cooperates(refused) && !r.cooperation:
		r.config.Mode = zen.OneManShow
		return "the one-man-show mode"
	}
	return ""
}

func (r *cityReplay) fillServer(refused *cityClient, request *event) {
	for range r.vacant[request] {
		r.fillers = append(r.fillers, r.standIn(refused, netip.AddrPort{}, request))
		note(&refused.session.StandIns, "the clients that filled the server")
	}
}

func (r *cityReplay) emptyServer(e *event) {
	for _, filler := range r.fillers {
		r.dismiss(filler, e)
	}
	r.fillers = nil
}
