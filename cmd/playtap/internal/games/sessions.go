package games

// Sessions is what a game tells of its sessions.
type Sessions interface{}
