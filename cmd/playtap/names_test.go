package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestFileNamesCannotSteerTheTerminal(t *testing.T) {
	data, err := os.ReadFile(recordings + "/opencity/clean-udp.pcap")
	if err != nil {
		t.Fatal(err)
	}
	folder, name := t.TempDir(), "\x1b[2J.pcap"
	if err := os.WriteFile(filepath.Join(folder, name), data, 0o666); err != nil {
		t.Skip("the file system refuses the name:", err)
	}
	for _, args := range [][]string{
		{"analyze", name}, {"analyze", "-T", "json", name}, {"extract", name, "-o", "maps"},
		{"dump", "missing" + name}, {name}, {"dump", "--" + name},
	} {
		command := exec.Command("playtap", args...)
		command.Dir = folder
		out, _ := command.CombinedOutput() // some are meant to fail
		if bytes.Contains(out, []byte{0x1b}) || !bytes.Contains(out, []byte("1b[2J")) {
			t.Errorf("playtap %q printed %q", args, out)
		}
	}
}
