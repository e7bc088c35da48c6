//go:build !linux && !pcap && !(windows && amd64)

package capture

import "fmt"

func openTap(options LiveOptions) (tapper, error) {
	return nil, fmt.Errorf("this build cannot capture live; pipe a capture in instead: dumpcap -i %s -w - | playtap analyze -", options.Interface)
}
