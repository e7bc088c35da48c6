package capture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var be, le = binary.BigEndian, binary.LittleEndian

func identify(input *bufio.Reader) (container, error) {
	head, err := input.Peek(pcapHeaderSize)
	switch {
	case err != nil && err != io.EOF && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("cannot read: %w", err)
	case len(head) == 0 && err == io.EOF:
		return nil, errors.New("the file is empty")
	case len(head) < 4 && err != io.EOF:
		return nil, errHeaderCut
	}
	var format container
	if _, ok := pcapFlavourOf(head); ok {
		format = &pcapFile{}
	} else if len(head) >= 4 && le.Uint32(head) == blockSection {
		format = &pcapngFile{}
	} else {
		head, _ = input.Peek(input.Buffered())
		return nil, errors.New(describeForeign(head))
	}
	if len(head) < pcapHeaderSize {
		return nil, errHeaderCut
	}
	return format, nil
}

var errHeaderCut = errors.New("the capture is cut short inside its file header")

const convertWithEditcap = "; convert it with: editcap -F pcapng IN OUT.pcapng"

const avoidPowerShell = "its bytes cannot be restored, so save the capture again with -w FILE in place of -w - > FILE"

var foreignFormats = []struct {
	offset      int
	magic, what string
}{
	{0, "snoop\x00\x00\x00", "a snoop capture" + convertWithEditcap},
	{0, "GMBU", "a NetMon capture" + convertWithEditcap},
	{0, "RTSS", "a NetMon capture" + convertWithEditcap},
	{0, "XCP\x00", "a NetXRay capture" + convertWithEditcap},
	{0, "TRSNIFF", "a Sniffer capture" + convertWithEditcap},
	{0, "\x7fver", "a Peek capture" + convertWithEditcap},
	{0, "PK\x03\x04", "a zip archive; unpack it with: unzip FILE"},
	{0, "7z\xbc\xaf", "a 7z archive; unpack it with: 7z x FILE"},
	{0, "Rar!", "a rar archive; unpack it with: unrar x FILE"},
	{257, "ustar", "a tar archive; unpack it with: tar xf FILE"},
	{0, "\xfd7zXZ", "xz data; read it with: xzcat FILE | playtap analyze -"},
	{0, "BZh", "bzip2 data; read it with: bzcat FILE | playtap analyze -"},
	{0, "\xff\xfe", "UTF-16 text, as PowerShell's > writes; " + avoidPowerShell},
	{0, "\n\r\n", "a pcapng file ruined by a text-mode copy; copy it again in binary mode"},
	{0, "\r\n\r\r", "a pcapng file ruined by a text-mode copy or a terminal; " + avoidTerminal},
	{0, "version https://git-lfs", "a Git LFS pointer; fetch the file with: git lfs pull"},
}

func describeForeign(head []byte) string {
	const not = "not a pcap or pcapng capture"
	for _, format := range foreignFormats {
		if len(head) > format.offset && bytes.HasPrefix(head[format.offset:], []byte(format.magic)) {
			return not + ": it is " + format.what
		}
	}
	if isRecoded(head) {
		return not + ": it is a capture that PowerShell's > or | has turned into text; " + avoidPowerShell
	}
	if cause := describeBanner(head); cause != "" {
		return not + ": " + cause
	}
	if isETL(head) {
		return not + ": it is a Windows etl trace; convert it with: pktmon etl2pcap IN.etl --out OUT.pcapng (or, if netsh took it: etl2pcapng IN.etl OUT.pcapng)"
	}
	if !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }) {
		return not + ": it is text; save the packets themselves, as with tcpdump -w FILE"
	}
	return not
}

// recodedStarts are how captures begin once PowerShell has read them as lines of text,
// and written those as UTF-8 or ASCII.
var recodedStarts = []string{
	"╘├▓í", "È├▓í", "M<▓í", // pcap's magic numbers, read in code page 437 or 850
	"\uFFFDò\uFFFD", "M<\uFFFD\uFFFD", // read as UTF-8
	"????\x02\x00", "M<??\x02\x00",
}

func isRecoded(head []byte) bool {
	text := strings.TrimPrefix(string(head), "\uFEFF")
	// pcapng's magic number reads as three empty lines, and its byte-order mark survives.
	return strings.HasPrefix(text, "\r\n\r\n\r\n") && strings.Contains(text, "M<+\x1a") ||
		slices.ContainsFunc(recodedStarts, func(start string) bool { return strings.HasPrefix(text, start) })
}

// isETL recognises a format without a magic number: a buffer size in whole
// kilobytes, then a system trace header after the 72-byte buffer header.
func isETL(head []byte) bool {
	if len(head) < 76 {
		return false
	}
	size := le.Uint32(head)
	return size > 0 && size%1024 == 0 && (head[74] == 1 || head[74] == 2) && head[75] == 0xc0
}
