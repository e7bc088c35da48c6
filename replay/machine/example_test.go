package machine_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/netip"
	"time"

	"playtap/capture"
	"playtap/replay/machine"
)

// diary sends itself three datagrams, one after each pause.
type diary struct {
	pause   time.Duration
	network machine.Network
	address netip.AddrPort
	next    time.Duration
	entries int
}

func (d *diary) Start(network machine.Network) (err error) {
	d.network, d.next = network, network.Now()+d.pause
	d.address, err = network.ListenUDP(netip.MustParseAddrPort("127.0.0.1:0"))
	return err
}

func (d *diary) Tick() {
	d.network.Send(machine.Path{Local: d.address, Remote: d.address}, []byte("dear diary"))
	d.next = machine.Never
}

func (d *diary) Received(machine.Path, []byte) {
	if d.entries++; !d.full() {
		d.next = d.network.Now() + d.pause
	}
}

func (d *diary) full() bool              { return d.entries == 3 }
func (d *diary) Deadline() time.Duration { return d.next }
func (d *diary) Opened(machine.Path)     {}
func (d *diary) Closed(machine.Path)     {}

func ExampleVirtual() {
	var network machine.Virtual
	d := &diary{pause: 24 * time.Hour}
	if err := network.Add(d); err != nil {
		log.Fatal(err)
	}
	fmt.Println(network.Run(machine.Never, d.full), network.Now())
	// Output: true 72h0m0.00015s
}

func ExampleSockets() {
	ctx := context.Background()
	network := machine.NewSockets(ctx)
	defer network.Stop()
	d := &diary{pause: time.Millisecond}
	if err := network.Add(d); err != nil {
		log.Fatal(err)
	}
	if err := network.Wait(ctx, d.full); err != nil {
		log.Fatal(err)
	}
	network.Do(func() { fmt.Println(d.entries) })
	// Output: 3
}

func ExampleRecorder() {
	var file bytes.Buffer
	recorder := machine.NewRecorder(&file, time.Now())
	network := machine.Virtual{Tap: recorder.Record}
	if err := network.Add(&diary{pause: time.Hour}); err != nil {
		log.Fatal(err)
	}
	network.Run(machine.Never, nil)
	fmt.Println(bytes.Count(file.Bytes(), []byte("dear diary")), recorder.Err())
	_, err := capture.NewReader(&file)
	fmt.Println("is a capture:", err == nil)
	// Output:
	// 3 <nil>
	// is a capture: true
}
