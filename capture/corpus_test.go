package capture_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/internal/capturetest"
)

// expectations returns the rows of a folder's expected.tsv.
func expectations(folder string) (rows [][]string) {
	text := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(folder, "expected.tsv")))))
	for _, line := range strings.Split(text, "\n")[1:] {
		rows = append(rows, strings.Split(line, "\t"))
	}
	return rows
}

// summary lists each packet's kind, and its payload size if it is UDP.
func summary(packets []capture.Packet) string {
	var words []string
	for _, s := range decode(packets...) {
		if s.Kind == capture.UDP {
			words = append(words, strconv.Itoa(len(s.Payload)))
		} else {
			words = append(words, s.Kind.String())
		}
	}
	return strings.Join(words, ",")
}

func TestOddFiles(t *testing.T) {
	const three, halfPast = "19,19,19", epoch + 5e8
	wants := map[string]struct {
		summary  string
		damageAt int64
		time     int64 // of the last packet, if not 0
	}{
		"caplen-over-origlen.pcap":    {summary: three},
		"cut-after-header.pcap":       {summary: "19,19", damageAt: 178},
		"cut-in-packet.pcap":          {summary: "19,19", damageAt: 178},
		"cut-in-packet.pcapng":        {summary: "19,19", damageAt: 240},
		"fcs-bits.pcap":               {summary: "19"},
		"frag-tiny-last.pcap":         {summary: "IP fragment,1475"},
		"huge-caplen.pcap":            {damageAt: 24},
		"huge-caplen.pcapng":          {damageAt: 48},
		"linktype-257.pcap":           {summary: "unsupported link,unsupported link,unsupported link"},
		"linux-any-sll2-gso.pcap":     {summary: "14,ICMP,IP fragment,1475,ICMP,300,ICMP"},
		"loop-108.pcap":               {summary: "19"},
		"modified-magic.pcap":         {summary: three},
		"sll2.pcapng":                 {summary: "19"},
		"snaplen-0.pcap":              {summary: three},
		"snaplen-max.pcap":            {summary: three},
		"snaplen-small.pcap":          {summary: three},
		"tsoffset-negative.pcapng":    {summary: "19", time: halfPast},
		"tsoffset.pcapng":             {summary: "19", time: halfPast},
		"tsresol-2pow20.pcapng":       {summary: "19", time: halfPast},
		"tsresol-2pow30.pcapng":       {summary: "19", time: halfPast},
		"tsresol-2pow64.pcapng":       {summary: "19", time: capture.NoTime},
		"tsresol-seconds.pcapng":      {summary: "19", time: epoch},
		"two-files-concatenated.pcap": {summary: three + "," + three},
		"version-1.2.pcapng":          {summary: three},
		"zero-tail.pcap":              {summary: three + strings.Repeat(",unreadable", 32), time: capture.NoTime},
		"zero-tail.pcapng":            {summary: three, damageAt: 336},
	}
	for _, row := range expectations("testdata/odd") {
		t.Run(row[0], func(t *testing.T) {
			want, count := wants[row[0]], must(strconv.Atoi(row[1]))
			if row[0] == "two-files-concatenated.pcap" {
				count *= 2 // the table allows reading past the second header
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			packets, damage := read(t, oddFile(row[0]))
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
				t.Errorf("allocated %d bytes", allocated)
			}
			if got := summary(packets); len(packets) != count || got != want.summary {
				t.Fatalf("got %d packets (%s), want %d (%s)", len(packets), got, count, want.summary)
			}
			if (damage != nil) != (want.damageAt != 0) || damage != nil && damage.Offset != want.damageAt {
				t.Errorf("damage: %v, want it at %d", damage, want.damageAt)
			}
			if want.time != 0 && packets[count-1].Time != want.time {
				t.Errorf("time %d, want %d", packets[count-1].Time, want.time)
			}
		})
	}
}

// publicFolder holds other projects' captures, which are not ours to ship.
func publicFolder(t *testing.T) string {
	folder := cmp.Or(os.Getenv("PLAYTAP_PUBLIC_CAPTURES"), "../../shared/captures/public")
	if _, err := os.Stat(filepath.Join(folder, "expected.tsv")); err != nil {
		t.Skip("no third-party captures; set PLAYTAP_PUBLIC_CAPTURES to their folder")
	}
	return folder
}

func TestPublicFiles(t *testing.T) {
	const name, count, linkTypes, firstTime, capturedBytes = 0, 1, 2, 8, 10
	folder := publicFolder(t)
	rows := expectations(folder)
	if len(rows) < 48 {
		t.Errorf("only %d files are listed", len(rows))
	}
	for _, row := range rows {
		t.Run(row[name], func(t *testing.T) {
			packets := capturetest.Load(t, filepath.Join(folder, row[name]))
			size, first := 0, "-"
			for _, p := range packets {
				size += len(p.Data)
				if !slices.Contains(strings.Split(row[linkTypes], ","), p.Link.String()) {
					t.Errorf("packet %d has link type %v, want %s", p.Number, p.Link, row[linkTypes])
				}
			}
			if len(packets) > 0 && packets[0].Time != capture.NoTime {
				first = fmt.Sprintf("%d.%09d", packets[0].Time/1e9, packets[0].Time%1e9)
			}
			got := []string{strconv.Itoa(len(packets)), strconv.Itoa(size), first}
			if want := []string{row[count], row[capturedBytes], row[firstTime]}; !slices.Equal(got, want) {
				t.Errorf("packets, bytes and first time: got %v, want %v", got, want)
			}
			if slices.Contains(kindsOf(decode(packets...)), capture.UnsupportedLink) {
				t.Error("a link type is unsupported")
			}
		})
	}
}

// The totals are tshark's: the innermost udp.length less 8, and tcp.len.
func TestPublicPayloadSizes(t *testing.T) {
	folder := publicFolder(t)
	for name, want := range map[string]int{
		"pcpp-frag_with_padding.pcap":        9401,
		"pcpp-four_ipv6_http_streams.pcap":   34770,
		"tcpdump-LINKTYPE_IPV4.pcap":         29,
		"tcpdump-LINKTYPE_IPV6.pcap":         29,
		"tcpdump-LINKTYPE_PKTAP.pcap":        32,
		"tcpdump-bigtcp-ipv4.pcap":           80000,
		"tcpdump-bigtcp-ipv6.pcap":           80054 - 14 - 40 - 32, // tshark gives up: the frame less its headers
		"tcpdump-ipv4_tcp_http_xml_tso.pcap": 1976,
		"tcpdump-ipv6-routing-header.pcap":   0,
		"tcpdump-mpls-traceroute.pcap":       108,
		"tcpdump-mptcp-v1.pcap":              20536,
		"tcpdump-quic_handshake.pcap":        4554,
		"zeek-gre-sample.pcap":               2977,
		"zeek-ipv6-fragmented-dns.pcap":      3774,
		"zeek-nflog-http.pcap":               1682,
		"zeek-pppoe-over-qinq.pcap":          34520,
		"zeek-q-in-q.pcap":                   588,
		"zeek-retransmit-fast009.pcap":       28547,
		"zeek-vxlan-encapsulated-http.pcap":  9299,
	} {
		got := 0
		for _, s := range decode(capturetest.Load(t, filepath.Join(folder, name))...) {
			got += len(s.Payload) + int(s.Missing)
		}
		if got != want {
			t.Errorf("%s: %d payload bytes, want %d", name, got, want)
		}
	}
}
