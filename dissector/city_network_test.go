package dissector_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// tourist keeps every rule: it joins, fetches the map, answers PINs and leaves.
type tourist struct {
	network machine.Network
	path    machine.Path
	plan    []opencity.Command
	next    time.Duration
	size    int64
	city    []byte
}

func (c *tourist) Start(network machine.Network) (err error) {
	c.network = network
	c.path, err = network.Dial(c.path)
	return err
}

func (c *tourist) send(command opencity.Command, data []byte) {
	frame := opencity.Frame{Command: command, Word: command.String(), Source: c.path.Local, Destination: c.path.Remote, Data: data}
	c.network.Send(c.path, frame.Append(nil))
}

func (c *tourist) Received(_ machine.Path, data []byte) {
	var frame opencity.Frame
	switch {
	case frame.Decode(data) != nil, len(c.plan) == 0:
	case frame.Command == opencity.PIN:
		c.send(opencity.PON, nil)
	case frame.Command == opencity.ACK && len(frame.Data) == 4:
		c.size = frame.Sizes()[0]
	case frame.Command == opencity.DAT:
		c.city = append(c.city, frame.Data...)
	}
	if c.size > 0 && int64(len(c.city)) == c.size {
		c.send(opencity.ACK, frame.Dialect.Uint32(uint32(c.size)))
		c.size = 0
	}
}

func (c *tourist) Tick() {
	var data []byte
	if c.plan[0] == opencity.CNT {
		data = opencity.Dialect{}.Uint32(4)
	}
	c.send(c.plan[0], data)
	c.plan = c.plan[1:]
	c.next += time.Second
	if len(c.plan) == 1 {
		c.next += 50 * time.Second
	}
}

func (c *tourist) Deadline() time.Duration {
	if len(c.plan) == 0 {
		return machine.Never
	}
	return c.next
}

func (*tourist) Opened(machine.Path) {}
func (*tourist) Closed(machine.Path) {}

// outing is three tourists' visit to the real server over bad lines. Each machine
// has its own capture and clock.
type outing struct {
	tourists []*tourist
	files    [4]bytes.Buffer // by the last byte of the address, from 1
	lost     map[netip.AddrPort]int64
}

func goOut(seed uint64) *outing {
	o := &outing{lost: map[netip.AddrPort]int64{}}
	random := rand.New(rand.NewPCG(seed, 14))
	var recorders []*machine.Recorder
	for i := range o.files {
		recorders = append(recorders, machine.NewRecorder(&o.files[i], time.Unix(0, epoch+random.Int64N(int64(9*time.Hour)))))
	}
	record := func(at netip.AddrPort, e machine.Event) { recorders[at.Addr().As4()[3]-1].Record(e) }
	// Other traffic shows for how long each capture ran.
	mark := func(now time.Duration) {
		for i := range recorders {
			record(host(i+1, 53), machine.Event{Time: now, Kind: machine.Data, From: host(i+1, 53), To: host(200+i, 53), Data: []byte{byte(i)}})
		}
	}
	link := machine.Link{Delay: time.Duration(5+random.IntN(80)) * ms, Jitter: time.Duration(random.IntN(3)) * 4 * ms, Loss: 0.08 * random.Float64()}
	network := machine.Virtual{Seed: seed, Link: func(_, _ netip.Addr) machine.Link { return link }}
	count := func(e machine.Event, n int64) { o.lost[e.From] += n; o.lost[e.To] += n }
	network.Sent = func(e machine.Event) { record(e.From, e); count(e, 1) }
	network.Tap = func(e machine.Event) { record(e.To, e); count(e, -1) }
	// Like a saved city, it has runs of equal pieces.
	var city []byte
	for range 12 {
		city = append(city, bytes.Repeat([]byte{byte(random.Uint32())}, 512*(1+random.IntN(4)))...)
	}
	mark(0)
	must(0, network.Add(zen.NewServer(zen.Config{Listen: cityServer, Map: city, Capacity: 8})))
	for i := range 3 {
		c := &tourist{path: machine.Path{Local: host(2+i, 40001), Remote: cityServer}, next: 2*second + time.Duration(i)*300*ms}
		c.plan = []opencity.Command{opencity.CNT, opencity.NFO, opencity.NFO, opencity.MAP, opencity.DNT}
		must(0, network.Add(c))
		o.tourists = append(o.tourists, c)
	}
	network.Run(90*second, nil)
	mark(network.Now())
	return o
}

func TestNoProgramIsBlamedForItsLine(t *testing.T) {
	// What a finding says of the line, by its code.
	excuses := map[report.Code]string{
		report.RequestUnanswered: "did not reach the server",
		report.SequenceLoss:      "The line lost", report.TransferShort: "lost on the way", report.TransferReordered: "The line changed",
		report.TransferUnconfirmed: "lost on the way", report.KeepaliveNoReply: "did not reach", report.DisconnectUnanswered: "had not reached|was lost",
	}
	for seed := range uint64(100) {
		o := goOut(seed)
		var captures [][]capture.Packet
		for i := range o.files {
			packets, _ := capturetest.ReadAll(t, must(capture.NewReader(&o.files[i])))
			captures = append(captures, packets)
		}
		maps := map[int][]byte{}
		r := analyzeTogether(t, dissector.Options{OnMap: func(id int, _ report.Transfer, data []byte) { maps[id] = slices.Clone(data) }}, captures...)
		if len(r.Sessions) != len(o.tourists) {
			t.Fatalf("seed %d: %s", seed, outline(r))
		}
		for _, s := range r.Sessions {
			for _, f := range s.Findings {
				if excuse, known := excuses[f.Code]; !known || !regexp.MustCompile(excuse).MatchString(f.Text) || strings.Contains(f.Text, "never sent") {
					t.Errorf("seed %d: %s", seed, f.Text)
				}
			}
			c := o.tourists[slices.IndexFunc(o.tourists, func(c *tourist) bool { return c.path.Local.String() == s.Client })]
			if !bytes.Equal(maps[s.ID], c.city) {
				t.Errorf("seed %d: %s got other bytes (%d) than the merge gives (%d)", seed, s.Client, len(c.city), len(maps[s.ID]))
			}
			if s.Line == nil || s.Line.ToServer == nil || s.Line.ToClient == nil {
				t.Errorf("seed %d: %s has the line %+v", seed, s.Client, s.Line)
			} else if lost := s.Line.ToServer.Lost + s.Line.ToClient.Lost; lost != o.lost[c.path.Local] {
				t.Errorf("seed %d: %s lost %d datagrams, want %d", seed, s.Client, lost, o.lost[c.path.Local])
			}
		}
	}
}
