package capture_test

import (
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"playtap/capture"
	"playtap/internal/capturetest"
)

func tempFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "capture")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestJoinOrdersFilesByTime(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	want := recording(t, "postal/clean4.pcap")
	paths := []string{tempFile(t, pcapng(t))}
	for i, part := range [][]capture.Packet{want[2000:], want[:10], want[10:20], want[20:2000]} {
		paths = append(paths, tempFile(t, packings[i].Pack(pcapng(t, part...))))
	}
	got, damage := capturetest.ReadAll(t, must(capture.Join(paths...)))
	if damage != nil {
		t.Error(damage)
	}
	samePackets(t, got, want)
}

func TestJoinGoesOnAfterABadFile(t *testing.T) {
	packets := recording(t, "postal/lobby.pcap")
	for name, content := range map[string][]byte{"cut": append(pcapng(t, packets[:5]...), 6, 0), "foreign": []byte("notes")} {
		bad, want := tempFile(t, content), packets
		if name == "foreign" {
			want = packets[5:]
		}
		got, damage := capturetest.ReadAll(t, must(capture.Join(tempFile(t, pcapng(t, packets[5:]...)), bad)))
		if damage == nil || damage.File != bad {
			t.Errorf("%s: damage is %v", name, damage)
		}
		samePackets(t, got, want)
	}
}

func TestJoinNoticesOverlap(t *testing.T) {
	packets := recording(t, "postal/clean4.pcap")
	for secondStart, want := range map[int]int{2000: 0, 1000: 1} {
		joined, overlaps := must(capture.Join(tempFile(t, pcapng(t, packets[:2000]...)), tempFile(t, pcapng(t, packets[secondStart:]...)))), 0
		joined.OnOverlap = func(_, _ string) { overlaps++ }
		if capturetest.ReadAll(t, joined); overlaps != want {
			t.Errorf("second file from packet %d: %d overlaps, want %d", secondStart, overlaps, want)
		}
	}
}

func TestJoinNeedsAllFilesToExistAndOneToBeReadable(t *testing.T) {
	for _, paths := range [][]string{nil, {tempFile(t, nil), tempFile(t, nil)}, {tempFile(t, pcapng(t)), filepath.Join(t.TempDir(), "missing")}} {
		if _, err := capture.Join(paths...); err == nil {
			t.Errorf("%q: no error", paths)
		}
	}
}
