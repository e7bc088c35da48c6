package lockstep

import (
	"cmp"
	"fmt"
	"net/netip"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

func (p *Player) handle(message *postal.Control) {
	if !p.joined {
		p.handleGreeting(message)
		return
	}
	var subject *peer
	if message.ID < postal.MaxPlayers {
		subject = p.peers[message.ID]
	}
	switch message.Type {
	case postal.Joined:
		if message.ID < postal.MaxPlayers && !p.started {
			p.peers[message.ID] = newPeer(message)
		}
	case postal.Chat:
		p.log.Info("chat", "text", message.Text)
	case postal.StartGame:
		if !p.started {
			p.started, p.lag = true, int64(min(message.Lag, postal.MaxLag))
			p.announceReady()
		}
	case postal.StartRealm:
		p.startRealm()
	case postal.NextRealm, postal.HaltRealm:
		p.setHalt(message.Frame.Unwrap(p.frame))
	case postal.Dropped:
		p.dropped(subject, message)
	case postal.InputReq:
		p.supplyInputs(subject, message)
	case postal.InputData:
		if width := wordWidth(message); subject != nil && width != 0 {
			for i := range int64(message.Count) {
				p.store(subject, message.Frame.Unwrap(p.frame)+i, postal.Entry{Input: width.Read(message.Inputs[i*int64(width)/8:])})
			}
		}
	case postal.InputMark:
		if subject != nil {
			subject.mark = message.Frame.Unwrap(p.frame)
		}
	case postal.AbortGame:
		if message.Reason == postal.AbortByHost {
			p.end(nil)
		} else {
			p.end(ErrAborted)
		}
	}
}

func (p *Player) handleGreeting(message *postal.Control) {
	switch message.Type {
	case postal.LoginAccept:
		if p.id = int(message.ID); message.Version != postal.NetVersion || p.id >= postal.MaxPlayers {
			p.Send(&postal.Control{Type: postal.Logout})
			p.end(fmt.Errorf("%w: it has network version %#x and gave the id %d", ErrRefused, message.Version, p.id))
		} else if !p.config.Manual {
			p.Send(&postal.Control{Type: postal.JoinReq, Name: p.config.Name, Color: p.config.Color, Bandwidth: p.config.Bandwidth})
		}
	case postal.JoinAccept:
		if p.id < 0 {
			return
		}
		ip := p.control.Local.Addr()
		if p.bindAll {
			ip = netip.IPv4Unspecified()
		}
		if err := p.bind(p.net, offset(netip.AddrPortFrom(ip, p.config.Server.Port()), postal.PeerPortOffset+p.id)); err != nil {
			p.Send(&postal.Control{Type: postal.DropReq})
			p.end(err)
			return
		}
		p.joined, p.answerBy, p.peers[p.id] = true, machine.Never, newPeer(&postal.Control{Name: p.config.Name})
		p.log.Info("joined", "name", p.config.Name, "id", p.id, "host", p.config.Server)
	case postal.JoinDeny, postal.LoginDeny:
		p.Send(&postal.Control{Type: postal.Logout})
		p.end(fmt.Errorf("%w: %s", ErrRefused, cmp.Or(postal.DenyReason(message.Reason), "no reason given")))
	}
}

func (p *Player) announceReady() {
	if !p.config.Manual {
		p.Send(&postal.Control{Type: postal.ReadyRealm})
	}
}

func (p *Player) dropped(leaver *peer, message *postal.Control) {
	switch {
	case int(message.ID) == p.id:
		p.end(ErrDropped)
	case leaver == nil:
	case !p.started:
		p.peers[message.ID] = nil
	default:
		p.paused, leaver.present = true, false
		p.Send(&postal.Control{Type: postal.DropAck, LastInput: postal.Seq(leaver.next - 1), Frame: postal.Seq(p.frame - 1)})
	}
}

func (p *Player) supplyInputs(leaver *peer, request *postal.Control) {
	data := postal.Control{Type: postal.InputData, ID: request.ID, Frame: request.Frame}
	for frame := request.Frame.Unwrap(p.frame); leaver != nil && data.Count < request.Count && leaver.has(frame); frame++ {
		data.Inputs, data.Count = p.config.Width.Append(data.Inputs, leaver.at(frame).Input), data.Count+1
	}
	p.Send(&data)
}
