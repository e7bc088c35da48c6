package replay

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/machine"
)

// broken passes what a server sends through a filter.
type broken struct {
	machine.Machine
	machine.Network
	filter  func(b *broken, path machine.Path, data []byte)
	delayed script.Delayed
}

func breaking(filter func(b *broken, path machine.Path, data []byte)) Options {
	return Options{wrap: func(server machine.Machine) machine.Machine { return &broken{Machine: server, filter: filter} }}
}

type filtered struct {
	machine.Network
	server *broken
}

func (f filtered) Send(path machine.Path, data []byte) {
	f.server.filter(f.server, path, slices.Clone(data))
}

func (b *broken) Start(net machine.Network) error {
	b.Network = net
	return b.Machine.Start(filtered{net, b})
}

func (b *broken) Deadline() time.Duration { return min(b.Machine.Deadline(), b.delayed.Next()) }

func (b *broken) Tick() {
	b.delayed.SendDue(b.Now())
	b.Machine.Tick()
}

func (b *broken) sendAfter(delay time.Duration, path machine.Path, data []byte) {
	b.delayed.Add(b.Now()+delay, func() { b.Send(path, data) })
}

func isCommand(data []byte, command string) bool { return bytes.HasPrefix(data, []byte(command)) }

func isControl(path machine.Path, data []byte, kind postal.Type) bool {
	return path.TCP && postal.Type(data[0]) == kind
}

// unless withholds some messages.
func unless(withheld func(machine.Path, []byte) bool) Options {
	return breaking(func(b *broken, path machine.Path, data []byte) {
		if !withheld(path, data) {
			b.Send(path, data)
		}
	})
}

func lateAck(delay time.Duration) Options {
	return breaking(func(b *broken, path machine.Path, data []byte) {
		if bytes.Contains(data, []byte("ZeN")) {
			b.sendAfter(delay, path, data)
		} else {
			b.Send(path, data)
		}
	})
}

func swappedJoined() Options {
	var held []byte
	return breaking(func(b *broken, path machine.Path, data []byte) {
		joined := isControl(path, data, postal.Joined) && path.Remote.Addr().As4()[3] == 12
		switch {
		case joined && data[1] == 0:
			held = data
		case joined && data[1] == 1:
			b.Send(path, append(data, held...))
		default:
			b.Send(path, data)
		}
	})
}

// chatToAll ignores the mask.
func chatToAll() Options {
	var joined []machine.Path
	var last []byte
	return breaking(func(b *broken, path machine.Path, data []byte) {
		if isControl(path, data, postal.JoinAccept) {
			joined = append(joined, path)
		}
		if !isControl(path, data, postal.Chat) {
			b.Send(path, data)
		} else if !bytes.Equal(data, last) {
			last = data
			for _, to := range joined {
				b.Send(to, data)
			}
		}
	})
}

func TestBrokenServers(t *testing.T) {
	var pieces, inputs int
	for name, test := range map[string]struct {
		recording string
		options   Options
		want      string // in the first difference
	}{
		"no PIN": {"opencity/clean-udp", unless(func(_ machine.Path, data []byte) bool { return isCommand(data, "PIN") }),
			"packet 84: PIN to 127.0.0.2:40001 is missing"},
		"early PIN": {"opencity/clean-udp", breaking(func(b *broken, path machine.Path, data []byte) {
			if b.Send(path, data); bytes.Contains(data, []byte("taxes")) {
				b.sendAfter(10*time.Second, path, (&opencity.Frame{Command: opencity.PIN, Source: path.Local, Destination: path.Remote}).Append(nil))
			}
		}), "want it after 15.0 s of silence, got it after 10.0 s of silence"},
		"short map": {"opencity/clean-udp", unless(func(_ machine.Path, data []byte) bool {
			if isCommand(data, "DAT") {
				pieces++
			}
			return isCommand(data, "DAT") && pieces == 3
		}), "packet 35: DAT to 127.0.0.2:40001 is missing: got 13,033 bytes"},
		"doubled pieces": {"opencity/clean-tcp6", breaking(func(b *broken, path machine.Path, data []byte) {
			if b.Send(path, data); isCommand(data, "DAT") && len(data) < opencity.PaddedSize {
				b.Send(path, data)
			}
		}), "extra DAT"},
		"unpadded": {"opencity/clean-tcp", breaking(func(b *broken, path machine.Path, data []byte) {
			if frame := new(opencity.Frame); frame.Decode(data) == nil {
				b.Send(path, data[:opencity.HeaderSize+len(frame.Data)])
			}
		}), "opencity.framing: want padded, got compact"},
		"garbage": {"opencity/port-reuse", breaking(func(b *broken, path machine.Path, data []byte) { b.Send(path, data[1:]) }),
			"want ACK reason=\"welcome\", got garbage"},
		"a second goodbye": {"opencity/port-reuse", breaking(func(b *broken, path machine.Path, data []byte) {
			if b.Send(path, data); b.Now() > time.Second && isCommand(data, "ACK") && len(decodeFrame(data).Data) == 0 {
				b.Send(path, data)
			}
		}), "extra ACK"},
		"late answer":      {"opencity/clean-udp", lateAck(3 * time.Second), "packet 6: ACK to 127.0.0.2:40001: time: want it within 2.0 s of its time, got it 3.0 s late"},
		"much too late":    {"opencity/clean-udp", lateAck(6 * time.Second), "packet 6: ACK to 127.0.0.2:40001 is missing: got nothing within 5.0 s"},
		"hangs up":         {"opencity/real-refused", breaking(func(b *broken, path machine.Path, data []byte) { b.Send(path, data); b.Close(path) }), "extra close"},
		"order of JOINED":  {"postal/lobby", swappedJoined(), "packet 47: JOINED to Tuck: postal.id: want 0, got 1"},
		"chat to everyone": {"postal/lobby", chatToAll(), "CHAT to Renée"},
		"chat to too few": {"postal/drop3", unless(func(path machine.Path, data []byte) bool {
			return isControl(path, data, postal.Chat) && path.Remote.Addr().As4()[3] == 11
		}), "packet 613: CHAT to Mirren is missing"},
		"early START_REALM": {"postal/stall3", breaking(func(b *broken, path machine.Path, data []byte) {
			if isControl(path, data, postal.StartGame) {
				b.Send(path, append(data, byte(postal.StartRealm)))
			} else if !isControl(path, data, postal.StartRealm) {
				b.Send(path, data)
			}
		}), "START_REALM to Fenwick: time: want it after packet 60, got it before"},
		"no DROPPED for the leaver": {"postal/drop3", unless(func(path machine.Path, data []byte) bool {
			return isControl(path, data, postal.Dropped) && path.Remote.Addr().As4()[3] == 12
		}), "packet 717: DROPPED to Nyx"},
		"wrong input": {"postal/cheat2", Options{wrap: func(server machine.Machine) machine.Machine {
			return mishearing{server, func(data []byte) []byte {
				if inputs++; inputs > 50 && len(data) > 40 {
					data[len(data)-3] ^= 0x10
				}
				return data
			}}
		}}, "postal.input"},
		"deaf player": {"postal/cheat2", Options{wrap: func(server machine.Machine) machine.Machine {
			return mishearing{server, func(data []byte) []byte { return data[:4] }}
		}}, "got it stopped at 0"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := firstDifference(t, recorded(t, test.recording).replay(t, test.options)).String(); !strings.Contains(got, test.want) {
				t.Errorf("got %s\nwant %s", got, test.want)
			}
		})
	}
}

// mishearing changes the datagrams that a server gets.
type mishearing struct {
	machine.Machine
	change func([]byte) []byte
}

func (m mishearing) Received(path machine.Path, data []byte) {
	if !path.TCP {
		data = m.change(data)
	}
	m.Machine.Received(path, data)
}

func TestSlowServerWithinTolerance(t *testing.T) {
	wantVerdicts(t, recorded(t, "opencity/clean-udp").replay(t, lateAck(time.Second)), nil)
	options := lateAck(3 * time.Second)
	options.Tolerance = 4 * time.Second
	wantVerdicts(t, recorded(t, "opencity/clean-udp").replay(t, options), nil)
}
