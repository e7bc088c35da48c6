package opencityscript

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
	"playtap/replay/zen"
)

// spareSeats is how many seats stand-ins leave free for a newcomer. One would do, but
// the moment at which a dropped client's seat is free again is only estimated.
const spareSeats = 4

// seating explains the recorded refusals.
type seating struct {
	vacant  map[*script.Event]int // by refused request: the seats that stand-ins must take
	seated  map[*script.Event]int // before each arrival
	fillers []*client
	limited bool // the number of seats matters
	// What the accepted clients have in common.
	oldest      opencity.Version
	cooperation bool
}

// planCapacity gives the server as many seats as the recording ever used.
func (w *writer) planCapacity(events []*script.Event) {
	refusals, peak := w.countSeats(events)
	if len(w.absent) > 0 {
		peak++
	}
	settings := w.settings
	w.vacant = map[*script.Event]int{}
	w.config.Capacity = max(peak, 1)
	w.limited = len(refusals) > 0 || w.legacy || settings.Capacity > 0
	if !w.limited {
		w.config.Capacity += len(w.sessions) // no limit shows, so none must
	}
	w.surveyAccepted()
	for request, seated := range refusals {
		taken := w.refusedFor(request, seated)
		if taken == "" && settings.Capacity == 0 {
			w.vacant[request] = w.config.Capacity - seated
			taken = fmt.Sprint("a capacity of ", w.config.Capacity)
		}
		if taken != "" && !w.Options.Targeted() {
			script.Note(&w.sessions[request.Session].Outcome.Taken, taken)
		}
	}
	w.config.Capacity = cmp.Or(settings.Capacity, w.config.Capacity)
	w.config.MinVersion = cmp.Or(settings.MinVersion, w.config.MinVersion)
	w.config.Mode = *cmp.Or(settings.Mode, &w.config.Mode)
}

// countSeats returns how many clients were joined at each refusal, and at most.
func (w *writer) countSeats(events []*script.Event) (refusals map[*script.Event]int, peak int) {
	refusals = map[*script.Event]int{}
	w.seated = map[*script.Event]int{}
	seated := map[int]bool{}
	floodsUntil := map[int]time.Duration{}
	var unanswered []*script.Event // PINs
	for _, e := range events {
		for ; len(unanswered) > 0 && e.At.Clock-unanswered[0].At.Clock > opencity.ReplyDeadline; unanswered = unanswered[1:] {
			delete(seated, unanswered[0].Session)
		}
		recorded := w.sessions[e.Session].recorded
		name := e.Name()
		if name == "CNT" || e.Kind == script.OpenEvent || w.absent[e] {
			w.seated[e] = len(seated)
		}
		dropped := recorded.Ended == report.EndDropped
		knocks := e.Reply != nil && (name == "CNT" || w.legacy && e.Kind == script.OpenEvent)
		switch {
		case e.Kind == script.CloseEvent, name == "DNT":
			delete(seated, e.Session)
		case name == "PIN":
			if dropped && (e.Reply == nil || e.Reply.At.Clock-e.At.Clock > opencity.ReplyDeadline) {
				unanswered = append(unanswered, e)
			}
		case knocks && e.Reply.Name() == "NCK":
			refusals[e] = len(seated)
		case knocks:
			seated[e.Session] = true
			peak = max(peak, len(seated))
		case dropped && name == "MSG" && !e.FromServer && frameOf(e).Broadcast():
			if e.At.Clock < floodsUntil[e.Session] {
				delete(seated, e.Session)
			}
			floodsUntil[e.Session] = e.At.Clock + opencity.BroadcastInterval
		}
	}
	return refusals, peak
}

func cooperates(greeting *opencity.Frame) bool {
	return len(greeting.Data) == 5 && greeting.Data[4] == 1
}

func (w *writer) surveyAccepted() {
	w.oldest = opencity.ProtocolVersion
	for _, c := range w.sessions {
		if c.greeting != nil && c.recorded.Ended != report.EndRefused {
			version, _ := frameOf(c.greeting).Version()
			w.oldest = min(w.oldest, version)
			w.cooperation = w.cooperation || cooperates(frameOf(c.greeting))
		}
	}
}

// refusedFor sets the server up to refuse a client for its version or mode, if
// that tells it apart from all who were accepted and there was room.
func (w *writer) refusedFor(request *script.Event, seated int) (taken string) {
	if w.legacy || seated >= w.config.Capacity {
		return ""
	}
	refused := frameOf(request)
	switch version, _ := refused.Version(); {
	case version < w.oldest:
		w.config.MinVersion = w.oldest
		return "a minimum version of " + w.oldest.String()
	case cooperates(refused) && !w.cooperation:
		w.config.Mode = zen.OneManShow
		return "the one-man-show mode"
	}
	return ""
}

// arrangeSeats has stand-ins fill the server before a refusal, or make room before
// a client is let in. They stay for the next refusal, so each costs only the change.
func (w *writer) arrangeSeats(c *client, request *script.Event) {
	vacant, full := w.vacant[request]
	if !full {
		w.dismissFillers(w.config.Capacity-w.seated[request]-spareSeats, c, request)
		return
	}
	w.dismissFillers(vacant, c, request)
	for len(w.fillers) < vacant {
		w.fillers = append(w.fillers, w.standIn(c, netip.AddrPort{}, request))
	}
	if vacant > 0 {
		script.Note(&c.Outcome.StandIns, "the clients that filled the server")
	}
}

func (w *writer) dismissFillers(keep int, served *client, e *script.Event) {
	for len(w.fillers) > max(keep, 0) {
		last := len(w.fillers) - 1
		w.dismiss(w.fillers[last], served, e)
		w.fillers = w.fillers[:last]
	}
}
