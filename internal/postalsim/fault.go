package postalsim

import (
	"math/rand/v2"
	"time"
)

// Kind is what goes wrong.
type Kind string

// The kinds. A distant player is no Fault, but one with a long Delay.
const (
	Healthy   Kind = "healthy"
	Uplink    Kind = "uplink"
	Downlink  Kind = "downlink"
	Line      Kind = "line"
	Path      Kind = "path" // from Peer to Player
	BothWays  Kind = "both-ways"
	Blocked   Kind = "blocked"
	Freeze    Kind = "freeze"
	Stutter   Kind = "stutter"  // a Freeze of Length, again after each Every
	Dropouts  Kind = "dropouts" // the same for Line
	Slow      Kind = "slow"     // each frame takes Length
	Distant   Kind = "distant"
	Gone      Kind = "gone"
	LossyPath Kind = "lossy-path" // a share of Loss is dropped, from Peer to Player
	LossyLine Kind = "lossy-line" // the same on all of Player's links
)

// Kinds lists them all.
var Kinds = []Kind{Healthy, Uplink, Downlink, Line, Path, BothWays, Blocked, Freeze, Stutter, Dropouts, Slow, Distant, Gone, LossyPath, LossyLine}

// Fault is one thing that goes wrong for one player.
type Fault struct {
	Kind          Kind
	Player, Peer  int
	Start, Length time.Duration // from the start of play
	Every         time.Duration
	Loss          float64
	// Indoors puts a failure of the line between the game and its capture point, as
	// with a firewall, or Wi-Fi behind a router that captures.
	Indoors bool
}

// remaining is how much longer the fault acts at a time, or 0.
func (f *Fault) remaining(played time.Duration) time.Duration {
	since := played - f.Start
	if since < 0 {
		return 0
	}
	if f.Every > 0 {
		since %= f.Length + f.Every
	}
	return max(f.Length-since, 0)
}

func (f *Fault) cuts(from, to int, played time.Duration) bool {
	if f.Kind == Blocked {
		return to == f.Player
	}
	if f.remaining(played) == 0 {
		return false
	}
	switch f.Kind {
	case Uplink:
		return from == f.Player
	case Downlink:
		return to == f.Player
	case Line, Dropouts:
		return from == f.Player || to == f.Player
	case Path:
		return from == f.Peer && to == f.Player
	case BothWays:
		return from == f.Peer && to == f.Player || from == f.Player && to == f.Peer
	}
	return false
}

func (f *Fault) loses(from, to int) bool {
	return f.Kind == LossyPath && from == f.Peer && to == f.Player || f.Kind == LossyLine && (from == f.Player || to == f.Player)
}

// cutsLineOf reports whether what a player sends is lost before it leaves its line.
func (f *Fault) cutsLineOf(id int, played time.Duration) bool {
	const anyone = -1
	return f.cuts(id, anyone, played)
}

// frozenFor is how much longer a player's program stands still.
func (f *Fault) frozenFor(id int, played time.Duration) time.Duration {
	if id == f.Player && (f.Kind == Freeze || f.Kind == Stutter || f.Kind == Gone) {
		return f.remaining(played)
	}
	return 0
}

// Random scripts a match of 2 to 16 players that would run well but for one fault.
func Random(seed uint64, kind Kind) Match {
	random := rand.New(rand.NewPCG(seed, 1))
	between := func(low, high int) time.Duration {
		return time.Duration(low)*time.Millisecond + time.Duration(random.Int64N(int64(high-low)*int64(time.Millisecond)))
	}
	m := Match{Seed: seed, Lag: []int{0, 1, 1, 2, 2, 2, 2, 3, 4, 8}[random.IntN(10)], Length: 8 * time.Second}
	if kind == Distant {
		m.Lag = min(m.Lag, 4) // to be too far for more would take a line worse than a satellite's
	}
	count := []int{2, 3, 3, 3, 3, 4, 4, 5, 6, 2 + random.IntN(15)}[random.IntN(10)]
	// A link may take as long as lag frames, and no line is worse than a poor one.
	longest := min(4+14*m.Lag, 45)
	loss := []float64{0, 0, 0.01, 0.03}[random.IntN(4)]
	if m.Lag == 0 {
		loss = 0 // without redundancy to speak of, loss would be a second fault
	}
	for range count {
		m.Players = append(m.Players, Player{Delay: between(0, longest), Jitter: between(0, 1+longest/8), Loss: loss * random.Float64()})
	}

	f := Fault{Kind: kind, Player: random.IntN(count), Start: between(2000, 4000), Length: between(900, 2500), Indoors: random.IntN(4) == 0}
	f.Peer = (f.Player + 1 + random.IntN(count-1)) % count
	// A fault is short-lived only beyond the frames that the others have in hand.
	inHand := time.Duration(m.Lag) * drawTime
	switch kind {
	case Path, BothWays:
		f.Indoors = false
	case Stutter, Dropouts:
		f.Start = between(300, 1000)
		f.Length = between(280, 400)
		f.Every = between(200, 450)
		if kind == Dropouts {
			f.Length += inHand - 100*time.Millisecond
		}
	case Slow:
		f.Length = between(55, 200)
	case Distant:
		m.Players[f.Player].Delay = (inHand + drawTime) * time.Duration(170+random.IntN(130)) / 100
	case LossyPath, LossyLine:
		f.Loss = 0.15 + 0.35*random.Float64()
	case Gone:
		f.Length = time.Hour
		m.Length += 2 * time.Second
	}
	m.Fault = f
	return m
}
