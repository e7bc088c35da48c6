package console

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes turns on virtual terminal mode, which a legacy console refuses.
func enableEscapes(file *os.File) bool {
	const wanted = windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING
	var mode uint32
	screen := windows.Handle(file.Fd())
	return windows.GetConsoleMode(screen, &mode) == nil && windows.SetConsoleMode(screen, mode|wanted) == nil
}

// IsClosedPipe reports whether a write failed because its reader has left.
func IsClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}
