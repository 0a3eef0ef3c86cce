//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// releaseCommands are built only by scripts/release, so that users' binaries do
// not carry a Markdown converter.
func releaseCommands() []*cobra.Command { return []*cobra.Command{newManpagesCommand()} }

func newManpagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manpages DIR",
		Short:  "Write a man page for each command",
		Args:   cobra.ExactArgs(1),
		Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "mpistalls", Manual: "mpistalls manual"}, args[0])
		},
	}
}
