package merge

import (
	"fmt"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"playtap/capture"
)

func randomWorld(seed uint64) *world {
	w := newWorld(seed, 2+int(seed%4), 0)
	r := w.random
	w.length = w.between(6*time.Second, 16*time.Second)
	w.loss, w.repeats = []float64{0, 0.02, 0.3}[r.IntN(3)], []float64{0, 0.02}[r.IntN(2)]
	w.ids, w.ipv6 = r.IntN(3) > 0, r.IntN(6) == 0
	farthest := []time.Duration{100 * time.Microsecond, 20 * time.Millisecond, 85 * time.Millisecond}[r.IntN(3)]
	w.jitter = w.between(farthest/10, min(farthest, 15*time.Millisecond))
	for i, m := range w.machines {
		m.delay, m.drift = w.between(farthest/4, farthest), (r.Float64()-0.5)*200e-6
		if r.IntN(3) == 0 {
			// Homes may have the same addresses inside.
			m.own, m.randomPorts = netip.AddrFrom4([4]byte{192, 168, 1, byte(2 + i%2)}), r.IntN(2) == 0
		}
		if r.IntN(3) == 0 {
			m.from = w.between(0, w.length/3)
		}
		if r.IntN(3) == 0 {
			m.until = w.between(w.length*2/3, w.length)
		}
	}
	return w.play()
}

func TestRandomWorlds(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkWorld(t, randomWorld(seed)) })
	}
}

type direction struct{ from, to int }

func directionOf(f capture.Flow) direction {
	return direction{int(f.Src.Port) - basePort, int(f.Dst.Port) - basePort}
}

func checkWorld(t *testing.T, w *world) {
	t.Helper()
	vantages, packets, _ := readAll(t, w.files()...)
	total := 0
	for i, m := range w.machines {
		total += len(m.packets)
		began := m.packets[0].at
		want := time.Duration(m.clock(began) - w.machines[0].clock(began))
		if v := vantages[i]; v.LeftOut != "" || (v.ClockAhead-want).Abs() > 4*time.Millisecond {
			t.Fatalf("want a clock %v ahead, got %+v", want, v)
		}
	}
	if len(packets) != total {
		t.Errorf("%d packets of %d", len(packets), total)
	}

	// What was due at the very start or end of a capture may go either way.
	type counts struct{ surelyLost, lost, both int }
	want, got := map[direction]counts{}, map[direction]counts{}
	for _, d := range w.sent {
		from, to := w.machines[d.from], w.machines[d.to]
		left := from.from <= d.left && d.left <= from.until
		due := to.from <= d.due && d.due <= to.until
		c := want[direction{d.from, d.to}]
		if left && d.lost && d.due > to.packets[0].at+2*tick && d.due < to.packets[len(to.packets)-1].at-2*tick {
			c.surelyLost++
		}
		if left && d.lost {
			c.lost++
		}
		if left && due && !d.lost {
			c.both++
		}
		want[direction{d.from, d.to}] = c
	}
	connections := map[capture.Flow]bool{}
	for _, p := range packets {
		if p.kind == capture.TCP {
			connections[p.flow] = true
			if p.Lost {
				t.Error("a TCP segment is lost")
			}
			continue
		}
		if p.flow.Src.Port == foreignPort {
			if p.Lost || len(p.Sightings) != 1 {
				t.Fatalf("%+v", p)
			}
			continue
		}
		if p.Repeat && len(p.Sightings) == 0 {
			continue // a duplicate of a host's first datagram passes for the capture's copy
		}
		d := directionOf(p.flow)
		if _, known := want[d]; !known || p.flow.Src.AddrPort().Addr() != w.machines[d.from].own || p.flow.Dst.AddrPort().Addr() != w.machines[d.to].own {
			t.Fatalf("file %d has the flow %v", p.file, p.flow)
		}
		ends := map[int]capture.End{d.from: capture.Sender, d.to: capture.Receiver}
		for _, s := range p.Sightings {
			if s.End != ends[s.Vantage] || s.After < 0 {
				t.Fatalf("%v has the sightings %v", d, p.Sightings)
			}
		}
		c := got[d]
		if len(p.Sightings) == 2 {
			if c.both++; p.file != d.from {
				t.Fatalf("%v arrives before it leaves", d)
			}
		}
		if p.Lost {
			if c.lost++; p.LostAt != d.to {
				t.Fatalf("%v is lost at %d", d, p.LostAt)
			}
		}
		got[d] = c
	}
	for d, c := range want {
		// Among equal datagrams without ids, a duplicate or one at a capture's edge may
		// pass for one that was lost.
		slack := 0
		if !w.ids || w.ipv6 {
			slack = askedAgain
		}
		if g := got[d]; g.lost < c.surelyLost-slack || g.lost > c.lost || g.both < c.both || g.both > c.both+2*slack {
			t.Errorf("%v, slack %d: want %+v, got %+v", d, slack, c, g)
		}
	}
	if want := 2 * (len(w.machines) - 1); len(connections) != want {
		t.Errorf("want %d TCP flows, got %v", want, connections)
	}
}

func TestMergeRepeatsExactly(t *testing.T) {
	files := randomWorld(7).files()
	vantages, packets, _ := readAll(t, files...)
	if v, p, _ := readAll(t, files...); !reflect.DeepEqual(vantages, v) || !reflect.DeepEqual(packets, p) {
		t.Error("two merges of the same files differ")
	}
}
