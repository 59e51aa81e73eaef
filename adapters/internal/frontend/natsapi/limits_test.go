package natsapi_test

import (
	"sync"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, "--nats-listen", "127.0.0.1:0")
	stall := s.Stallable()
	s.Restart()
	c := connect(t, s.NATSURL(), s.Token)
	replies := c.listen("_INBOX.flood")
	stall.Lock()
	release := sync.OnceFunc(stall.Unlock)
	defer release()
	const flood = 1024 + 1 // one more than a node has in hand
	for range flood {
		if err := c.PublishRequest("belfry.cmd.queue.put", replies.Subject, []byte(`{"name": "q"}`)); err != nil {
			t.Fatal(err)
		}
	}
	first, err := replies.NextMsg(servertest.Patience)
	if err != nil || first.Header.Get(micro.ErrorCodeHeader) != "503" || first.Header.Get("Retry-After") == "" {
		t.Fatalf("under overload: %v, %+v", err, first)
	}
	// More than a line holds, each too large to be worked on. None may go unanswered.
	const large = 80
	refusals := c.listen("_INBOX.large")
	for range large {
		servertest.Check(t, c.PublishRequest("belfry.cmd.queue.put", refusals.Subject, make([]byte, 1000<<10)))
	}
	for n := range large {
		reply, err := refusals.NextMsg(servertest.Patience)
		if err != nil || n == 0 && reply.Header.Get(micro.ErrorCodeHeader) != "503" {
			t.Fatalf("large command %d: %v, %+v", n, err, reply)
		}
		release()
	}
	for n := range flood - 1 {
		if reply, err := replies.NextMsg(servertest.Patience); err != nil || reply.Header.Get(micro.ErrorCodeHeader) != "" {
			t.Fatalf("command %d of those in hand: %v, %+v", n, err, reply)
		}
	}
	must[api.Task](c, "task.create", "{"+yearly+"}")
}
