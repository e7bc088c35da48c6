package zen_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"

	"playtap/replay/zen"
)

func BenchmarkOneClient(b *testing.B)       { benchmarkFetch(b, 1) }
func BenchmarkThousandClients(b *testing.B) { benchmarkFetch(b, 1000) }

// benchmarkFetch has all clients fetch the default map together, and fails if any
// of them does not get it whole.
func benchmarkFetch(b *testing.B, count int) {
	city := zen.DefaultMap()
	for _, transport := range []string{"udp", "tcp"} {
		b.Run(transport, func(b *testing.B) {
			host := listen(b, zen.Config{Capacity: count, Map: city})
			clients := make([]*zen.Client, count)
			for i := range clients {
				clients[i] = join(b, host.Address(), zen.ClientConfig{TCP: transport == "tcp", Dialect: dialects[i%len(dialects)]})
			}
			b.SetBytes(int64(count * len(city)))
			var lost atomic.Int64
			for b.Loop() {
				var fetches sync.WaitGroup
				for i, client := range clients {
					// A stock socket buffer holds only some 500 requests, and none is resent.
					// An answer shows that the server has read those sent before it.
					if i%100 == 99 {
						_, err := client.Describe(b.Context())
						must(b, err)
					}
					fetches.Go(func() {
						if got, err := client.FetchMap(b.Context()); !bytes.Equal(got, city) && lost.Add(1) == 1 {
							b.Errorf("got %d bytes, %v", len(got), err)
						}
					})
				}
				fetches.Wait()
			}
			b.ReportMetric(float64(lost.Load()), "lost")
			host.Do(func(server *zen.Server) {
				if held := len(server.Clients()); held != count {
					b.Errorf("the server holds %d clients", held)
				}
			})
		})
	}
}
