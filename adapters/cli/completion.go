package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

// A slow server must not hold a keyboard up.
const (
	completionTime  = 2 * time.Second
	completionNames = 200
)

// Each script hands the line so far to belfry, and offers files if that has nothing.
var completionScripts = map[string]string{
	"bash": `_belfry() {
    local IFS=$'\n'
    COMPREPLY=($("$1" __complete -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _belfry belfry
`,
	"zsh": `#compdef belfry
_belfry() {
    local -a found
    found=(${(f)"$(belfry __complete -- "${words[1,CURRENT]}" 2>/dev/null)"})
    if (( ${#found} )); then compadd -a found; else _files; fi
}
compdef _belfry belfry
`,
	"fish": `function __belfry_complete
    set -l found (belfry __complete -- (commandline -cp) 2>/dev/null)
    if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path (commandline -ct); end
end
complete -c belfry -f -a '(__belfry_complete)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return help("It completes commands, flags, and the names of tasks, jars, calendars, queues, secrets and users. "+
		"Put the line for your shell in ~/.bashrc, in ~/.zshrc after compinit, or in ~/.config/fish/config.fish.",
		"source <(belfry completion bash)", "source <(belfry completion zsh)", "belfry completion fish | source")
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

// completeCommand lists what the last word of a line may become.
type completeCommand struct {
	Line string `arg:""`
	remote
}

func (c *completeCommand) Run(ctx context.Context, k *kong.Context) error {
	words := strings.Fields(c.Line + "\x00") // so that a line which ends in a blank ends in a word
	if len(words) < 2 || slices.Contains(words[:len(words)-1], "--") {
		return nil
	}
	typed := strings.TrimSuffix(words[len(words)-1], "\x00")
	for _, choice := range c.choices(ctx, k.Model.Node, words[1:len(words)-1], typed) {
		if strings.HasPrefix(choice, typed) {
			say("%s", choice)
		}
	}
	return nil
}

func (c *completeCommand) choices(ctx context.Context, node *kong.Node, before []string, typed string) (choices []string) {
	var value *kong.Value
	given := 0
	for _, word := range before {
		flag := slices.IndexFunc(node.Flags, func(f *kong.Flag) bool { return word == "--"+f.Name || word == "-"+string(f.Short) })
		switch child := childOf(node, word); {
		case value != nil:
			if value.Name == "data-dir" {
				c.DataDir = kong.ExpandPath(word)
			}
			value = nil
		case child != nil:
			node = child
		case flag >= 0 && !node.Flags[flag].IsBool():
			value = node.Flags[flag].Value
		case !strings.HasPrefix(word, "-"):
			given++
		}
	}
	if value == nil && strings.HasPrefix(typed, "-") {
		for _, f := range node.Flags {
			choices = append(choices, "--"+f.Name)
		}
		return append(choices, "--help")
	}
	if last := len(node.Positional) - 1; value == nil && last >= 0 && (given <= last || node.Positional[last].IsCumulative()) {
		value = node.Positional[min(given, last)]
	}
	switch {
	case value != nil && value.Enum != "":
		return value.EnumSlice()
	case value != nil:
		return c.stored(ctx, value.Name, typed)
	}
	for _, child := range node.Children {
		if !child.Hidden {
			choices = append(choices, child.Name)
		}
	}
	return choices
}

// stored lists the server's objects of the kind that an argument or a flag is named after.
func (c *completeCommand) stored(ctx context.Context, kind, typed string) []string {
	server, err := c.connect()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	switch own := ownedBy(server, ""); kind {
	case "task":
		return namesOf(own.Tasks(ctx, client.TaskFilter{Search: typed}), titleOf)
	case "jar":
		return namesOf(own.Jars(ctx), func(j api.Jar) string { return j.Name })
	case "secret":
		return namesOf(own.Secrets(ctx), func(s api.Secret) string { return s.Name })
	case "calendar":
		return namesOf(server.Calendars(ctx), func(c api.Calendar) string { return c.Name })
	case "queue":
		return namesOf(server.Queues(ctx), func(q api.Queue) string { return q.Name })
	case "user", "owner", "actor":
		return namesOf(server.Users(ctx), func(u api.User) string { return u.Email })
	}
	return nil
}

func namesOf[T any](items iter.Seq2[T, error], name func(T) string) (names []string) {
	all, _ := client.Collect(items, completionNames) // a refusal offers nothing
	for _, item := range all {
		names = append(names, name(item))
	}
	return names
}
