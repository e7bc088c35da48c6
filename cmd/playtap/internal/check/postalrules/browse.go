package postalrules

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
)

const (
	replySize   = 40
	nameOffset  = 8
	browseTries = 3 // a datagram may be lost
)

var browseRequest = check.Exhibit{Text: "BROWSE", Bytes: new(postal.Discovery).Append(nil)}

// browser asks the host under test, never the broadcast address.
type browser struct {
	local     netip.Addr
	otherPort bool // the game's own was taken
}

// reply is a datagram that answered a BROWSE.
type reply struct {
	port uint16
	data []byte
}

func (r *reply) exhibit() check.Exhibit {
	return check.Exhibit{Text: fmt.Sprintf("%d bytes from port %d", len(r.data), r.port), Bytes: r.data}
}

// ask returns the answer to a BROWSE, or nil.
func (s *session) ask(patience time.Duration) (answer *reply) {
	receive := func(from netip.AddrPort, data []byte) {
		// Other browsers' broadcasts go to another port, so this is for us.
		if answer == nil && (from.Addr() == s.Server.Addr() || from.Addr() == s.browser.local) {
			answer = &reply{from.Port(), bytes.Clone(data)}
		}
	}
	socket, err := s.ListenUDP(netip.AddrPortFrom(s.browser.local, s.Server.Port()+postal.BrowserPortOffset), receive)
	if s.browser.otherPort = err != nil; err != nil {
		if socket, err = s.ListenUDP(netip.AddrPortFrom(s.browser.local, 0), receive); err != nil {
			return nil
		}
	}
	defer socket.Close()
	for try := 0; try < browseTries && answer == nil; try++ {
		socket.SendTo(s.Server.Port()+postal.HostPortOffset, browseRequest.Bytes)
		s.Await(patience/browseTries, func() bool { return answer != nil })
	}
	return answer
}

// checkBrowse returns whether the host was silent, which is a fault only in a lobby.
func (s *session) checkBrowse() (silent bool) {
	first := s.ask(s.patience())
	if first == nil {
		return true
	} else if first.port != s.Server.Port()+postal.HostPortOffset {
		s.Fail(browse, browseRequest, first.exhibit())
		return false
	}
	s.Pass(browse, "answered from port %d", first.port)
	if len(first.data) != replySize || !bytes.HasPrefix(first.data, browseRequest.Bytes) || bytes.Contains(bytes.TrimRight(first.data[nameOffset:], "\x00"), []byte{0}) {
		s.Fail(browseReply, browseRequest, first.exhibit())
		return false
	}
	s.Sleep(brief / 10) // so that a token read from the clock each time differs
	if second := s.ask(s.patience()); second != nil && !bytes.HasPrefix(second.data, first.data[:nameOffset]) {
		s.Fail(browseReply, browseRequest, check.Exhibit{Text: fmt.Sprintf("a second reply, after one that began %x", first.data[:nameOffset]), Bytes: second.data})
	}
	s.Pass(browseReply, "40 bytes, with the same token twice")
	return false
}

func (s *session) blameSilentLobby() {
	if s.browser.otherPort {
		s.Skip(browse, "no answer, but the game's browsing port %d is taken here; free it", s.Server.Port()+postal.BrowserPortOffset)
	} else {
		s.Fail(browse, browseRequest, check.Sayf("nothing in %d tries", browseTries))
	}
}

func (s *session) checkBrowseStops() {
	if !s.begin(browseStops) || !s.Passed(browse) {
		return
	}
	s.sent = check.Exhibit{Text: "BROWSE after START_GAME", Bytes: browseRequest.Bytes}
	if answer := s.ask(brief); answer != nil {
		s.fail(browseStops, answer.exhibit())
	} else {
		s.pass(browseStops, "no answer in %d tries", browseTries)
	}
}
