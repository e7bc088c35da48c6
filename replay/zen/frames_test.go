package zen_test

import (
	"bytes"
	"errors"
	"testing"

	"playtap/dissector/opencity"
	"playtap/replay/zen"
)

func TestClientGetsTheServersVersion(t *testing.T) {
	t.Parallel()
	host := listen(t, zen.Config{})
	client := join(t, host.Address(), zen.ClientConfig{})
	if version, err := client.Version(bounded(t)); version != opencity.ProtocolVersion || err != nil {
		t.Errorf("the built-in server: %v, %v", version, err)
	}
	for description, want := range map[string]string{
		"ZeN v1.2.3.":                    "1.2.3",
		"at 10.0.0.1, version 0.0.6":     "0.0.6",
		"protocol 0.0.4, OpenCity/0.1.7": "0.1.7",
		"Protocol: 0.0.3":                "0.0.3",
		"a town at 10.0.0.1, load 0.5":   "",
		"since 2006.06.25":               "",
		"":                               "",
	} {
		host.Do(func(server *zen.Server) { server.SetDescription(description) })
		version, err := client.Version(bounded(t))
		if want == "" && !errors.Is(err, zen.ErrNoVersion) || want != "" && (err != nil || version.String() != want) {
			t.Errorf("%q: got %v, %v; want %q", description, version, err, want)
		}
	}
}

func TestAnyFrameTravelsBothWays(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, tcp bool) {
		ctx, city := bounded(t), randomMap(700)
		echo := func(server *zen.Server, from zen.Peer, frame opencity.Frame) {
			if frame.Command == opencity.DAT {
				_ = server.SendFrame(from.Address, opencity.Frame{Word: "ECHO", Data: frame.Data}) // a failure shows below
			}
		}
		host := listen(t, zen.Config{Map: city, Description: "a town", OnFrame: echo})
		client := join(t, host.Address(), zen.ClientConfig{TCP: tcp, Dialect: opencity.Dialect{Padded: true}})
		for _, frame := range []opencity.Frame{
			{Word: "FOO"}, {Command: opencity.DAT, Data: []byte("up")}, {Command: opencity.MSG, Data: []byte("hi")}, {Command: opencity.MAP},
		} {
			must(t, client.SendFrame(frame))
		}
		if description, err := client.Describe(ctx); description != "a town" || err != nil {
			t.Errorf("Describe took another request's answer: %q, %v", description, err)
		}
		for _, want := range []struct {
			word string
			data []byte
		}{
			{"NCK", []byte("unknown command")}, {"ECHO", []byte("up")}, {"MSG", []byte("hi")},
			{"ACK", opencity.Dialect{}.Uint32(700)}, {"DAT", city[:512]}, {"DAT", city[512:]},
		} {
			if got, err := client.ReceiveFrame(ctx); err != nil || got.Spelling() != want.word || !bytes.Equal(got.Data, want.data) {
				t.Fatalf("got %s %q, %v; want %s", got.Spelling(), got.Data, err, want.word)
			}
		}
		if message, err := client.Receive(ctx); message.Text != "hi" || err != nil {
			t.Errorf("Receive: %+v, %v", message, err)
		}
		for _, bad := range []opencity.Frame{{Word: "foo"}, {Word: "SEVENTEENLETTERSX"}, {Data: make([]byte, opencity.MaxOversize+1)}} {
			if client.SendFrame(bad) == nil {
				t.Errorf("sent %q with %d bytes", bad.Word, len(bad.Data))
			}
		}
	})
}
