package dissector_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector/postal"
	"playtap/internal/truth"
)

// answers is the game's own record in the form of a truth file.
func (g *game) answers(stalls []any) truth.Object {
	var senders, links []any
	for _, p := range g.players {
		total := 0
		for to, count := range p.lost[:len(g.players)] {
			if total += count; to != p.id {
				links = append(links, truth.Object{"from": float64(p.id), "to": float64(to), "lost": float64(count)})
			}
		}
		senders = append(senders, truth.Object{"id": float64(p.id), "lost": float64(total), "duplicated": float64(p.duplicated), "reordered": float64(p.reordered)})
	}
	answers := truth.Object{"senders": senders, "links": links, "stalls": stalls, "cheats": []any{}, "quiet": true, "input_bits": float64(g.width)}
	if len(stalls) > 0 {
		answers["has_findings"] = []any{"lockstep.stall"}
	}
	return answers
}

// stall plays on after an outage, and returns the wait that it caused.
func (g *game) stall(culprit int, cause string) truth.Object {
	g.run(second + 2*g.requestAfter)
	var worst *player
	for _, p := range g.present() {
		if p.id != culprit && p.longestWait > 400 && (worst == nil || p.waitFor < worst.waitFor || p.waitFor == worst.waitFor && p.longestWait > worst.longestWait) {
			worst = p
		}
	}
	stall := truth.Object{"player": float64(culprit), "cause": cause, "frame": float64(worst.waitFor), "ms": float64(worst.longestWait)}
	for _, p := range g.players {
		p.longestWait = 0
	}
	return stall
}

// impair makes a share of all datagrams lost, and a fifth as many each
// duplicated and delayed.
func (g *game) impair(share float64) {
	g.fate = func(int, int) fate {
		switch dice := g.rng.Float64() / share; {
		case dice < 1:
			return lost
		case dice < 1.2:
			return duplicated
		case dice < 1.4:
			return delayed
		}
		return delivered
	}
}

// An episode happens to a running match, and returns the stalls that it caused.
var episodes = map[string]func(g *game, victim int, length time.Duration) []any{
	"clean":        func(*game, int, time.Duration) []any { return nil },
	"level change": func(g *game, _ int, length time.Duration) []any { g.nextLevel(length); return nil },
	"drop":         func(g *game, victim int, _ time.Duration) []any { g.drop(max(victim, 1)); return nil },
	"hiccup":       func(g *game, victim int, _ time.Duration) []any { g.pause(victim, 400*ms); return nil },
	"pause": func(g *game, victim int, length time.Duration) []any {
		g.pause(victim, length)
		return []any{g.stall(victim, "paused")}
	},
	"blackout": func(g *game, victim int, length time.Duration) []any {
		g.runWith(length, lost, victim)
		return []any{g.stall(victim, "network")}
	},
	"blackout beyond the capture": func(g *game, victim int, length time.Duration) []any {
		g.runWith(length, lostBeyond, victim)
		return []any{g.stall(victim, "network")}
	},
	"one dark link": func(g *game, victim int, length time.Duration) []any {
		g.runWith(length, lost, victim, (victim+1)%len(g.players))
		return []any{g.stall(victim, "network")}
	},
	"silence until a kick": func(g *game, victim int, length time.Duration) []any {
		victim = max(victim, 1)
		g.pause(victim, length)
		first := slices.MinFunc(slices.Delete(g.present(), victim, victim+1), func(a, b *player) int { return a.frame - b.frame })
		stall := truth.Object{"player": float64(victim), "cause": "unknown", "frame": float64(first.frame), "ms": float64((g.now - first.ranAt) / ms)}
		g.drop(victim)
		return []any{stall}
	},
	"two stalls and a level change": func(g *game, victim int, length time.Duration) []any {
		g.runWith(length, lost, victim)
		first, next := g.stall(victim, "network"), (victim+1)%len(g.players)
		g.nextLevel(length)
		g.run(second)
		g.pause(next, length)
		return []any{first, g.stall(next, "paused")}
	},
}

// simulate plays a match with one episode, in settings that the seed picks.
func simulate(seed uint64, episode string, loss float64) (g *game, victim int, want truth.Object) {
	rng := rand.New(rand.NewPCG(seed, 0))
	g = new(scene).lobby([]int{3, 2, 4, 5, 8}[seed%5])
	if len(g.players) == 2 && (episode == "drop" || episode == "silence until a kick") {
		g = new(scene).lobby(3)
	}
	g.rng, g.lag, g.width = rng, []int{1, 2, 2, 4, 8}[rng.IntN(5)], []postal.Width{postal.Wide, postal.Narrow}[rng.IntN(2)]
	if loss > 0 {
		g.impair(loss)
	} else if seed%4 == 3 && episode != "hiccup" {
		g.requestAfter = 500 * ms // at this setting, any request makes a stall
	}
	victim = rng.IntN(len(g.players))
	g.start().run(second + time.Duration(rng.IntN(100))*ms)
	stalls := episodes[episode](g, victim, second+time.Duration(rng.IntN(2000))*ms)
	g.run(second)
	g.fate = nil
	g.run(200 * ms)
	g.abort()
	return g, victim, g.answers(stalls)
}

// culpritsOnly leaves out what random loss blurs: which of several players
// lacked the lowest frame, and where the requests and answers of a wait were going.
func culpritsOnly(answers truth.Object) truth.Object {
	blurred := maps.Clone(answers)
	var stalls []any
	for _, stall := range answers["stalls"].([]any) {
		stalls = append(stalls, truth.Object{"player": stall.(truth.Object)["player"]})
	}
	blurred["stalls"] = stalls
	delete(blurred, "links")
	return blurred
}

func datagramsOnly(packets []capture.Packet) []capture.Packet {
	return slices.DeleteFunc(slices.Clone(packets), func(p capture.Packet) bool { return p.Data[23] != 17 })
}

// The players' own record is the truth: for the whole capture, for its peer
// datagrams alone, and for what each player would have captured.
func TestSimulatedMatches(t *testing.T) {
	for episode := range episodes {
		for _, loss := range []float64{0, 0.04} {
			t.Run(fmt.Sprint(episode, " with loss ", loss), func(t *testing.T) {
				t.Parallel()
				for seed := range uint64(10) {
					g, victim, want := simulate(seed, episode, loss)
					check := func(view string, want truth.Answers, packets []capture.Packet) {
						for _, difference := range want.Differences(analyze(packets)) {
							t.Errorf("seed %d (%d players, lag %d, requests after %v, victim %d), %s: %s",
								seed, len(g.players), g.lag, g.requestAfter, victim, view, difference)
						}
					}
					if loss > 0 && episode != "clean" {
						delete(want, "links")
					}
					check("whole", truth.Answers{Sessions: []truth.Object{want}}, g.packets)
					if loss > 0 {
						want = culpritsOnly(want)
					}
					// With no control stream, a kick looks like a level change.
					if episode != "silence until a kick" {
						alone := truth.Object{"stalls": want["stalls"], "quiet": true, "has_findings": want["has_findings"]}
						check("datagrams alone", truth.Answers{Sessions: []truth.Object{alone}}, datagramsOnly(g.packets))
					}
					for _, p := range g.present() {
						// Of one dark link, a third player sees only that the receiver stops.
						if episode != "one dark link" || p.id == victim || p.id == (victim+1)%len(g.players) {
							check(fmt.Sprint("seen by ", p.id), answersFor(want, p.id), seenBy(g.packets, p.client.addr.Addr()))
						}
					}
				}
			})
		}
	}
}
