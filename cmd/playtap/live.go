package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
)

// liveFlags choose an interface and narrow its traffic.
type liveFlags struct {
	device, filter string
	hosts, ports   []string
	notPromiscuous bool
}

func (f *liveFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVarP(&f.device, "interface", "i", "", "capture on `IFACE`, a name or a number from sniff -D")
	set.StringSliceVar(&f.hosts, "host", nil, "only traffic to or from `HOST`; may be repeated")
	set.StringSliceVar(&f.ports, "port", nil, portUsage())
	set.StringVarP(&f.filter, "filter", "f", "", "only what the tcpdump `EXPRESSION` takes (libpcap builds)")
	set.BoolVarP(&f.notPromiscuous, "no-promiscuous", "p", false, "leave the interface out of promiscuous mode")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("interface", func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		all, _ := capture.Interfaces()
		for _, device := range all {
			names = append(names, device.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}))
}

// open starts a capture that stops when ctx ends.
func (f *liveFlags) open(ctx context.Context, command *cobra.Command) (*capture.Live, error) {
	options := capture.LiveOptions{Filter: f.filter, Promiscuous: !f.notPromiscuous}
	for _, host := range f.hosts {
		addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, usageError(command, "--host %s is no address or known name", host)
		}
		for _, address := range addresses {
			options.Hosts = append(options.Hosts, address.Unmap())
		}
	}
	for _, text := range f.ports {
		ports, ok := parsePorts(text)
		if !ok {
			return nil, usageError(command, "--port %s is no port or range, such as 48879 or 27500-27518", text)
		}
		options.Ports = append(options.Ports, ports)
	}
	if number, err := strconv.Atoi(f.device); err == nil {
		if all, _ := capture.Interfaces(); number >= 1 && number <= len(all) {
			f.device = all[number-1].Name
		}
	}
	options.Interface = f.device
	live, err := capture.OpenLive(options)
	if err == nil {
		context.AfterFunc(ctx, live.Stop)
	}
	return live, err
}

func portUsage() string {
	usage := "only `PORT` or FIRST-LAST"
	for _, game := range games.All() {
		block := game.PortBlock()
		if block.Last > block.First {
			usage += fmt.Sprintf("; %d brings %s's %d others", block.First, game.Traits().Name, block.Last-block.First)
		}
	}
	return usage
}

func parsePorts(text string) (_ capture.PortRange, ok bool) {
	low, high, isRange := strings.Cut(text, "-")
	first, err := strconv.ParseUint(low, 10, 16)
	if err != nil {
		return capture.PortRange{}, false
	}
	if !isRange {
		return portsFrom(uint16(first)), true
	}
	last, err := strconv.ParseUint(high, 10, 16)
	return capture.PortRange{First: uint16(first), Last: uint16(last)}, err == nil && first <= last
}

// portsFrom widens a port to the game's block that starts there, if there is one.
func portsFrom(port uint16) capture.PortRange {
	for _, game := range games.All() {
		block := game.PortBlock()
		if block.First == port {
			return block
		}
	}
	return capture.PortRange{First: port, Last: port}
}

func listInterfaces() error {
	all, err := capture.Interfaces()
	for i, device := range all {
		line := fmt.Sprintf("%d. %s", i+1, device.Name)
		for _, address := range device.Addresses {
			line += "  " + address.String()
		}
		if device.Description != "" {
			line += "  (" + device.Description + ")"
		}
		fmt.Println(line)
	}
	return err
}
