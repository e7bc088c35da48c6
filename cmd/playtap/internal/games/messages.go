package games

// Messages is what a game tells of its messages.
type Messages interface{}
