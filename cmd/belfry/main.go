// Belfry is a job scheduler that can always say what ran, what did not, and why.
package main

import (
	"os"

	"github.com/belfry/belfry/adapters/cli"
	"github.com/belfry/belfry/adapters/server"
)

func main() {
	server.InitProcess()
	os.Exit(cli.Main(os.Args[1:]))
}
