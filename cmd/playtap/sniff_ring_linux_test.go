//go:build !pcap

package main

const withLibpcap = false
