package main

// These commands' help takes its examples from a POSTAL match.
const (
	dumpExamples = `  playtap dump match.pcap
  playtap dump -V -x -c 10 match.pcap
  playtap dump -Y 'finding || postal.text contains "lag"' match.pcap
  playtap dump -T fields -e time -e message -E separator=, match.pcap
  playtap dump --merge -Y merge.lost gus.pcap hana.pcap ivo.pcap
  playtap dump -T ndjson match.pcap | jq 'select(.message == "JOINED")'`

	sniffExamples = `  playtap sniff -D
  playtap sniff -i eth0 --port 61663 -w match.pcapng
  playtap sniff -i any -T ndjson | jq 'select(.event == "finding")'`

	viewExamples = `  playtap view match.pcap
  playtap view -Y 'finding || postal.missing_rounds' match.pcap
  playtap view --merge gus.pcap hana.pcap ivo.pcap
  playtap view -i eth0 --port 61663`
)
