package server

import "github.com/belfry/belfry/adapters/internal/action/sandbox"

// InitProcess comes first in the main function of a program that serves. In a
// process that was started to supervise a job, it does that and never returns.
func InitProcess() {
	sandbox.Supervise()
	tuneGC()
}
