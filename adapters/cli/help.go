package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// help is a command's long help: a paragraph, which may be empty, and examples.
func help(about string, examples ...string) string {
	return strings.TrimSpace(about + "\n\nExamples:\n\n\t" + strings.Join(examples, "\n\t"))
}

// printHelp puts the flags that most commands share last, where they hide nothing.
func printHelp(options kong.HelpOptions, c *kong.Context) error {
	if node := c.Selected(); node != nil {
		shared := func(f *kong.Flag) int {
			if f.Group != nil && f.Group.Key == "Connection" {
				return 1
			}
			return 0
		}
		slices.SortStableFunc(node.Flags, func(a, b *kong.Flag) int { return shared(a) - shared(b) })
	}
	return kong.DefaultHelpPrinter(options, c)
}
