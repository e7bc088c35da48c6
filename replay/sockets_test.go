package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/replay/internal/opencityscript"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

var anyLoopbackPort = netip.AddrPortFrom(loopback, 0)

// atMaxSpeed are the exceptions once the missing PIN of faults-udp goes unchecked.
func atMaxSpeed(name string) map[uint16]Verdict {
	verdicts := maps.Clone(exceptions[name])
	delete(verdicts, 40003)
	return verdicts
}

// inParallel is for tests that mostly wait, and so need no core each.
func inParallel(t *testing.T, names []string, test func(t *testing.T, name string)) {
	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name) }) })
	}
	running.Wait()
}

func TestSockets(t *testing.T) {
	inParallel(t, recordingNames(t), func(t *testing.T, name string) {
		checkBaseline(t, recorded(t, name), Options{Sockets: true, Speed: MaxSpeed}, atMaxSpeed(name))
	})
}

func TestImprovisedMatchesOnSockets(t *testing.T) {
	var names []string
	for seed := range min(*seeds/3, 40) {
		names = append(names, fmt.Sprint(seed))
	}
	inParallel(t, names, func(t *testing.T, name string) {
		seed, _ := strconv.ParseUint(name, 10, 64)
		packets := improvisedPostal(t, seed)
		for _, view := range []tape{packets, packets.views(t)["10.0.0.2"]} {
			wantVerdicts(t, view.replay(t, Options{Sockets: true, Speed: MaxSpeed}), nil)
		}
	})
}

func TestPace(t *testing.T) {
	t.Parallel()
	result := recorded(t, "opencity/port-reuse").replay(t, Options{Sockets: true, Speed: 4})
	length := *recorded(t, "opencity/port-reuse").analyze(t, dissector.Options{}).Duration
	if wantVerdicts(t, result, nil); result.Replayed < length/4 || result.Lateness == nil || result.Lateness.MeanMS < 0 {
		t.Errorf("replayed %.2f s in %.2f s, with the lateness %+v", length, result.Replayed, result.Lateness)
	}
	if !slices.Contains(result.Sessions[0].Unchecked, opencityscript.TimersUnchecked) {
		t.Errorf("only %q went unchecked", result.Sessions[0].Unchecked)
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var announced string
	options := Options{Sockets: true, Speed: 2, OnWait: func(what string) { announced = what; interrupt() }}
	result, err := File(ctx, "../pcaps/opencity/real-refused.pcap", options)
	if !errors.Is(err, context.Canceled) || !strings.HasPrefix(announced, "pausing") {
		t.Fatalf("ended with %v after announcing %q", err, announced)
	}
	if idle := result.Sessions[0]; idle.Verdict != Skipped || idle.Reason != "the replay stopped early, after 1 matching answer" {
		t.Errorf("%s: %s", idle.Verdict, idle.Reason)
	}
}

func TestCityTarget(t *testing.T) {
	t.Parallel()
	names := strings.Fields("clean-udp clean-tcp clean-tcp6 port-reuse port-reuse-tcp tcp-retransmit udp-midstream real-connect-quit real-killed real-refused")
	inParallel(t, names, func(t *testing.T, name string) {
		packets, config := recorded(t, "opencity/"+name), zen.Config{Legacy: strings.HasPrefix(name, "real")}
		packets.analyze(t, dissector.Options{OnMap: func(_ int, _ report.Transfer, data []byte) { config.Map = data }})
		host, err := zen.Listen(config)
		if err != nil {
			t.Fatal(err)
		}
		defer host.Close()
		checkBaseline(t, packets, Options{Target: host.Address(), Speed: MaxSpeed}, exceptions["opencity/"+name])
	})
}

// operate does what a replay says that it is waiting for.
func operate(host *lockstep.Host, awaited string) (err error) {
	_, action, _ := strings.Cut(awaited, "operator to ")
	switch _, id, kick := strings.Cut(action, ", player "); {
	case kick:
		number, _ := strconv.Atoi(id)
		return host.Kick(number)
	case action == "start the game":
		return host.StartGame(lockstep.Level{Number: 7}, 3, lockstep.DefaultMaxFrame)
	case action == "go to the next level":
		return host.NextLevel()
	case action == "proceed":
		host.Proceed()
	case action == "abort the match":
		host.Abort(postal.AbortByHost)
	}
	return nil
}

var basesUsed atomic.Uint32

// listeningHost keeps below the ports that systems hand out, since the players
// need those after the base to stay free.
func listeningHost(t *testing.T) (*lockstep.Host, *machine.Sockets) {
	network := machine.NewSockets(t.Context())
	t.Cleanup(network.Stop)
	for range 100 {
		base := netip.AddrPortFrom(loopback, uint16(20000+basesUsed.Add(1)%500*20))
		host := lockstep.NewHost(lockstep.HostConfig{Listen: base, Name: "Another", Player: lockstep.PlayerConfig{Name: "Operator", FrameTime: -1}})
		if network.Add(host) == nil && network.Wait(t.Context(), host.Player().Joined) == nil {
			return host, network
		}
	}
	t.Fatal("no base port is free")
	return nil, nil
}

// An operator who does not wait to be asked ends the level long before the recorded one.
func TestHastyOperator(t *testing.T) {
	t.Parallel()
	host, network := listeningHost(t)
	var hasty sync.WaitGroup
	defer hasty.Wait()
	defer network.Stop()
	hasty.Go(func() {
		_ = network.Wait(t.Context(), func() bool { return host.Player().Frame() > 5 && host.NextLevel() == nil })
	})
	options := Options{Target: host.Address(), Speed: 5, OnWait: func(what string) { network.Do(func() { _ = operate(host, what) }) }}
	wantVerdicts(t, recorded(t, "postal/clean4").replay(t, options), nil)
}

func TestMatchTarget(t *testing.T) {
	t.Parallel()
	names := slices.DeleteFunc(recordingNames(t), func(name string) bool { return !strings.HasPrefix(name, "postal") || exceptions[name] != nil })
	inParallel(t, names, func(t *testing.T, name string) {
		host, network := listeningHost(t)
		var actions int
		options := Options{Target: host.Address(), Speed: MaxSpeed, Timeout: 10 * time.Second, OnWait: func(what string) {
			network.Do(func() {
				if actions++; operate(host, what) != nil {
					t.Errorf("cannot do as told: %s", what)
				}
			})
		}}
		if checkBaseline(t, recorded(t, name), options, nil); actions == 0 && name != "postal/version" {
			t.Error("no action was awaited")
		}
	})
}

// muteServer takes connections and datagrams on all the ports of either game.
func muteServer(t *testing.T, protocol string) (netip.AddrPort, *machine.Sockets) {
	var server interface {
		machine.Machine
		Address() netip.AddrPort
	} = zen.NewServer(zen.Config{Listen: anyLoopbackPort})
	if strings.HasPrefix(protocol, "postal") {
		server = lockstep.NewHost(lockstep.HostConfig{Listen: anyLoopbackPort})
	}
	network := machine.NewSockets(t.Context())
	t.Cleanup(network.Stop)
	if err := network.Add(unless(func(machine.Path, []byte) bool { return true }).wrap(server)); err != nil {
		t.Fatal(err)
	}
	return server.Address(), network
}

func TestMuteTargetAndClosedPort(t *testing.T) {
	names := strings.Fields("opencity/faults-udp opencity/clean-tcp opencity/real-killed postal/lobby postal/clean4-oneside")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			target, network := muteServer(t, name)
			options := Options{Target: target, Timeout: 50 * time.Millisecond}
			result := recorded(t, name).replay(t, options)
			if got := firstDifference(t, result); got.Kind != Missing || result.Count(Match) > 0 {
				t.Errorf("%v, and %d matches", got, result.Count(Match))
			}
			network.Stop()
			options.Timeout = 0
			if _, err := Run(t.Context(), reader(t, recorded(t, name).file()), options); !errors.Is(err, ErrUnreachable) {
				t.Errorf("a closed port gave the error %v", err)
			}
		})
	}
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"no protocol": {Only: "doom"}, "capacity": {Server: ServerSettings{Capacity: -1}}, "speed": {Speed: math.NaN()}, "negative": {Timeout: -1},
		"loss": {Impair: Impairment{Loss: 2}}, `no field "colour"`: {Ignore: []string{"colour"}}, "port": {Target: anyLoopbackPort},
	} {
		if _, err := File(t.Context(), "../pcaps/postal/lobby.pcap", options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
}
