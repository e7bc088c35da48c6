package zen_test

import (
	"bytes"
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/zen"
)

func TestMapSizes(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		for _, size := range []int{0, 1, 512, 513, 50_000} {
			for _, dialect := range dialects {
				city := randomMap(size)
				s := newScene(t, zen.Config{Map: city})
				p := s.member(tcp, dialect).send(opencity.MAP, "")
				s.pass(30 * time.Millisecond)
				frames := p.take()
				if !bytes.Equal(frames[0].Data, dialect.Uint32(uint32(size))) || len(frames)-1 != (size+511)/512 || !bytes.Equal(mapIn(frames), city) {
					t.Errorf("%d bytes came as size %x and %d DATs", size, frames[0].Data, len(frames)-1)
				}
			}
		}
	})
}

func TestChangingTheMap(t *testing.T) {
	old := randomMap(100_000)
	s := newScene(t, zen.Config{Map: old})
	a, b := s.member(false, compact).send(opencity.MAP, ""), s.member(false, compact)
	s.server.SetMap(nil)
	b.send(opencity.MAP, "").expect("NCK")
	s.server.SetMap([]byte("new"))
	if got := mapIn(b.send(opencity.MAP, "").take()); string(got) != "new" {
		t.Errorf("got %q", got)
	}
	if s.pass(time.Second); !bytes.Equal(mapIn(a.take()), old) {
		t.Error("the running transfer did not finish with the old map")
	}
}

func TestRateHoldsHoweverOftenAClientAsks(t *testing.T) {
	s := newScene(t, zen.Config{Map: randomMap(1 << 20), Rate: 100_000})
	p := s.member(false, compact)
	for range 100 {
		p.send(opencity.MAP, "")
		s.pass(10 * time.Millisecond)
	}
	if got := len(mapIn(p.take())); got < 95_000 || got > 110_000 {
		t.Errorf("%d bytes came in a second", got)
	}
	p.send(opencity.DNT, "").take()
	s.pass(time.Second)
	p.expectEnd()
}

func TestClosingAckIsNoDescription(t *testing.T) {
	for _, answers := range [][]string{{"\x00\x00\x00\x03", "me"}, {"me", "3"}, {"me"}} {
		s := newScene(t, zen.Config{Map: []byte("map")})
		p := s.member(false, compact).send(opencity.MAP, "")
		must(t, s.server.Query(p.path.Local))
		for _, answer := range answers {
			p.send(opencity.ACK, answer)
		}
		if got := s.server.Clients()[0].Description; got != "me" {
			t.Errorf("after %q, the description is %q", answers, got)
		}
	}
}
