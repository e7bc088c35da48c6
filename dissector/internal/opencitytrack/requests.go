package opencitytrack

import (
	"slices"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

// maxPending bounds the requests that wait for a reply; the oldest is forgotten.
const maxPending = 64

type request struct {
	command  opencity.Command
	at       capture.Moment
	way      passage
	optional bool // it has no reply of its own, so only an NCK can answer it
	repeat   bool // a CNT after the first
}

func (q request) overtakes(earlier request) bool {
	return q.way.arrived && !q.way.underway && earlier.way.arrived && q.way.arrives < earlier.way.arrives
}

func (q request) lost() bool { return q.way.lost }

// requests pairs replies with requests in order, per direction, because a reply
// carries no id.
type requests struct {
	pending [2][]request
	trips   track.RoundTrips
}

func (r *requests) add(from Side, next request) {
	pending := r.pending[from]
	// A request that went unanswered this long would shift every later pair.
	for len(pending) == maxPending || len(pending) > 0 && next.way.arrives-pending[0].way.arrives > opencity.ReplyDeadline {
		pending = slices.Delete(pending, 0, 1)
	}
	// Requests are answered as they arrive.
	place := len(pending)
	for place > 0 && next.overtakes(pending[place-1]) {
		place--
	}
	r.pending[from] = slices.Insert(pending, place, next)
}

// take removes and returns the request from one side that f answers.
func (r *requests) take(from Side, f *opencity.Frame) (request, bool) {
	pending := r.pending[from]
	// A lost request is answered only if no other can be, and then was not lost.
	if slices.ContainsFunc(pending, func(q request) bool { return !q.optional && !q.lost() }) {
		pending = slices.DeleteFunc(pending, request.lost)
	}
	index := slices.IndexFunc(pending, func(q request) bool { return !q.optional || f.Command == opencity.NCK })
	if index < 0 {
		return request{}, false
	}
	// On UDP the reply to an earlier request may have been lost.
	if later := slices.IndexFunc(pending, isMapRequest); later > index && f.Command == opencity.ACK && looksLikeSize(f) {
		index = later
	}
	// An empty ACK describes no node and sizes no map.
	if later := slices.IndexFunc(pending, isGoodbye); later > index && f.Command == opencity.ACK && len(f.Data) == 0 &&
		(pending[index].command != opencity.CNT || pending[index].repeat) {
		index = later
	}
	answered := pending[index]
	r.pending[from] = slices.Delete(pending, 0, index+1)
	return answered, true
}

func isMapRequest(q request) bool { return q.command == opencity.MAP }
func isGoodbye(q request) bool    { return q.command == opencity.DNT }

// looksLikeSize rules out four bytes of text, such as "okay".
func looksLikeSize(f *opencity.Frame) bool {
	sizes := f.Sizes()
	return len(sizes) > 0 && sizes[0] < 1<<28
}

func (s *Session) request(from Side, f *opencity.Frame, at capture.Moment) {
	s.requests.trips.Sent++
	s.requests.add(from, request{command: f.Command, at: at, way: s.way, repeat: f.Command == opencity.CNT && s.counts[opencity.CNT] > 1})
	s.await(from, f.Command, at)
	switch {
	case f.Command == opencity.MAP:
		s.beginTransfer(from, at)
	case f.Command == opencity.DNT && from == s.client:
		s.leave(at)
	case f.Command == opencity.CNT:
		if version, ok := f.Version(); ok {
			s.version = version.String()
		} else {
			s.Malformed(from, at, "version", "CNT with "+prose.Count(len(f.Data), "byte")+" of data and so no version; expected one of 4 bytes")
		}
	}
}

func (s *Session) reply(from Side, f *opencity.Frame, at capture.Moment) (track.Reply, opencity.Command) {
	if f.Command == opencity.ACK && s.closesTransfer(from, f) {
		return s.confirmTransfer(from, f, at), opencity.MAP
	}
	answered, ok := s.requests.take(from.other(), f)
	if !ok || answered.repeat || answered.optional && s.member() {
		s.answerAny(from.other()) // the pairing is in doubt
	}
	if !ok {
		return track.Reply{}, opencity.Unknown
	}
	s.answer(from.other(), answered.command)
	if answered.lost() {
		s.found(from.other(), answered.command, 1)
	}
	yes := f.Command == opencity.ACK
	if !yes && from != s.client && answered.command != opencity.CNT {
		s.rejected()
	}
	switch {
	case answered.command == opencity.MAP:
		s.answerTransfer(from.other(), f, at)
	case from == s.client:
	case answered.command == opencity.CNT && yes:
		if s.state == connecting {
			s.state = joined
			s.joinedAt = at.Clock
		}
	case answered.command == opencity.CNT && answered.repeat && s.state == joined && s.dropped == nil:
		// It turns down a stale CNT, and the client stays.
	case answered.command == opencity.CNT:
		s.refuse(string(field.BeforeNUL(f.Data)), at)
	case answered.command == opencity.DNT && yes:
		s.goodbye = nil
	}
	if answered.optional || s.way.lost {
		return track.ReplyTo(answered.at, s.way.arrival(at)), answered.command
	}
	return s.requests.trips.Answer(answered.at, s.way.arrival(at)), answered.command
}
