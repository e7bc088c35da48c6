package zen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/internal/prose"
	"playtap/replay/machine"
)

// maxInbox bounds what waits for Receive, and for ReceiveFrame.
const maxInbox = 1024

// inbox is a queue that loses its oldest item when it is full.
type inbox[T any] []T

func (q *inbox[T]) put(item T) {
	if len(*q) == maxInbox {
		*q = (*q)[1:]
	}
	*q = append(*q, item)
}

// session is the client's state machine.
type session struct {
	config  ClientConfig
	server  netip.AddrPort
	network machine.Network
	path    machine.Path
	reader  reader

	// pending are the requests that await an ACK or NCK. An answer does not name
	// its request, so they are paired in order.
	pending  []*request
	hello    *request
	download *request // a MAP whose DATs are arriving
	messages inbox[Message]
	frames   inbox[opencity.Frame]
	ping     time.Duration
	flaw     string // of the latest datagram that was no frame
	flawAt   time.Duration
	err      error // why the session is over
}

type request struct {
	command        opencity.Command
	sent, deadline time.Duration
	raw            bool // sent by SendFrame, so its answer is for ReceiveFrame
	size           int  // of a map
	data           []byte
	done           bool
	err            error
}

func (r *request) finish(err error) {
	if !r.done {
		r.done, r.err, r.deadline = true, err, machine.Never
	}
}

func (s *session) Start(network machine.Network) (err error) {
	s.network = network
	if s.path, err = network.Dial(machine.Path{TCP: s.config.TCP, Remote: s.server}); err != nil {
		return err
	}
	data := s.config.Dialect.Uint32(uint32(s.config.Version))
	if s.config.Cooperating {
		data = append(data, cooperatingByte)
	}
	s.hello = s.ask(opencity.CNT, data, s.config.Timeout)
	return nil
}

func (s *session) Opened(machine.Path) {}

func (s *session) Closed(machine.Path) {
	switch {
	case s.awaitsGreeting():
		s.end(fmt.Errorf("%w: the server at %v ended it without a greeting; %s", ErrClosed, s.server, tryDocumented))
	case s.config.TCP:
		s.end(fmt.Errorf("%w: the server at %v ended it", ErrClosed, s.server))
	case !s.hello.done:
		s.end(fmt.Errorf("%w: nothing listens on UDP %v (the released game's server has only TCP, and needs opencity-legacy)", ErrClosed, s.server))
	default:
		s.end(fmt.Errorf("%w: nothing listens on UDP %v", ErrClosed, s.server))
	}
}

const tryDocumented = "a server that waits for the client to speak needs the protocol opencity, not opencity-legacy"

func (s *session) awaitsGreeting() bool {
	return s.config.Legacy && !s.hello.done && len(s.reader.rest) == 0
}

func (s *session) Received(_ machine.Path, data []byte) {
	switch {
	case s.config.Legacy && !s.hello.done && startsDocumented(data):
		s.end(fmt.Errorf("%v does not speak the legacy OpenCity protocol: it needs opencity, not opencity-legacy", s.server))
	case s.config.Legacy:
		s.reader.legacy(data, s.greeted)
	case s.config.TCP:
		if err := s.reader.stream(data, s.handle); err != nil {
			s.end(s.unreadable(err))
		}
	default:
		if frame := new(opencity.Frame); frame.Decode(data) == nil {
			s.handle(frame)
		} else {
			s.flaw, s.flawAt = opencity.FlawOf(data).Text, s.network.Now()
			s.config.Log.Warn("sent a datagram that is no frame", "server", s.server, "reason", s.flaw)
		}
	}
}

// unreadable explains why the stream cannot be read on.
func (s *session) unreadable(err error) error {
	if command, legacy := opencity.SniffLegacy(s.reader.rest); legacy && !s.hello.done {
		return fmt.Errorf("%v does not speak the documented OpenCity protocol: it greeted with %v as the released game's server does, and needs opencity-legacy (%w)", s.server, command, err)
	}
	return fmt.Errorf("%v does not speak the documented OpenCity protocol: it sent %s (%w)", s.server, opencity.FlawOf(s.reader.rest).Text, err)
}

// overdue tells silence from an answer that could not be read.
func (s *session) overdue(r *request) error {
	timeout := fmt.Errorf("%w after %v", ErrTimeout, r.deadline-r.sent)
	switch unread := len(s.reader.rest); {
	case s.awaitsGreeting():
		return fmt.Errorf("%v sent no greeting: %w; %s", s.server, timeout, tryDocumented)
	case s.flaw != "" && s.flawAt >= r.sent:
		return fmt.Errorf("%v answered %v with a malformed frame (%s), and the wait for a sound one %w", s.server, r.command, s.flaw, timeout)
	case unread > 0:
		return fmt.Errorf("%v sent %s of a frame, and the wait for the rest %w", s.server, prose.Count(unread, "byte"), timeout)
	}
	return fmt.Errorf("%v did not answer %v: %w", s.server, r.command, timeout)
}

func (s *session) Deadline() time.Duration {
	next := machine.Never
	for _, r := range s.pending {
		next = min(next, r.deadline)
	}
	if s.download != nil {
		next = min(next, s.download.deadline)
	}
	return next
}

func (s *session) Tick() {
	now := s.network.Now()
	s.pending = slices.DeleteFunc(s.pending, func(r *request) bool {
		if now < r.deadline {
			return false
		}
		r.finish(s.overdue(r))
		// On TCP the answer is only late, and must not be taken for the next one's.
		return !s.config.TCP
	})
	if r := s.download; r != nil && now >= r.deadline {
		s.endDownload(fmt.Errorf("the map stopped at %d of %d bytes: %w", len(r.data), r.size, ErrTimeout))
	}
}

func (s *session) ask(command opencity.Command, data []byte, timeout time.Duration) *request {
	now := s.network.Now()
	r := &request{command: command, sent: now, deadline: now + timeout}
	switch {
	case s.err != nil:
		r.finish(s.err)
	case !s.config.Legacy:
		s.pending = append(s.pending, r)
		s.send(command, s.server, data)
	case command == opencity.CNT: // the server speaks first
		s.pending = append(s.pending, r)
	case command == opencity.DNT: // which it never answers
		s.network.Send(s.path, legacyFrame(command))
		r.finish(nil)
	default:
		r.finish(errLegacy)
	}
	return r
}

func (s *session) send(command opencity.Command, to netip.AddrPort, data []byte) {
	s.transmit(opencity.Frame{Command: command, Source: s.path.Local, Destination: to, Data: data})
}

func (s *session) transmit(frame opencity.Frame) {
	frame.Dialect = s.config.Dialect
	s.network.Send(s.path, frame.Append(nil))
}

// sendRaw keeps a request's place among the pending ones, so that its answer is not
// taken for another's.
func (s *session) sendRaw(frame opencity.Frame) {
	if s.config.Legacy {
		s.network.Send(s.path, legacyFrame(frame.Command))
		return
	}
	switch now := s.network.Now(); frame.Command {
	case opencity.CNT, opencity.DNT, opencity.NFO, opencity.MAP, opencity.Unknown:
		s.pending = append(s.pending, &request{command: frame.Command, raw: true, sent: now, deadline: now + s.config.Timeout})
	}
	frame.Source = cmp.Or(frame.Source, s.path.Local)
	if frame.Command != opencity.MSG {
		frame.Destination = cmp.Or(frame.Destination, s.server)
	}
	s.transmit(frame)
}

// keep holds a frame for ReceiveFrame.
func (s *session) keep(frame *opencity.Frame) {
	s.frames.put(opencity.Frame{
		Command: frame.Command, Word: frame.Word, Source: frame.Source, Destination: frame.Destination,
		Data: bytes.Clone(frame.Data), Dialect: frame.Dialect,
	})
}

func (s *session) greeted(command opencity.Command) bool {
	if command == opencity.ACK || command == opencity.NCK {
		s.answered(&opencity.Frame{Command: command})
	} else if !s.hello.done {
		s.end(fmt.Errorf("%v does not speak the legacy OpenCity protocol: it greeted with %v", s.server, command))
	} else {
		s.keep(&opencity.Frame{Command: command})
	}
	return s.err == nil
}

func (s *session) handle(frame *opencity.Frame) bool {
	switch frame.Command {
	case opencity.ACK, opencity.NCK:
		s.answered(frame)
		return s.err == nil
	case opencity.DAT:
		if s.download != nil {
			if len(frame.Data) > 0 {
				s.piece(frame.Data)
			}
			return s.err == nil
		}
	case opencity.PIN:
		s.config.Log.Debug("answering PIN", "server", s.server)
		s.send(opencity.PON, s.server, nil)
	case opencity.NFO:
		s.send(opencity.ACK, s.server, fit(s.config.Description))
	case opencity.MAP:
		s.send(opencity.NCK, s.server, []byte("map not available"))
	case opencity.MSG:
		s.messages.put(messageOf(frame))
	}
	s.keep(frame)
	return s.err == nil
}

func (s *session) answered(frame *opencity.Frame) {
	// A server need not answer an unknown command, and never does so with ACK.
	for frame.Command == opencity.ACK && len(s.pending) > 0 && s.pending[0].command == opencity.Unknown {
		s.pending = s.pending[1:]
	}
	if len(s.pending) == 0 {
		s.keep(frame)
		// MSG has no answer of its own, so this is how a dropped UDP client finds out.
		if frame.Command == opencity.NCK {
			s.config.Log.Warn("refused", "server", s.server, "reason", textOf(frame))
		}
		return
	}
	r := s.pending[0]
	s.pending = s.pending[1:]
	if r.raw {
		s.keep(frame)
	}
	if r.raw || r.done {
		return
	}
	if r.command == opencity.MAP {
		s.endDownload(errors.New("a later MAP took the transfer's place"))
	}
	switch s.ping = s.network.Now() - r.sent; {
	case frame.Command == opencity.NCK:
		r.finish(&RefusedError{r.command, textOf(frame)})
	case r.command == opencity.MAP:
		s.startDownload(r, frame.Sizes())
	default:
		r.data = []byte(textOf(frame))
		r.finish(nil)
	}
}

// startDownload takes the first reading of the size. Where there are two, the
// second is far above MaxMap.
func (s *session) startDownload(r *request, sizes []int64) {
	switch {
	case len(sizes) == 0:
		r.finish(fmt.Errorf("%v answered MAP without a size", s.server))
	case sizes[0] > MaxMap:
		r.finish(fmt.Errorf("%v offers a map of %d bytes, and the limit is %d", s.server, sizes[0], MaxMap))
	default:
		s.download, r.size, r.data = r, int(sizes[0]), []byte{}
		s.piece(nil)
	}
}

func (s *session) piece(data []byte) {
	r := s.download
	r.data, r.deadline = append(r.data, data...), s.network.Now()+s.config.Timeout
	if len(r.data) > r.size {
		s.endDownload(fmt.Errorf("%v declared a map of %d bytes, and sent more", s.server, r.size))
	} else if len(r.data) == r.size {
		s.send(opencity.ACK, s.server, s.config.Dialect.Uint32(uint32(r.size)))
		s.endDownload(nil)
	}
}

func (s *session) endDownload(err error) {
	if s.download != nil {
		s.download.finish(err)
		s.download = nil
	}
}

// end closes the path and fails whatever waits, now or later, with err.
func (s *session) end(err error) {
	s.err = cmp.Or(s.err, err)
	for _, r := range s.pending {
		r.finish(s.err)
	}
	s.pending = nil
	s.endDownload(s.err)
	s.network.Close(s.path)
}
