// Belfry is a job scheduler that can always say what ran, what did not, and why.
package main

import (
	"os"

	"github.com/belfry/belfry/adapters/cli"
	"github.com/belfry/belfry/adapters/sandbox"
	"github.com/belfry/belfry/adapters/server"
)

func main() {
	sandbox.Supervise()
	server.TuneGC()
	os.Exit(cli.Main(os.Args[1:]))
}
