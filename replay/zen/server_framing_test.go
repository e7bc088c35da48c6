package zen_test

import (
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/zen"
)

func TestPaddedFirstFrameSplitAnywhere(t *testing.T) {
	for _, capacity := range []int{1, 2} {
		for cut := 1; cut < opencity.PaddedSize; cut++ {
			s := newScene(t, zen.Config{Capacity: capacity})
			other, p := s.member(false, compact), s.stranger(true, dialects[1])
			hello := p.frame(opencity.CNT, p.version())
			copy(hello[68:], "LEFTOVERS")
			p.write(hello[:cut])
			other.say(everyone, "meanwhile")
			s.pass(200 * time.Millisecond)
			switch p.write(hello[cut:]); {
			case capacity == 1:
				p.expect("NCK")
				p.expectEnd()
			case cut < 68:
				p.expect("ACK")
			default:
				p.expect("ACK MSG")
				p.send(opencity.NFO, "").expect("ACK")
			}
		}
	}
}

func TestCompactClientIsAnsweredAtOnce(t *testing.T) {
	s := newScene(t, zen.Config{})
	other, p := s.member(false, compact), s.stranger(true, compact)
	p.hello().expect("ACK")
	other.say(p.path.Local, "held until the framing shows")
	p.expect("")
	p.send(opencity.NFO, "").expect("MSG ACK")
}

func TestSilentClientIsTakenForCompact(t *testing.T) {
	s := newScene(t, zen.Config{})
	other, p := s.member(false, compact), s.stranger(true, compact)
	p.hello().expect("ACK")
	other.say(p.path.Local, "held")
	s.pass(250 * time.Millisecond)
	p.expect("MSG")
	// Padding can no longer be put behind the ACK.
	p.write(make([]byte, 508)).expectEnd()
}

func TestVeryLatePaddingIsStillAnswered(t *testing.T) {
	s := newScene(t, zen.Config{})
	p := s.stranger(true, dialects[1])
	hello := p.frame(opencity.CNT, p.version())
	p.write(hello[:68])
	s.pass(5 * time.Second)
	p.write(hello[68:]).expect("ACK")
}

func TestFullDatagramKeepsTheFraming(t *testing.T) {
	p := newScene(t, zen.Config{}).member(false, dialects[1])
	p.send(opencity.NFO, string(make([]byte, 512))).expect("ACK")
}
