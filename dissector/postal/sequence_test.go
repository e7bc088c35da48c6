package postal

import "testing"

func TestSeqComparison(t *testing.T) {
	for _, b := range []Seq{0, 1, 32767, 32768, 65500, 65535} {
		for _, test := range []struct {
			ahead          int
			atLeast, after bool
		}{{0, true, false}, {1, true, true}, {89, true, true}, {90, false, false}, {32768, false, false}, {-1, false, false}, {-90, false, false}} {
			if a := b + Seq(test.ahead); a.AtLeast(b) != test.atLeast || a.After(b) != test.after {
				t.Errorf("%d against %d: at least %v, after %v", a, b, a.AtLeast(b), a.After(b))
			}
		}
	}
}

func TestUnwrap(t *testing.T) {
	for _, test := range []struct {
		seq        Seq
		near, want int64
	}{
		{5, 0, 5},
		{32768, 32767, 32768},
		{0, 65532, 65536},
		{65535, 65540, 65535},
		{2, 3*65536 - 1, 3*65536 + 2},
		{65535, 0, -1},
		{1, -1, 1},
		{32767, 0, 32767},
		{32768, 0, -32768},
	} {
		if got := test.seq.Unwrap(test.near); got != test.want {
			t.Errorf("%d near %d is %d, want %d", test.seq, test.near, got, test.want)
		}
	}
}
