package opencity

import "testing"

func FuzzFlawOf(f *testing.F) {
	frame := (&Frame{Command: ACK, Data: []byte("hi")}).Append(nil)
	f.Add(frame[:30])
	f.Add(append([]byte("x"), frame...))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		flaw := FlawOf(data)
		shown := 0
		for value := range flaw.Layout.Values(data) {
			shown += len(value.Raw)
		}
		if flaw.Text == "" || shown != len(data) || flaw.Size > len(data) || flaw.Size < min(len(data), 1) {
			t.Errorf("%+v shows %d of %d bytes", flaw, shown, len(data))
		}
	})
}
