package dissector_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/internal/capturetest"
)

func TestLookAlikesAreNoSessions(t *testing.T) {
	rng := rand.NewChaCha8([32]byte{1})
	noise := func(size int) []byte {
		data := make([]byte, size)
		rng.Read(data)
		return data
	}
	padded := func(start string, size int) func(int) []byte {
		return func(int) []byte { return append([]byte(start), make([]byte, size-len(start))...) }
	}
	for name, payload := range map[string]func(i int) []byte{
		"HTTP": func(int) []byte { return []byte("GET /index.html HTTP/1.1\r\nHost: example.com\r\n\r\n") },
		"SIP": func(int) []byte {
			return []byte("ACK sip:bob@example.com SIP/2.0\r\n" + strings.Repeat("Via: x\r\n", 9))
		},
		"remote desktop":            padded("\x03\x00\x00\x13\x0e\xe0", 19),
		"TLS":                       func(int) []byte { return append([]byte{23, 3, 3, 0, 60}, noise(60)...) },
		"zeros":                     padded("", 54),
		"noise":                     func(i int) []byte { return noise(9 + 9*(i%9)) },
		"a command alone":           padded("CNT", 64),
		"a wrong command length":    padded("CNT\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x04", 64),
		"a legacy NCK that goes on": padded("\x03", opencity.LegacySize),
		"a legacy ACK of 8 bytes":   padded("\x02\x00\x00\x00\x00\x04", 8),
		"LOGIN with another magic":  padded("\x03\x56\x55\x59\x5b\x00\x00\x00\x03", 9),
		"BROWSE with more bytes":    padded("\x06\x16\x63\x89", 41),
		"a counter":                 func(i int) []byte { return append(be.AppendUint16([]byte{0}, uint16(i)), make([]byte, 51)...) },
		"a counter before noise": func(i int) []byte {
			return slices.Concat(be.AppendUint16([]byte{0}, uint16(i)), make([]byte, 6), noise(54))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := new(scene)
			for i, port := range []uint16{opencity.DefaultPort, postal.DefaultPort, postal.DefaultPort + 2, postal.DefaultPort + 4} {
				udp, _ := s.pair(host(i, postal.DefaultPort+3), host(100, port), false)
				midstream, _ := s.pair(host(i, 50000), host(100, port), true)
				client, _ := s.dial(host(i, 50001), host(100, port))
				_, server := s.dial(host(i, 50002), host(100, port))
				for _, from := range []*end{udp, midstream, client, server} {
					for i := range 50 {
						from.write(payload(i))
					}
					if from.tcp {
						from.close()
					}
				}
			}
			s.wait(20 * second)
			wantOutline(t, analyze(s.packets), "")
			if got := analyze(capturetest.Slice(s.packets, 96)); len(got.Sessions) > 0 && !bytes.HasPrefix(payload(0), []byte{3, 0, 0, 0}) {
				t.Errorf("sliced: %s", outline(got))
			}
		})
	}
}

func TestPublicCapturesHoldNoSession(t *testing.T) {
	folder := cmp.Or(os.Getenv("PLAYTAP_PUBLIC_CAPTURES"), "../../shared/captures/public")
	list, err := os.ReadFile(filepath.Join(folder, "expected.tsv"))
	if err != nil {
		t.Skip("no third-party captures; set PLAYTAP_PUBLIC_CAPTURES to their folder")
	}
	for _, row := range strings.Split(strings.TrimSpace(string(list)), "\n")[1:] {
		name, _, _ := strings.Cut(row, "\t")
		if got, err := dissector.AnalyzeFile(filepath.Join(folder, name)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if len(got.Sessions) > 0 {
			t.Errorf("%s: %s", name, outline(got))
		}
	}
}
