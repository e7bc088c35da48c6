package postal

import (
	"github.com/google/gopacket"

	"playtap/dissector/internal/layer"
)

// The layer types, registered with gopacket. No port is tied to them, because
// the game is recognised by content.
var (
	LayerTypeControl   = layer.Register[Control](1872, "PostalControl")
	LayerTypeDiscovery = layer.Register[Discovery](1873, "PostalDiscovery")
	LayerTypePeer      = layer.Register[Peer](1874, "PostalPeer")
)

type decoded = layer.Bytes

// DecodeFromBytes implements gopacket.DecodingLayer. It reads the first message
// of data; any further ones are the layer's payload.
func (m *Control) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	_, err := m.Decode(data)
	return layer.Truncated(err, ErrShort, feedback)
}

// LayerType implements gopacket.Layer.
func (*Control) LayerType() gopacket.LayerType { return LayerTypeControl }

// CanDecode implements gopacket.DecodingLayer.
func (*Control) CanDecode() gopacket.LayerClass { return LayerTypeControl }

// NextLayerType implements gopacket.DecodingLayer.
func (m *Control) NextLayerType() gopacket.LayerType {
	return layer.Next(LayerTypeControl, m.LayerPayload())
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *Control) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	return layer.Prepend(b, m.Append(nil))
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (d *Discovery) DecodeFromBytes(data []byte, _ gopacket.DecodeFeedback) error {
	return d.Decode(data)
}

// LayerType implements gopacket.Layer.
func (*Discovery) LayerType() gopacket.LayerType { return LayerTypeDiscovery }

// CanDecode implements gopacket.DecodingLayer.
func (*Discovery) CanDecode() gopacket.LayerClass { return LayerTypeDiscovery }

// NextLayerType implements gopacket.DecodingLayer.
func (d *Discovery) NextLayerType() gopacket.LayerType {
	return layer.Next(LayerTypeDiscovery, d.LayerPayload())
}

// SerializeTo implements gopacket.SerializableLayer.
func (d *Discovery) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	return layer.Prepend(b, d.Append(nil))
}

// DecodeFromBytes implements gopacket.DecodingLayer. The input width is what
// [GuessWidth] makes of this one datagram.
func (p *Peer) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return layer.Truncated(p.Decode(data, GuessWidth(data)), ErrShort, feedback)
}

// LayerType implements gopacket.Layer.
func (*Peer) LayerType() gopacket.LayerType { return LayerTypePeer }

// CanDecode implements gopacket.DecodingLayer.
func (*Peer) CanDecode() gopacket.LayerClass { return LayerTypePeer }

// NextLayerType implements gopacket.DecodingLayer.
func (p *Peer) NextLayerType() gopacket.LayerType { return layer.Next(LayerTypePeer, p.LayerPayload()) }

// SerializeTo implements gopacket.SerializableLayer.
func (p *Peer) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	return layer.Prepend(b, p.Append(nil))
}
