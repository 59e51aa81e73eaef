package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// bullSystem talks to bullmq/peer.js, which both adds and works the jobs.
type bullSystem struct{ *child }

// bullRequest asks for a plan to be created, or without one for the counts.
type bullRequest struct {
	Plan *plan `json:"plan,omitempty"`
	Pace pace  `json:"pace"`
}

type bullReply struct {
	timing
	counts
	Error string `json:"error"`
}

func startBull(ctx context.Context, b *bench, g *group, t tuning) (system, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, fmt.Errorf("node is %w", errMissing)
	}
	if _, err := os.Stat(filepath.Join(b.bullDir, "node_modules", "bullmq")); err != nil {
		return nil, fmt.Errorf("its package is %w: run npm ci in %s", errMissing, b.bullDir)
	}
	address, err := startRedis(ctx, g)
	if err != nil {
		return nil, err
	}
	c, err := g.launchChild(role{bullName, address, t}, node, filepath.Join(b.bullDir, "peer.js"))
	return bullSystem{c}, err
}

func (s bullSystem) ask(request bullRequest) (reply bullReply, err error) {
	if err = s.requests.Encode(request); err == nil {
		err = s.replies.Decode(&reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply, err
}

func (s bullSystem) create(_ context.Context, p plan, how pace) (timing, error) {
	reply, err := s.ask(bullRequest{&p, how})
	return reply.timing, err
}

func (s bullSystem) counts(context.Context) (counts, error) {
	reply, err := s.ask(bullRequest{})
	return reply.counts, err
}

func (bullSystem) close() {}
