package capture

// maxTranslations bounds the flows that are known by another name, each way counted.
const maxTranslations = 1 << 16

// translations gives a flow that is captured on both sides of a NAT one name: that of
// the side on which it was first seen. An answer comes past the other side first.
type translations struct {
	flows, older map[transportFlow]Flow
	// The first names of translated addresses, as pairs and alone. An address that
	// several machines share keeps its own.
	pairs firstNames[hostPair]
	hosts firstNames[[16]byte]
}

type hostPair [2][16]byte

func pairOf(f Flow) hostPair { return hostPair{f.Src.IP, f.Dst.IP} }

type firstNames[T comparable] map[T]T

type transportFlow struct {
	Flow
	kind Kind
}

func (t *translations) original(f Flow, kind Kind, known *habits) Flow {
	if t.flows == nil {
		return f
	}
	if original, ok := t.flows[transportFlow{f, kind}]; ok {
		return original
	}
	if original, ok := t.older[transportFlow{f, kind}]; ok {
		t.set(f, original, kind)
		return original
	}
	if kind != UDP {
		return f
	}
	// A game's datagrams must get the addresses that its connections have, whichever
	// side sends first.
	if hosts, ok := t.pairs[pairOf(f)]; ok {
		f.Src.IP, f.Dst.IP = hosts[0], hosts[1]
		return f
	}
	guess := f
	for _, end := range []*Endpoint{&guess.Src, &guess.Dst} {
		if host, ok := t.hosts[end.IP]; ok {
			end.IP = host
		}
	}
	if guess == f || guess.Src.IP == guess.Dst.IP || known.knows(&f) {
		return f
	}
	return guess
}

func (t *translations) learn(captured, original Flow, kind Kind) {
	t.set(captured, original, kind)
	t.pairs.learn(pairOf(captured), pairOf(original))
	t.pairs.learn(pairOf(captured.Reverse()), pairOf(original.Reverse()))
	t.hosts.learn(captured.Src.IP, original.Src.IP)
	t.hosts.learn(captured.Dst.IP, original.Dst.IP)
}

func (t *translations) set(captured, original Flow, kind Kind) {
	if t.flows == nil || len(t.flows) >= maxTranslations {
		t.older, t.flows = t.flows, map[transportFlow]Flow{}
	}
	t.flows[transportFlow{captured, kind}] = original
	t.flows[transportFlow{captured.Reverse(), kind}] = original.Reverse()
}

func (names *firstNames[T]) learn(captured, original T) {
	if captured == original {
		return
	}
	if *names == nil || len(*names) >= maxTranslations {
		*names = firstNames[T]{}
	}
	// A name that is in use is never replaced, or the two sides would swap theirs.
	if _, ok := (*names)[original]; !ok {
		(*names)[original] = original
	}
	if earlier, ok := (*names)[captured]; ok && earlier != original {
		original = captured
	}
	(*names)[captured] = original
}
