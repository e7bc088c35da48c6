//go:build linux || pcap || (windows && amd64)

package capture

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// privilegeError gives the exact command that helps.
func privilegeError() error {
	program, err := os.Executable()
	if err != nil {
		program = os.Args[0]
	}
	words := append([]string{program}, os.Args[1:]...)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t'\"\\$`!*?;&|<>()[]{}#~") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	switch runtime.GOOS {
	case "linux":
		return fmt.Errorf("capturing needs CAP_NET_RAW; grant it once with: sudo setcap cap_net_raw+ep %s (or run: sudo %s)", words[0], strings.Join(words, " "))
	case "windows":
		return errors.New("capturing needs administrator rights here; run it from an elevated prompt, or reinstall Npcap without that restriction")
	}
	return fmt.Errorf("capturing needs root; run: sudo %s", strings.Join(words, " "))
}

func downError(name string) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the interface %s is down", name)
	}
	return fmt.Errorf("the interface %s is down; bring it up with: sudo ip link set %[1]s up", name)
}

func unknownInterface(name string) error {
	all, err := Interfaces()
	if err != nil {
		return fmt.Errorf("there is no interface %q", name)
	}
	var names []string
	for _, known := range all {
		if runtime.GOOS == "windows" && known.Description != "" {
			known.Name = `"` + known.Description + `"` // the name itself is a GUID
		}
		names = append(names, known.Name)
	}
	return fmt.Errorf("there is no interface %q; choose from %s", name, strings.Join(names, ", "))
}
