package service

import (
	"context"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
)

// Cluster returns the nodes, the leader and the load.
func (s *Service) Cluster(ctx context.Context, c *Caller) (api.Cluster, error) {
	if err := c.MustWatch("seeing the cluster"); err != nil {
		return api.Cluster{}, err
	}
	load := s.load(ctx, c)
	v := api.Cluster{Seq: c.state.Seq, Restored: c.state.Restored, Queues: c.queues(load), Problems: s.cfg.Problems()}
	for _, peer := range s.cfg.Node.Peers() {
		node := api.Node{Name: peer.Name, Roles: peer.Roles, Leader: peer.Leading && peer.Epoch >= c.state.Epoch}
		if peer.Seq != 0 { // a node that only runs jobs does not follow the log
			node.Lag = v.Seq - min(v.Seq, peer.Seq)
		}
		if node.Leader {
			v.Leader = node.Name
		}
		for _, e := range load.Executors {
			if strings.HasSuffix(e.ID, peer.ID) {
				node.Queues, node.Java, node.Running = e.Queues, e.Java, e.Running
			}
		}
		v.Nodes = append(v.Nodes, node)
	}
	return v, nil
}

// Release lets a restored server start runs again.
func (s *Service) Release(ctx context.Context, c *Caller, given api.Release) error {
	var invalid error
	if given.Missed != "run" && given.Missed != "skip" {
		invalid = problem.Field("missed", "must be run or skip")
	}
	_, err := s.apply(ctx, c, "releasing a restored server", &ledger.Release{Skip: given.Missed == "skip"}, invalid)
	return err
}

// MayScrape judges a token for /metrics. The admin token needs no state, so it
// also works during a failover, and on a node that only runs jobs.
func (s *Service) MayScrape(ctx context.Context, token string) error {
	if same(token, s.cfg.AdminToken) {
		return nil
	}
	c, err := s.Authenticate(ctx, token, "")
	if err != nil {
		return err
	}
	return c.MustWatch("reading the metrics")
}
