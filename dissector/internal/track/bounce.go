package track

import "playtap/capture"

// GreetingAdvice goes with a connection on which each end waits for the other.
const GreetingAdvice = "The game waits for the server to speak first; use a server that greets it"

var bounces = [...]struct{ text, advice string }{
	capture.PortClosed: {"the port is closed", "Start the server, and check its address and port"},
	capture.Prohibited: {"a firewall refused the packet", "Let the port through the firewall"},
	capture.NoRoute:    {"the machine is unreachable", "Check the address, and that the machine is on the network"},
}

// BounceText says in a clause why a packet was not delivered.
func BounceText(why capture.Bounce) string { return bounces[why].text }

// BounceAdvice is for a client whose attempt to connect was not delivered.
func BounceAdvice(why capture.Bounce) string { return bounces[why].advice }
