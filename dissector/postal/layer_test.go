package postal

import (
	"bytes"
	"testing"

	"github.com/google/gopacket"
)

func TestLayersDecodeAndSerialize(t *testing.T) {
	var stream string
	for _, test := range controls {
		stream += test.hex
	}
	for _, test := range []struct {
		layer  gopacket.DecodingLayer
		first  gopacket.LayerType
		hex    string
		layers int
	}{
		{new(Control), LayerTypeControl, stream, len(controls)},
		{new(Discovery), LayerTypeDiscovery, discoveries[0].hex, 1},
		{new(Peer), LayerTypePeer, peers[0].hex, 1},
		{new(Peer), LayerTypePeer, peers[1].hex, 1},
	} {
		data := unhex(test.hex)
		packet := gopacket.NewPacket(data, test.first, gopacket.Default)
		if len(packet.Layers()) != test.layers || packet.ErrorLayer() != nil || packet.Layer(test.first) == nil {
			t.Fatalf("want %d layers of %v, got %v", test.layers, test.first, packet)
		}
		buffer := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializePacket(buffer, gopacket.SerializeOptions{}, packet); err != nil || !bytes.Equal(buffer.Bytes(), data) {
			t.Errorf("%v serialized as %x, %v", test.first, buffer.Bytes(), err)
		}

		var types []gopacket.LayerType
		parser := gopacket.NewDecodingLayerParser(test.first, test.layer)
		if err := parser.DecodeLayers(data, &types); err != nil || len(types) != test.layers {
			t.Errorf("the parser found %v, %v", types, err)
		}
		// Three bytes are too few to tell a cut discovery datagram from a foreign one.
		if err := parser.DecodeLayers(data[:3], &types); err == nil || parser.Truncated != (test.first != LayerTypeDiscovery) {
			t.Errorf("3 bytes of %v: truncated %v, %v", test.first, parser.Truncated, err)
		}
	}
}
