package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose from %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

func choiceFlag(command *cobra.Command, value *string, name, short, usage string, allowed ...string) {
	command.Flags().VarP(choice{value, allowed}, name, short, usage)
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// formatFlag adds -T. The first format is the default.
func formatFlag(command *cobra.Command, value *string, formats ...string) {
	*value = formats[0]
	choiceFlag(command, value, "format", "T", "output format", formats...)
}

// count is a flag that takes a number of things. It is 0 when not given.
type count uint

func (c *count) String() string { return fmt.Sprint(uint(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(value string) error {
	n, err := strconv.ParseUint(value, 10, 0)
	if err != nil || n == 0 {
		return errors.New("give a whole number above 0")
	}
	*c = count(n)
	return nil
}

// counts is a flag that takes numbers from a report, repeated or with commas.
type counts []int

func (c *counts) String() string { return strings.Trim(fmt.Sprint([]int(*c)), "[]") }
func (c *counts) Type() string   { return "N" }

func (c *counts) Set(value string) error {
	for word := range strings.SplitSeq(value, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || n < 1 {
			return errors.New("give its number in the report of analyze, from 1")
		}
		*c = append(*c, n)
	}
	return nil
}
