// Package layer holds what the gopacket layers of both games share.
package layer

import "github.com/google/gopacket"

// Decodable is a layer that can decode itself.
type Decodable[T any] interface {
	*T
	gopacket.ApplicationLayer
	gopacket.DecodingLayer
}

// Register makes a layer known to gopacket under a number.
func Register[T any, P Decodable[T]](number int, name string) gopacket.LayerType {
	decode := func(data []byte, packet gopacket.PacketBuilder) error {
		layer := P(new(T))
		if err := layer.DecodeFromBytes(data, packet); err != nil {
			return err
		}
		packet.AddLayer(layer)
		packet.SetApplicationLayer(layer)
		if len(layer.LayerPayload()) == 0 {
			return nil
		}
		return packet.NextDecoder(layer.NextLayerType())
	}
	return gopacket.RegisterLayerType(number, gopacket.LayerTypeMetadata{Name: name, Decoder: gopacket.DecodeFunc(decode)})
}

// Next is the type of what follows a message: more of the same, or nothing.
func Next(same gopacket.LayerType, rest []byte) gopacket.LayerType {
	if len(rest) == 0 {
		return gopacket.LayerTypeZero
	}
	return same
}

// Prepend puts an encoded message in front of what the buffer holds.
func Prepend(buffer gopacket.SerializeBuffer, message []byte) error {
	space, err := buffer.PrependBytes(len(message))
	copy(space, message)
	return err
}

// Truncated tells gopacket when err is the error for missing bytes.
func Truncated(err, short error, feedback gopacket.DecodeFeedback) error {
	if err == short {
		feedback.SetTruncated()
	}
	return err
}

// Bytes is embedded in a message to give it gopacket's byte accessors.
type Bytes struct{ contents, rest []byte }

// Split is the Bytes of a message that takes the first size bytes of data.
func Split(data []byte, size int) Bytes { return Bytes{data[:size], data[size:]} }

// LayerContents is the message as it was decoded.
func (b *Bytes) LayerContents() []byte { return b.contents }

// LayerPayload is what followed the message: further messages, on a stream.
func (b *Bytes) LayerPayload() []byte { return b.rest }

// Payload is the message as it was decoded.
func (b *Bytes) Payload() []byte { return b.contents }
