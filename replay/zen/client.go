package zen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

// DefaultTimeout is how long a client waits where the protocol sets no limit.
const DefaultTimeout = 5 * time.Second

// broadcastGap has a margin, since the network can bring two broadcasts closer
// together and the server would drop us.
const broadcastGap = opencity.BroadcastInterval + 200*time.Millisecond

// ClientConfig describes a client. The zero value is a visitor on UDP, with
// big-endian, compact frames.
type ClientConfig struct {
	TCP bool
	// Legacy behaves as the shipped game does, which implies TCP. Such a client can
	// only connect and close.
	Legacy      bool
	Dialect     opencity.Dialect
	Version     opencity.Version // 0 means opencity.ProtocolVersion
	Cooperating bool
	// Description answers the server's NFO. "" means a generated one.
	Description string
	// Timeout limits the wait for a connection, an answer or the next piece of a
	// map. 0 means DefaultTimeout.
	Timeout time.Duration
	// Impairment, if set, puts the client on a bad line. During a freeze its calls wait,
	// unless the context given to Dial has ended.
	Impairment *machine.Impairment
	// Log gets the events that no call returns. nil discards them.
	Log *slog.Logger
}

func (c ClientConfig) withDefaults() ClientConfig {
	mode := "visitor"
	if c.Cooperating {
		mode = "cooperation"
	}
	c.TCP, c.Version = c.TCP || c.Legacy, cmp.Or(c.Version, opencity.ProtocolVersion)
	c.Description = cmp.Or(c.Description, "playtap client, "+mode+" mode")
	c.Timeout, c.Log = cmp.Or(c.Timeout, DefaultTimeout), cmp.Or(c.Log, discard)
	return c
}

// Client is a joined client. It answers PIN and NFO by itself, and is safe for
// concurrent use.
type Client struct {
	session *session
	sockets *machine.Sockets
	// impaired is the session behind its faults. Its freezes hold up callers until
	// dialed, the context of Dial, ends.
	impaired machine.Machine
	dialed   context.Context
	// fetching and broadcasting admit one caller each.
	fetching, broadcasting chan struct{}
	nextBroadcast          time.Time
}

// Programs may compare Clients, so no field may be a func, map or slice.
var _ map[Client]struct{}

// Dial joins a server. The error is a [*RefusedError] if the server says no, and
// wraps [ErrTimeout] if it says nothing. ctx covers the joining. After that,
// its end only stops calls from waiting out a freeze of the Impairment.
func Dial(ctx context.Context, server netip.AddrPort, config ClientConfig) (*Client, error) {
	config = config.withDefaults()
	dialing, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	c := &Client{
		session: &session{config: config, server: server}, sockets: machine.NewSockets(dialing),
		fetching: make(chan struct{}, 1), broadcasting: make(chan struct{}, 1),
	}
	c.impaired = config.Impairment.Wrap(c.session)
	c.dialed = ctx
	err := c.sockets.Add(c.impaired)
	if err == nil {
		_, err = c.await(ctx, c.session.hello)
	} else if timeout, ok := errors.AsType[timeoutError](err); ok && timeout.Timeout() {
		err = cmp.Or(ctx.Err(), fmt.Errorf("cannot connect to %v: %w", server, ErrTimeout))
	}
	if err != nil {
		c.sockets.Stop()
		return nil, err
	}
	return c, nil
}

type timeoutError interface {
	error
	Timeout() bool
}

// Server is the server's address.
func (c *Client) Server() netip.AddrPort { return c.session.server }

// Address is the client's own, to which others can send.
func (c *Client) Address() netip.AddrPort { return c.session.path.Local }

// Ping is the round trip of the latest answered request.
func (c *Client) Ping() (ping time.Duration) {
	c.sockets.Do(func() { ping = c.session.ping })
	return ping
}

// Describe asks the server to describe itself, with NFO.
func (c *Client) Describe(ctx context.Context) (string, error) {
	text, err := c.await(ctx, c.ask(opencity.NFO))
	return string(text), err
}

// Version asks for the server's description, and returns the a.b.c version in it, or
// [ErrNoVersion]. The protocol has no other place for a server's version.
func (c *Client) Version(ctx context.Context) (opencity.Version, error) {
	description, err := c.Describe(ctx)
	if err != nil {
		return 0, err
	}
	return versionIn(description)
}

// FetchMap downloads the map, and confirms it. Lost pieces show as [ErrTimeout].
func (c *Client) FetchMap(ctx context.Context) ([]byte, error) {
	if err := acquire(ctx, c.fetching); err != nil {
		return nil, err
	}
	defer func() { <-c.fetching }()
	return c.await(ctx, c.ask(opencity.MAP))
}

// Send sends a message to one client. Nothing confirms that it arrives.
func (c *Client) Send(to netip.AddrPort, text string) error {
	if opencity.WireAddress(to).Addr().IsUnspecified() {
		return fmt.Errorf("%v is no client's address", to)
	}
	return c.say(to, text)
}

// Broadcast sends a message to every client, this one included. It waits, if need
// be, to keep the rule of one a second.
func (c *Client) Broadcast(ctx context.Context, text string) error {
	if err := cmp.Or(checkChat(c.session.config.Legacy, text), ctx.Err()); err != nil {
		return err
	}
	if err := acquire(ctx, c.broadcasting); err != nil {
		return err
	}
	defer func() { <-c.broadcasting }()
	select {
	case <-time.After(time.Until(c.nextBroadcast)):
	case <-ctx.Done():
		return ctx.Err()
	}
	err := c.say(netip.AddrPort{}, text)
	c.nextBroadcast = time.Now().Add(broadcastGap)
	return err
}

// Receive waits for the next line of chat. Up to 1,024 are kept for it. Once the session
// is over and those are read, it returns why.
func (c *Client) Receive(ctx context.Context) (Message, error) {
	return receive(ctx, c, &c.session.messages)
}

// SendFrame sends a frame of any command, in the client's dialect, and keeps no rule on
// the caller's behalf. An address left zero is filled in: the client's as the source, and
// as the destination the server's or, in a MSG, everyone. Any answer is for ReceiveFrame.
func (c *Client) SendFrame(frame opencity.Frame) (err error) {
	c.act(func() {
		s := c.session
		if err = cmp.Or(checkFrame(s.config.Legacy, &frame), s.err); err == nil {
			s.sendRaw(frame)
		}
	})
	return err
}

// ReceiveFrame is Receive for frames of any command. It returns all that the server sends,
// chat included, except what answers the Client's other calls.
func (c *Client) ReceiveFrame(ctx context.Context) (opencity.Frame, error) {
	return receive(ctx, c, &c.session.frames)
}

func receive[T any](ctx context.Context, c *Client, queue *inbox[T]) (item T, err error) {
	waitErr := c.sockets.Wait(ctx, func() bool {
		if len(*queue) > 0 {
			item, *queue = (*queue)[0], (*queue)[1:]
			return true
		}
		err = c.session.err
		return err != nil
	})
	return item, cmp.Or(waitErr, err)
}

// Close leaves the server, and waits up to 2 s for it to agree. If it does not, the
// error wraps [ErrTimeout] and the client is closed all the same. Closing a session
// that is over already returns nil.
func (c *Client) Close() (err error) {
	var goodbye *request
	c.act(func() {
		if s := c.session; s.err == nil {
			goodbye = s.ask(opencity.DNT, nil, opencity.ReplyDeadline)
		}
	})
	if goodbye != nil {
		// A frozen session would not notice its own deadline.
		patience, cancel := context.WithTimeout(context.Background(), opencity.ReplyDeadline+time.Second)
		defer cancel()
		if _, err = c.await(patience, goodbye); errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("the client is frozen: %w", ErrTimeout)
		}
	}
	c.sockets.Do(func() { c.session.end(ErrClosed) })
	c.sockets.Stop()
	return err
}

func (c *Client) say(to netip.AddrPort, text string) (err error) {
	c.act(func() {
		s := c.session
		if err = cmp.Or(checkChat(s.config.Legacy, text), s.err); err == nil {
			s.send(opencity.MSG, to, []byte(text))
		}
	})
	return err
}

func (c *Client) ask(command opencity.Command) (r *request) {
	c.act(func() { r = c.session.ask(command, nil, c.session.config.Timeout) })
	return r
}

// act is for whatever sends.
func (c *Client) act(f func()) {
	_ = c.sockets.Wait(c.dialed, func() bool { return !machine.Frozen(c.impaired) })
	c.sockets.Do(f)
}

func (c *Client) await(ctx context.Context, r *request) ([]byte, error) {
	if err := c.sockets.Wait(ctx, func() bool { return r.done }); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.data, nil
}

func acquire(ctx context.Context, turn chan<- struct{}) error {
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
