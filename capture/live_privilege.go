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
