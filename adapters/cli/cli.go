// Package cli is the belfry command.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the server."`
}

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	var root commands
	parser := kong.Must(&root, kong.Name("belfry"), kong.Description("Belfry runs jars, HTTP calls and commands on calendar schedules."), kong.DefaultEnvars("BELFRY"))
	chosen, err := parser.Parse(args)
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
		chosen.BindTo(ctx, (*context.Context)(nil))
		err = chosen.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "belfry:", err)
		return 1
	}
	return 0
}
