package viewer

import (
	"errors"
	"fmt"
	"os"

	"github.com/gdamore/tcell/v2"
	"golang.org/x/term"
)

// asciiGlyphs stand in where the locale is not UTF-8.
var asciiGlyphs = map[rune]string{
	'▁': "_", '▂': ".", '▃': ",", '▄': ":", '▅': ";", '▆': "=", '▇': "%", '█': "#", '░': ".", '…': "~", '·': "-",
	'▸': ">", '▾': "v", '▼': "v", '◆': "o", '◇': "0", '┃': "#", '┊': ":", '↑': "^", '↓': "v", '←': "<", '→': ">",
}

// CheckTerminal says why the viewer cannot run here, without touching the terminal.
func CheckTerminal() error {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("standard output is not a terminal")
	}
	_, err := newScreen()
	return err
}

func newScreen() (tcell.Screen, error) {
	name := os.Getenv("TERM")
	screen, err := tcell.NewScreen()
	switch {
	case name == "dumb":
		return nil, errors.New("the terminal cannot move its cursor (TERM=dumb)")
	case err != nil && name == "":
		return nil, errors.New("TERM is not set")
	case err != nil:
		return nil, fmt.Errorf("the terminal TERM=%s is unknown or too simple", name)
	}
	return screen, nil
}

// OpenTerminal takes over the terminal, for [Run].
func OpenTerminal() (tcell.Screen, error) {
	tcell.SetEncodingFallback(tcell.EncodingFallbackASCII)
	screen, err := newScreen()
	if err != nil {
		return nil, err
	}
	if err := screen.Init(); err != nil {
		return nil, fmt.Errorf("the terminal cannot be used (%w)", err)
	}
	for glyph, ascii := range asciiGlyphs {
		screen.RegisterRuneFallback(glyph, ascii)
	}
	return screen, nil
}
