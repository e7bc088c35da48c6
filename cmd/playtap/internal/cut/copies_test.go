package cut_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"testing"

	"playtap/capture"
	"playtap/cmd/playtap/internal/cut"
	"playtap/internal/capturetest"
)

func TestCopiesAreCutAndRedactedLikeTheirPacket(t *testing.T) {
	for _, name := range []string{"opencity/clean-udp", "opencity/clean-tcp", "postal/clean4-oneside"} {
		packets := capturetest.Load(t, "../../../../pcaps/"+name+".pcap")
		for _, way := range capturetest.Doublings {
			file := capturetest.PcapFile(way.Link, way.Apply(rand.New(rand.NewPCG(1, 2)), packets))
			open := func() (capture.Source, func(), error) {
				source, err := capture.NewReader(bytes.NewReader(file))
				return source, func() {}, err
			}
			plain, err := cut.Write(context.Background(), io.Discard, open, cut.Request{})
			if err != nil {
				t.Fatal(err)
			}
			original := plain.Original
			for _, redact := range []bool{false, true} {
				var out bytes.Buffer
				got, err := cut.Write(context.Background(), &out, open, cut.Request{Redact: redact})
				if err != nil || len(got.Report.Sessions) != len(original.Sessions) {
					t.Fatalf("%s, %s, redact %t: other sessions, or %v", name, way.Name, redact, err)
				}
				lines := 0
				for i, want := range original.Sessions {
					if messages := got.Report.Sessions[i].Messages; !maps.Equal(messages, want.Messages) {
						t.Errorf("%s, %s, redact %t: got %v, want %v", name, way.Name, redact, messages, want.Messages)
					}
					for _, line := range want.ChatLines {
						if text := []byte(line.Text); bytes.Contains(file, text) {
							if lines++; bytes.Contains(out.Bytes(), text) == redact {
								t.Errorf("%s, %s, redact %t: wrong about %q", name, way.Name, redact, text)
							}
						}
					}
				}
				if lines == 0 {
					t.Errorf("%s has no chat to look for", name)
				}
			}
		}
	}
}
