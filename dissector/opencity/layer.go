package opencity

import (
	"github.com/google/gopacket"

	"playtap/dissector/internal/layer"
)

// The layer types, registered with gopacket. No port is tied to them, because
// the game is recognised by content.
var (
	LayerTypeFrame  = layer.Register[Frame](1870, "OpenCity")
	LayerTypeLegacy = layer.Register[LegacyFrame](1871, "OpenCityLegacy")
)

type decoded = layer.Bytes

// DecodeFromBytes implements gopacket.DecodingLayer. It reads the first frame
// of data; any further ones are the layer's payload.
func (f *Frame) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	size, frame, err := new(Splitter).Split(data)
	if _, next := ParsePrefix(data[size:]); next == ErrShort && size > 0 && len(data) == PaddedSize {
		// No more bytes will come to show that this is padding and no header.
		size, frame = PaddedSize, data
	}
	if err == nil {
		if err = f.Decode(frame); err == nil {
			f.decoded = layer.Split(data, size)
		}
	}
	return layer.Truncated(err, ErrShort, feedback)
}

// LayerType implements gopacket.Layer.
func (*Frame) LayerType() gopacket.LayerType { return LayerTypeFrame }

// CanDecode implements gopacket.DecodingLayer.
func (*Frame) CanDecode() gopacket.LayerClass { return LayerTypeFrame }

// NextLayerType implements gopacket.DecodingLayer.
func (f *Frame) NextLayerType() gopacket.LayerType {
	return layer.Next(LayerTypeFrame, f.LayerPayload())
}

// SerializeTo implements gopacket.SerializableLayer.
func (f *Frame) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	return layer.Prepend(b, f.Append(nil))
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (f *LegacyFrame) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return layer.Truncated(f.Decode(data), ErrShort, feedback)
}

// LayerType implements gopacket.Layer.
func (*LegacyFrame) LayerType() gopacket.LayerType { return LayerTypeLegacy }

// CanDecode implements gopacket.DecodingLayer.
func (*LegacyFrame) CanDecode() gopacket.LayerClass { return LayerTypeLegacy }

// NextLayerType implements gopacket.DecodingLayer.
func (f *LegacyFrame) NextLayerType() gopacket.LayerType {
	return layer.Next(LayerTypeLegacy, f.LayerPayload())
}

// SerializeTo implements gopacket.SerializableLayer.
func (f *LegacyFrame) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	return layer.Prepend(b, f.Append(nil))
}
