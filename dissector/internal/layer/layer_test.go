package layer

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/gopacket"
)

var (
	errShort = errors.New("short")
	errBad   = errors.New("bad")
	pairType = Register[pair](1999, "Pair")
)

// pair is a protocol of two-byte messages that must not start with '!'.
type pair struct{ Bytes }

func (*pair) LayerType() gopacket.LayerType       { return pairType }
func (*pair) CanDecode() gopacket.LayerClass      { return pairType }
func (p *pair) NextLayerType() gopacket.LayerType { return Next(pairType, p.LayerPayload()) }

func (p *pair) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	var err error
	switch {
	case len(data) < 2:
		err = errShort
	case data[0] == '!':
		err = errBad
	default:
		p.Bytes = Split(data, 2)
	}
	return Truncated(err, errShort, feedback)
}

func TestEachMessageBecomesALayer(t *testing.T) {
	for _, test := range []struct {
		data string
		want []string
		err  error
	}{
		{"ab", []string{"ab"}, nil},
		{"abcdef", []string{"ab", "cd", "ef"}, nil},
		{"abc", []string{"ab"}, errShort},
		{"ab!d", []string{"ab"}, errBad},
	} {
		for _, options := range []gopacket.DecodeOptions{gopacket.Default, gopacket.Lazy} {
			packet := gopacket.NewPacket([]byte(test.data), pairType, options)
			var got []string
			for _, layer := range packet.Layers() {
				if layer.LayerType() == pairType {
					got = append(got, string(layer.LayerContents()))
				}
			}
			var err error
			if failure := packet.ErrorLayer(); failure != nil {
				err = failure.Error()
			}
			truncated := packet.Metadata().Truncated
			if !slices.Equal(got, test.want) || err != test.err || truncated != (test.err == errShort) {
				t.Errorf("%q: layers %q, error %v, truncated %v", test.data, got, err, truncated)
			}
			if first := packet.ApplicationLayer().Payload(); string(first) != "ab" {
				t.Errorf("%q: the application layer holds %q", test.data, first)
			}
		}
	}
}

func TestNothingFollowsTheLastMessage(t *testing.T) {
	if next := Next(pairType, nil); next != gopacket.LayerTypeZero {
		t.Errorf("next is %v", next)
	}
}

func TestPrepend(t *testing.T) {
	buffer := gopacket.NewSerializeBuffer()
	err := errors.Join(Prepend(buffer, []byte("cd")), Prepend(buffer, []byte("ab")))
	if err != nil || string(buffer.Bytes()) != "abcd" {
		t.Errorf("got %q, %v", buffer.Bytes(), err)
	}
}
