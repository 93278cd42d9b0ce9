package command

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	formatText = "text"
	formatJSON = "json"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// addChoice adds a flag whose default is the first of allowed.
func addChoice(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *choice {
	flag := &choice{value: allowed[0], allowed: allowed}
	cmd.Flags().VarP(flag, name, shorthand, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

func addOutput(cmd *cobra.Command, moreFormats ...string) *choice {
	return addChoice(cmd, "output", "o", "output format", append([]string{formatText, formatJSON}, moreFormats...)...)
}

func writeJSON[T any](out io.Writer, value T) error {
	// This encoder writes as it goes, where the standard one would hold a large report in memory twice.
	return json.MarshalEncode(jsontext.NewEncoder(out, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  ")), value)
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
