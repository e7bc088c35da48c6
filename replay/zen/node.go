package zen

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
)

// Role is what a node is to the others.
type Role uint8

// The document names a distributed server but gives it no behaviour, so no Node
// ever has that role.
const (
	StandardClient Role = iota
	StandardServer
	HostingClient
	DistributedServer
)

func (r Role) String() string {
	return [...]string{"standard client", "standard server", "client hosting a server", "distributed server", "unknown role"}[min(r, DistributedServer+1)]
}

// Node is the document's network node: a client of any number of servers, which
// may also run one. The zero value is ready, and safe for concurrent use.
type Node struct {
	mu      sync.Mutex
	clients []*Client
	host    *Host
}

// Open is [Dial], and the node knows the server until that session is over.
func (n *Node) Open(ctx context.Context, server netip.AddrPort, config ClientConfig) (*Client, error) {
	client, err := Dial(ctx, server, config)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.clients = append(n.live(), client)
	return client, nil
}

// Servers returns the node's session with each server, in order of opening.
func (n *Node) Servers() []*Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.live())
}

// StartServer is [Listen], or returns [ErrServing].
func (n *Node) StartServer(config Config) (_ *Host, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.host != nil {
		return nil, ErrServing
	}
	n.host, err = Listen(config)
	return n.host, err
}

// StopServer closes the node's server, if it has one.
func (n *Node) StopServer() {
	n.mu.Lock()
	host := n.host
	n.host = nil
	n.mu.Unlock()
	if host != nil {
		host.Close()
	}
}

// Role follows from whether the node runs a server, and whether it has joined one.
func (n *Node) Role() Role {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.host == nil:
		return StandardClient
	case len(n.live()) == 0:
		return StandardServer
	}
	return HostingClient
}

// Close leaves every server and stops the node's own.
func (n *Node) Close() error {
	var errs []error
	for _, client := range n.Servers() {
		errs = append(errs, client.Close())
	}
	n.StopServer()
	return errors.Join(errs...)
}

// live forgets the sessions that are over, which hold no socket any more.
func (n *Node) live() []*Client {
	n.clients = slices.DeleteFunc(n.clients, func(c *Client) (over bool) {
		c.sockets.Do(func() { over = c.session.err != nil })
		return over
	})
	return n.clients
}
