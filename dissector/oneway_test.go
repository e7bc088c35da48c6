package dissector_test

import (
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

func TestOneDirectionIsNamedAndBlamesNobody(t *testing.T) {
	for name, server := range map[string]string{
		"opencity/clean-udp": "127.0.0.1:", "opencity/clean-tcp": "127.0.0.1:", "postal/clean4": "127.0.0.10:",
	} {
		all := capturetest.Load(t, "../pcaps/"+name+".pcap")
		segments := decode(all).Segments
		for _, fromServer := range []bool{false, true} {
			var kept []capture.Packet
			for i, segment := range segments {
				end := segment.Flow.Dst
				if fromServer {
					end = segment.Flow.Src
				}
				if strings.HasPrefix(end.String(), server) {
					kept = append(kept, all[i])
				}
			}
			got, whole := analyze(kept), analyze(all)
			if len(got.Sessions) != len(whole.Sessions) {
				t.Fatalf("%s, from the server %t: %d sessions", name, fromServer, len(got.Sessions))
			}
			for _, session := range got.Sessions {
				loud := slices.DeleteFunc(session.Findings, func(f report.Finding) bool { return f.Severity == report.Note || f.Code == report.CaptureGap })
				if len(loud) != 1 || loud[0].Code != report.CaptureOneWay {
					t.Errorf("%s, from the server %t: %v", name, fromServer, loud)
				}
			}
		}
	}
}
