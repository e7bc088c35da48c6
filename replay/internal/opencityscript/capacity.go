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

// seating explains the recorded refusals.
type seating struct {
	vacant  map[*script.Event]int // by refused request: the seats that stand-ins must take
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
	seated := map[int]bool{}
	floodsUntil := map[int]time.Duration{}
	var unanswered []*script.Event // PINs
	for _, e := range events {
		for ; len(unanswered) > 0 && e.At.Clock-unanswered[0].At.Clock > opencity.ReplyDeadline; unanswered = unanswered[1:] {
			delete(seated, unanswered[0].Session)
		}
		recorded := w.sessions[e.Session].recorded
		name := e.Name()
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

func (w *writer) fillServer(refused *client, request *script.Event) {
	for range w.vacant[request] {
		w.fillers = append(w.fillers, w.standIn(refused, netip.AddrPort{}, request))
		script.Note(&refused.Outcome.StandIns, "the clients that filled the server")
	}
}

func (w *writer) emptyServer(e *script.Event) {
	for _, filler := range w.fillers {
		w.dismiss(filler, e)
	}
	w.fillers = nil
}
