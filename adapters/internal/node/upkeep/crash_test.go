package upkeep_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

func blockSizes(dataDir, stream string) (sizes string) {
	for _, path := range blocks(dataDir, stream) {
		if info, err := os.Stat(path); err == nil {
			sizes += fmt.Sprint(info.Size(), " ")
		}
	}
	return sizes
}

// With a retention of a second, snapshots and trims follow each other without
// end. The kill comes as soon as a stream's files change: a snapshot's first
// chunk, or the outcomes that a trim saves just before it purges.
func TestKillDuringASnapshotOrATrimLosesNothing(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t, "--run-retention", "1s")
	const standing = 3020
	createMany(p.Client, standing-20, servertest.Idle)
	createMany(p.Client, 20, `"schedule": {"every": "1s"}, `+servertest.Publishes)
	var acknowledged []string
	for _, stream := range []string{broker.SnapshotStream, broker.KeptStream, broker.SnapshotStream, broker.KeptStream} {
		var writer sync.WaitGroup
		ctx, stop := context.WithTimeout(t.Context(), servertest.Patience)
		c := p.API()
		writer.Go(func() {
			for ctx.Err() == nil {
				spec := task.Spec{Action: task.Action{NATS: &task.NATSAction{Subject: "belfry.out.x"}}}
				spec.Schedule.At = "2200-01-01T00:00:00Z"
				if made, err := client.Call[api.Task](ctx, c, client.Request{Method: "POST", Path: "/v1/tasks", JSON: spec}); err == nil {
					acknowledged = append(acknowledged, made.ID)
				}
			}
		})
		for before := blockSizes(p.Dir, stream); blockSizes(p.Dir, stream) == before; {
			if ctx.Err() != nil {
				t.Fatalf("%s was never written", stream)
			}
		}
		p.Kill()
		stop()
		writer.Wait()
		p.Start()
	}
	held := map[string]bool{}
	for page := (api.Page[api.Task]{}); len(held) == 0 || page.Next != ""; {
		page = servertest.Call[api.Page[api.Task]](p.Client, "GET", "/v1/tasks?limit=1000&cursor="+page.Next, "")
		for _, v := range page.Items {
			held[v.ID] = true
		}
	}
	for _, id := range acknowledged {
		if !held[id] {
			t.Fatalf("the task %s was lost", id)
		}
	}
	if v := p.Sound(""); len(held) < standing+len(acknowledged) || v.Changes != len(held) || v.ReplayedAfter == 0 {
		t.Errorf("%d tasks are left of %d, and verify gave %+v", len(held), standing+len(acknowledged), v)
	}
}
