package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckReportsAFaultEveryWay(t *testing.T) {
	_, address := startServer(t, "opencity", "--fault", "long-map")
	junit, traffic := filepath.Join(t.TempDir(), "report.xml"), filepath.Join(t.TempDir(), "traffic.pcapng")
	check := startPlaytap(t, "check", "opencity", address, "--tcp", "--quick", "--junit", junit, "-w", traffic)
	for _, line := range []string{`fail  map.overrun$`, `sent over TCP, MAP$`, `0000: 4d 41 50 00`, `want the DATs`, `got  an ACK that declares 49,825 bytes`} {
		check.await(line)
	}
	check.ends(1, `passed, 1 failed`)
	if report, err := os.ReadFile(junit); err != nil || strings.Count(string(report), "<failure ") != 1 {
		t.Errorf("want one failure in %s, %v", report, err)
	}
	startPlaytap(t, "analyze", "-T", "json", traffic).ends(0, `"transfer.overrun"`)
}

func TestCheckPassesTheLegacyServerUntilItIsGone(t *testing.T) {
	server, address := startServer(t, "opencity-legacy")
	startPlaytap(t, "check", "opencity-legacy", address, "--quick", "-T", "json").ends(0, `"rules":\[{"name":"greeting.first","verdict":"pass","text":`)
	server.interrupt().ends(0, "stopped")
	startPlaytap(t, "check", "opencity-legacy", address).ends(2, "cannot connect")
}
