package merge

import (
	"net/netip"
	"time"

	"playtap/capture"
)

// nextDoor is the longest round trip within one home or one rack.
const nextDoor = 5 * time.Millisecond

// nowhere stands for a capture that was not taken, or is not known.
const nowhere = -1

type address = [16]byte

func isGroup(e capture.Endpoint) bool {
	ip := netip.AddrFrom16(e.IP).Unmap()
	return ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255})
}

// course is a flow between two places. A place is an address, and has a port only
// where both ends have one address.
type course capture.Flow

func courseOf(f capture.Flow) course {
	if f.Src.IP != f.Dst.IP {
		f.Src.Port, f.Dst.Port = 0, 0
	}
	return course(f)
}

func (c course) reverse() course { return course{c.Dst, c.Src} }

// spot is a place or an endpoint as one capture sees it.
type spot struct {
	file int
	capture.Endpoint
}

type socket struct {
	spot
	kind capture.Kind
}

// places knows where each capture was taken, and what NATs do to addresses. It does
// not change once it is made.
type places struct {
	own map[spot]bool
	// homes leads from an endpoint in one capture to the same in its owner's.
	homes map[socket]spot
	// names lists the owners of an address, with what each calls it.
	names map[address][]spot
	// speaks holds the endpoints from which their owners send datagrams.
	speaks map[spot]bool
	// sites joins the addresses that a NAT turns into each other.
	sites map[address]address
	// onTheWay says that some capture holds shared packets at neither of their ends.
	onTheWay bool
}

// edge is a pair of the files that are merged.
type edge struct {
	*pair
	fileA, fileB int
	setsClock    bool
}

func findPlaces(edges []edge, samples map[int]*Sample) *places {
	p := &places{own: findOwn(edges), homes: map[socket]spot{}, names: map[address][]spot{}, speaks: map[spot]bool{}, sites: map[address]address{}}
	for _, e := range edges {
		for _, l := range e.links {
			p.learn(e.fileA, l.a, e.fileB, l.b)
			p.learn(e.fileB, l.b, e.fileA, l.a)
		}
	}
	for file, sample := range samples {
		for s := range sample.streams {
			if s.kind == capture.UDP && p.end(file, s.Flow) == capture.Sender {
				p.speaks[spot{file, s.Src}] = true
			}
		}
	}
	return p
}

// findOwn gives each capture the places to which it is nearer than every other.
func findOwn(edges []edge) map[spot]bool {
	own := map[spot]bool{}
	// What was measured comes first, and a guess never overrules it.
	for _, measured := range []bool{true, false} {
		found := map[spot]bool{}
		for _, e := range edges {
			if e.bothWays != measured {
				continue
			}
			var fromA, fromB []course // away from each capture, in its addresses
			for _, l := range e.links {
				a, b := courseOf(l.a.Flow), courseOf(l.b.Flow)
				switch e.ways[a] {
				case aToB:
					fromA, fromB = append(fromA, a), append(fromB, b.reverse())
				case bToA:
					fromA, fromB = append(fromA, a.reverse()), append(fromB, b)
				}
			}
			e.claim(found, e.fileA, e.a, fromA)
			e.claim(found, e.fileB, e.b, fromB)
		}
		for place, is := range found {
			if _, known := own[place]; !known {
				own[place] = is
			}
		}
	}
	return own
}

// claim notes the near end of each course as a file's own, and the far end as not.
// A router's capture is nearer to every peer than its player's is, yet is not theirs:
// it shows by leading to several of them, or by their slow handshakes.
func (e edge) claim(own map[spot]bool, file int, sample *Sample, courses []course) {
	roundTrip := 2 * e.transit.quick
	near, fansOut := map[capture.Endpoint]address{}, map[capture.Endpoint]bool{}
	for _, c := range courses {
		if other, seen := near[c.Dst]; seen && other != c.Src.IP {
			fansOut[c.Dst] = true
		}
		near[c.Dst] = c.Src.IP
	}
	for _, c := range courses {
		own[spot{file, c.Dst}] = false
		distant := e.bothWays && roundTrip < nextDoor && (fansOut[c.Dst] || sample.handshakes.distance[c.Src.IP] > nextDoor)
		if _, known := own[spot{file, c.Src}]; !known || distant {
			own[spot{file, c.Src}] = !distant
		}
	}
}

// learn takes a stream as one capture and as another sees it.
func (p *places) learn(file int, own stream, other int, seen stream) {
	var home, alias capture.Endpoint
	p.joinSites(own.Src.IP, seen.Src.IP)
	p.joinSites(own.Dst.IP, seen.Dst.IP)
	switch p.end(file, own.Flow) {
	case capture.Sender:
		home, alias = own.Src, seen.Src
	case capture.Receiver:
		home, alias = own.Dst, seen.Dst
	default:
		p.onTheWay = true
		return
	}
	p.homes[socket{spot{other, alias}, own.kind}] = spot{file, home}
	p.addName(home.IP, spot{file, capture.Endpoint{IP: home.IP}})
	p.addName(alias.IP, spot{file, capture.Endpoint{IP: home.IP}})
}

func (p *places) addName(name address, owner spot) {
	for _, known := range p.names[name] {
		if known == owner {
			return
		}
	}
	p.names[name] = append(p.names[name], owner)
}

func (p *places) joinSites(a, b address) {
	if a, b = p.site(a), p.site(b); a != b {
		p.sites[b] = a
	}
}

// site is the same for all the addresses that one machine may appear under.
func (p *places) site(ip address) address {
	for {
		next, joined := p.sites[ip]
		if !joined {
			return ip
		}
		ip = next
	}
}

func (p *places) end(file int, f capture.Flow) capture.End {
	c := courseOf(f)
	switch from, to := p.own[spot{file, c.Src}], p.own[spot{file, c.Dst}]; {
	case from && !to:
		return capture.Sender
	case to && !from:
		return capture.Receiver
	}
	return capture.Between
}

// home finds the other capture that was taken at an endpoint, and what the endpoint
// is called there. Without a shared packet to show it, the capture must own the
// address and send datagrams from the port.
func (p *places) home(file int, e capture.Endpoint, kind capture.Kind) spot {
	if home, known := p.homes[socket{spot{file, e}, kind}]; known {
		return home
	}
	unknown := spot{nowhere, e}
	found := unknown
	for _, owner := range p.names[e.IP] {
		if owner.Port = e.Port; kind == capture.UDP && owner.file != file && p.speaks[owner] {
			if found != unknown {
				return unknown
			}
			found = owner
		}
	}
	return found
}
