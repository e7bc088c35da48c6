package zen

import (
	"context"
	"net/netip"

	"playtap/replay/machine"
)

// Host runs a [Server] on real sockets. It is safe for concurrent use.
type Host struct {
	server  *Server
	sockets *machine.Sockets
}

// Listen starts a server, which runs until Close.
func Listen(config Config) (*Host, error) {
	h := &Host{NewServer(config), machine.NewSockets(context.Background())}
	if err := h.sockets.Add(config.Impairment.Wrap(h.server)); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Address is where the server listens.
func (h *Host) Address() netip.AddrPort { return h.server.Address() }

// Do lends f the server, which stands still meanwhile. f must not use the Host.
func (h *Host) Do(f func(*Server)) { h.sockets.Do(func() { f(h.server) }) }

// Wait returns nil once ready reports true, or an error if ctx or the Host ends
// first. ready is asked after each event, on the same terms as in Do.
func (h *Host) Wait(ctx context.Context, ready func(*Server) bool) error {
	return h.sockets.Wait(ctx, func() bool { return ready(h.server) })
}

// Close closes every connection and frees the port. The protocol has no notice of
// shutdown, so UDP clients are not told.
func (h *Host) Close() { h.sockets.Stop() }
