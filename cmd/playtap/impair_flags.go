package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"playtap/replay/machine"
)

// maxSpan is far above any timer of the games, and keeps sums of times from overflowing.
const maxSpan = 24 * time.Hour

// impairFlags put a server or a client on a bad line, or make it stick.
type impairFlags struct {
	loss          lossShare
	delay, jitter timeSpan
	seed          uint64
	freezes       freezeList
}

// register adds the flags. whom ends their help, where a command runs several machines.
func (f *impairFlags) register(command *cobra.Command, whom string) {
	set := command.Flags()
	set.Var(&f.loss, "loss", "drop this share of datagrams each way, as 5% or 0.05"+whom)
	set.Var(&f.delay, "delay", "delay all traffic by this much each way"+whom)
	set.Var(&f.jitter, "jitter", "delay it further, by up to this"+whom)
	set.Uint64Var(&f.seed, "seed", 1, "the `N` that decides loss and jitter")
	set.Var(&f.freezes, "freeze", "stand still, as 2s@10s after the start; may be repeated"+whom)
}

// impairment is nil if no flag asks for one.
func (f *impairFlags) impairment() *machine.Impairment {
	link := machine.Link{Delay: time.Duration(f.delay), Jitter: time.Duration(f.jitter), Loss: float64(f.loss)}
	if link == (machine.Link{}) && len(f.freezes) == 0 {
		return nil
	}
	return &machine.Impairment{Link: link, Seed: f.seed, Freezes: f.freezes}
}

// wrapNth impairs the first of several machines only, so that there is one culprit.
func (f *impairFlags) wrapNth(n int, m machine.Machine) machine.Machine {
	if n > 0 {
		return m
	}
	return f.impairment().Wrap(m)
}

type lossShare float64

func (s *lossShare) Type() string   { return "SHARE" }
func (s *lossShare) String() string { return fmt.Sprint(float64(*s)) }

func (s *lossShare) Set(text string) error {
	share, err := parseShare(text)
	if err != nil || !(share >= 0 && share <= 1) {
		return errors.New("give a share from 0 to 100%, such as 5% or 0.05")
	}
	*s = lossShare(share)
	return nil
}

type timeSpan time.Duration

func (s *timeSpan) Type() string { return "duration" }

func (s *timeSpan) String() string {
	if *s == 0 {
		return "" // so that the help shows no default
	}
	return time.Duration(*s).String()
}

func (s *timeSpan) Set(text string) error {
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 || span > maxSpan {
		return errors.New("give a time from 0 to 24h, such as 40ms")
	}
	*s = timeSpan(span)
	return nil
}

type freezeList []machine.Freeze

func (l *freezeList) Type() string { return "LENGTH@TIME" }

func (l *freezeList) String() string {
	var words []string
	for _, freeze := range *l {
		words = append(words, fmt.Sprint(freeze.Length, "@", freeze.At))
	}
	return strings.Join(words, ",")
}

func (l *freezeList) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		var length, at timeSpan
		before, after, _ := strings.Cut(word, "@")
		if length.Set(before) != nil || at.Set(after) != nil || length == 0 {
			return errors.New("give LENGTH@TIME, such as 2s@10s, each at most 24h")
		}
		*l = append(*l, machine.Freeze{At: time.Duration(at), Length: time.Duration(length)})
	}
	return nil
}
