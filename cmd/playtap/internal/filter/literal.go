package filter

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// terms reads a value in each way that suits the field. If it is to be ordered, a
// label stands for its number.
func (f *Field) terms(t token, ordered bool) ([]term, *Error) {
	literal, err := t.text(false)
	if err != nil {
		return nil, err
	}
	if l := f.label(literal); l != nil {
		switch {
		case !ordered:
			return []term{{label: l.name}}, nil
		case l.value.kind == integer:
			return []term{{low: l.value, high: l.value}}, nil
		}
		return nil, t.errorf("%s has no place in an order", l.name)
	}
	if number, ok := truths[strings.ToLower(literal)]; ok && f.isFlag {
		return []term{{low: number, high: number}}, nil
	}
	var terms []term
	for k := integer; k != named; k <<= 1 {
		// Where text is nearly always a known name, any other has to be quoted.
		if !f.has(k) || k == text && len(f.labels) > 0 && t.kind != quoted {
			continue
		}
		low, high, ok := parseLiteral(k, literal, t.kind == quoted)
		if ok && k == integer && (low.compare(&f.least) < 0 || low.compare(&f.most) > 0) {
			return nil, t.errorf("%s holds %s to %s, not %s", f.Name, f.least.Append(nil), f.most.Append(nil), t)
		}
		if ok {
			terms = append(terms, term{low: low, high: high})
		}
	}
	if len(terms) == 0 && f.isPlayer && !ordered {
		return []term{{name: &nameTest{sought: literal}}}, nil
	}
	if len(terms) == 0 {
		return nil, f.mismatch(t, literal)
	}
	return terms, nil
}

var truths = map[string]Value{"false": unsigned(integer, 0), "true": unsigned(integer, 1)}

func (f *Field) mismatch(t token, literal string) *Error {
	if len(f.labels) == 0 {
		return t.errorf("%s holds %s, not %s", f.Name, f.holds(), t)
	}
	near := nearest(literal, f.Labels())
	if near != "" && (t.kind == quoted || !isWord(near)) {
		near = strconv.Quote(near)
	}
	return t.errorf("%s is not a value of %s", t, f.Name).suggest(near)
}

func isWord(text string) bool {
	t, err := scanOne(text, 0)
	return err == nil && t.kind == word && t.source == text
}

// between reads a range in a set.
func (f *Field) between(low, high token) (terms []term, err *Error) {
	from, err := f.terms(low, true)
	if err != nil {
		return nil, err
	}
	to, err := f.terms(high, true)
	if err != nil {
		return nil, err
	}
	for _, a := range from {
		for _, b := range to {
			if a.low.kind == b.high.kind && a.low.zoneMinutes == b.high.zoneMinutes && a.low.compare(&b.high) <= 0 {
				terms = append(terms, term{low: a.low, high: b.high})
			}
		}
	}
	if len(terms) == 0 && f.has(instant) {
		return nil, high.errorf("a range of times runs forward, between two dates or within one day of one zone")
	}
	if len(terms) == 0 {
		return nil, high.errorf("the range from %s to %s is empty", low, high)
	}
	return terms, nil
}

// parseLiteral gives the first and last value that a literal stands for. They
// differ only for a subnet.
func parseLiteral(k kind, literal string, isQuoted bool) (low, high Value, ok bool) {
	switch {
	case k == ipv4 || k == ipv6:
		return parseSubnet(k, literal)
	case k == instant:
		low, ok = parseInstant(literal)
	case k == version:
		low, ok = parseVersion(literal)
	case k == text || k == octets && isQuoted:
		low, ok = Value{kind: k, raw: []byte(literal)}, true
	case k == octets:
		low.kind = octets
		low.raw, ok = parseBytes(literal)
	case k == integer && !isQuoted:
		low, ok = parseInteger(literal)
	case k == seconds && !isQuoted:
		low, ok = parseSeconds(literal)
	}
	return low, low, ok
}

func parseInteger(literal string) (Value, bool) {
	if n, err := strconv.ParseInt(literal, 0, 64); err == nil {
		return signed(integer, n), true
	}
	n, err := strconv.ParseUint(literal, 0, 64)
	return unsigned(integer, n), err == nil
}

// parseSeconds takes a decimal exactly, as a float would not.
func parseSeconds(literal string) (Value, bool) {
	if n, err := strconv.ParseFloat(literal, 64); err == nil && strings.ContainsAny(literal, "eE") {
		literal = strconv.FormatFloat(n, 'f', 9, 64)
	}
	if strings.Trim(literal, "+-.0123456789") == "" {
		literal += "s"
	}
	d, err := time.ParseDuration(literal)
	return signed(seconds, int64(d)), err == nil
}

func parseVersion(literal string) (Value, bool) {
	parts := strings.Split(literal, ".")
	if len(parts) == 1 {
		n, err := strconv.ParseUint(literal, 0, 32)
		return unsigned(version, n), err == nil
	}
	if len(parts) != 3 {
		return Value{}, false
	}
	var whole uint64
	for i, width := range []int{16, 8, 8} {
		n, err := strconv.ParseUint(parts[i], 10, width)
		if err != nil {
			return Value{}, false
		}
		whole = whole<<width | n
	}
	return unsigned(version, whole), true
}

func parseSubnet(k kind, literal string) (first, last Value, ok bool) {
	subnet, err := netip.ParsePrefix(literal)
	if ip, failure := netip.ParseAddr(literal); failure == nil {
		subnet, err = ip.Prefix(ip.BitLen())
	}
	if err != nil || subnet.Addr().Is4() != (k == ipv4) {
		return first, last, false
	}
	first = address(subnet.Masked().Addr().As16())
	first.kind = k
	last = first
	free := subnet.Addr().BitLen() - subnet.Bits()
	last.low |= ones(free)
	last.high |= ones(max(free-64, 0))
	return first, last, true
}

// ones has its lowest n bits set.
func ones(n int) uint64 { return 1<<n - 1 }

// parseBytes reads aa:bb, aa-bb, aa.bb, aabb or 0xaabb.
func parseBytes(literal string) ([]byte, bool) {
	digits := strings.TrimPrefix(literal, "0x")
	if at := strings.IndexAny(literal, ":-."); at >= 0 {
		pairs := strings.Split(literal, literal[at:at+1])
		for _, pair := range pairs {
			if len(pair) != 2 {
				return nil, false
			}
		}
		digits = strings.Join(pairs, "")
	}
	data, err := hex.DecodeString(digits)
	return data, err == nil && len(data) > 0
}
