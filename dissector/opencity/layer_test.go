package opencity

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"
)

func TestLayersDecodeAndSerialize(t *testing.T) {
	check := func(first gopacket.LayerType, frames ...[]byte) {
		t.Helper()
		data := slices.Concat(frames...)
		packet := gopacket.NewPacket(data, first, gopacket.Default)
		if len(packet.Layers()) != len(frames) || packet.ErrorLayer() != nil {
			t.Fatalf("want %d layers, got %v", len(frames), packet)
		}
		buffer := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializePacket(buffer, gopacket.SerializeOptions{}, packet); err != nil || !bytes.Equal(buffer.Bytes(), data) {
			t.Errorf("serialized as %x, %v", buffer.Bytes(), err)
		}
		if cut := gopacket.NewPacket(data[:40], first, gopacket.Default); cut.ErrorLayer() == nil || !cut.Metadata().Truncated {
			t.Errorf("40 bytes gave %v", cut)
		}
	}
	for _, dialect := range dialects {
		check(LayerTypeFrame, wire(dialect, "MSG", "hi", 0))
		check(LayerTypeFrame, wire(dialect, "MSG", "hi", 0), wire(dialect, "NACK", "", 0), wire(dialect, "PIN", "", 0))
	}
	check(LayerTypeFrame, wire(Dialect{}, "DAT", strings.Repeat("x", PaddedSize-2*HeaderSize), 0), wire(Dialect{}, "PIN", "", 0))
	check(LayerTypeLegacy, legacyWire(legacyFrames[1].header, 0), legacyWire(legacyFrames[2].header, 0))
}

func TestLayerTakesAFewCapitalsForPadding(t *testing.T) {
	data := wire(Dialect{Padded: true}, "DAT", strings.Repeat("x", 509), 'A')
	var frame Frame
	var types []gopacket.LayerType
	err := gopacket.NewDecodingLayerParser(LayerTypeFrame, &frame).DecodeLayers(data, &types)
	if err != nil || len(types) != 1 || !frame.Dialect.Padded {
		t.Errorf("got %v in %+v, %v", types, frame.Dialect, err)
	}
}
