package dissector_test

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/merge"
)

// lineDelay is how long a packet takes each way, unless its step says otherwise.
const lineDelay = 20 * ms

const (
	atClient = iota
	atServer
)

// ends is a visit that is captured at the client and at the server.
type ends struct {
	*visit
	captures [2][]capture.Packet
	stopped  [2]bool
	owed     [2]uint32 // drops that each capture has yet to report
	arrivals [2][]arrival
	serial   uint16
}

// arrival is when a TCP segment reached the other end, and the number after it.
type arrival struct {
	at  int64
	end uint32
}

// playEnds is [visit.play] with these before a step, and these further steps:
//
//	x<DAT          lost on the way, for good
//	+2s>PON        delayed by so much more, which the next step does not wait for
//	^2s>PON        lost, and resent by TCP after so long
//	2<DAT          repeated by the line
//	c!<DAT s~<DAT  missed by the client's or the server's capture, with a count of drops or silently
//	c- s+          that capture stops, or starts
func playEnds(tcp bool, script string) *ends { return playEndsFrom(cityClient, tcp, script) }

func playEndsFrom(client netip.AddrPort, tcp bool, script string) *ends {
	e := &ends{visit: &visit{scene: new(scene)}}
	e.client, e.server = e.pair(client, cityServer, tcp)
	steps := strings.Fields(script)
	for len(steps) > 0 && e.switchCapture(steps[0]) {
		steps = steps[1:]
	}
	if tcp {
		e.send(atClient, "", func() { e.client.segment(capture.SYN, nil) })
		e.send(atServer, "", func() { e.server.segment(capture.SYN|capture.ACK, nil) })
		e.send(atClient, "", e.client.ack)
	}
	for _, step := range steps {
		switch at := strings.IndexAny(step, "<>"); {
		case e.switchCapture(step):
		case at >= 0:
			e.send(strings.IndexByte("><", step[at]), step[:at], func() { e.play(step[at:]) })
		default:
			e.play(step)
			e.record(atClient, e.packets[len(e.packets)-1], 0, "")
			e.record(atServer, e.packets[len(e.packets)-1], 0, "")
		}
	}
	for end, packets := range e.captures {
		slices.SortStableFunc(packets, func(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) })
		for i := range packets {
			packets[i].Number = int64(i + 1)
			packets[i].Time += int64(end) * int64(3*time.Hour)
		}
	}
	return e
}

func (e *ends) switchCapture(step string) bool {
	if !slices.Contains([]string{"c-", "c+", "s-", "s+"}, step) {
		return false
	}
	e.stopped[strings.IndexByte("cs", step[0])] = step[1] == '-'
	return true
}

// Where a scene's packets keep these fields.
const (
	idOffset   = 18
	ackOffset  = 42
	udpPayload = 42
	tcpPayload = 54
)

func (e *ends) send(from int, fate string, act func()) {
	act()
	packet := e.packets[len(e.packets)-1]
	e.serial++
	be.PutUint16(packet.Data[idOffset:], e.serial)
	payload := packet.Data[udpPayload:]
	if e.client.tcp {
		payload = packet.Data[tcpPayload:]
		e.acknowledge(from, packet)
	}
	if len(payload) > opencity.HeaderSize && string(payload[:3]) == "DAT" {
		payload[opencity.HeaderSize] = byte(e.serial)
	}
	e.record(from, packet, 0, fate)
	delay := lineDelay
	switch {
	case strings.HasPrefix(fate, "+"):
		delay += must(time.ParseDuration(fate[1:]))
	case strings.HasPrefix(fate, "^"):
		packet.Data = slices.Clone(packet.Data)
		be.PutUint16(packet.Data[idOffset:], ^e.serial)
		packet.Time += int64(must(time.ParseDuration(fate[1:])))
		e.record(from, packet, 0, fate)
	case fate == "2":
		e.record(1-from, packet, delay+lineDelay/2, fate)
	}
	arrives := packet.Time + int64(delay)
	if strings.Contains(fate, "x") {
		arrives = 1 << 62
	} else {
		e.record(1-from, packet, delay, fate)
	}
	e.arrivals[from] = append(e.arrivals[from], arrival{arrives, []*end{e.client, e.server}[from].seq})
	e.now += lineDelay + ms
}

// acknowledge makes a segment acknowledge no more than has reached its sender.
func (e *ends) acknowledge(from int, packet capture.Packet) {
	for _, a := range e.arrivals[1-from] {
		if a.at > packet.Time {
			return
		}
		be.PutUint32(packet.Data[ackOffset:], a.end)
	}
}

func (e *ends) record(end int, packet capture.Packet, after time.Duration, fate string) {
	switch who := "cs"[end : end+1]; {
	case e.stopped[end], strings.Contains(fate, who+"~"):
	case strings.Contains(fate, who+"!"):
		e.owed[end]++
	default:
		packet.Time += int64(after)
		packet.Dropped, e.owed[end] = e.owed[end], 0
		e.captures[end] = append(e.captures[end], packet)
	}
}

// replayed is a capture in memory.
type replayed []capture.Packet

func (r *replayed) ReadBatch(b *capture.Batch) error {
	*b = capture.Batch{Packets: slices.Clone(*r)}
	if len(*r) == 0 {
		return io.EOF
	}
	*r = nil
	return nil
}

func (e *ends) merged(t *testing.T, options dissector.Options) *report.Report {
	t.Helper()
	return analyzeTogether(t, options, e.captures[:]...)
}

func analyzeTogether(t *testing.T, options dissector.Options, captures ...[]capture.Packet) *report.Report {
	t.Helper()
	var files []merge.File
	for index, packets := range captures {
		open := func() (capture.Source, func(), error) { return new(replayed(packets)), func() {}, nil }
		files = append(files, merge.File{Name: fmt.Sprint("capture ", index), Open: open})
	}
	source := must(must(merge.Survey(t.Context(), files)).Open())
	defer source.Close()
	return must(dissector.Analyze(t.Context(), source, options))
}
