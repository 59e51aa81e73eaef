package natsapi_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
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

func TestCommandsCountAmongAMembersRequests(t *testing.T) {
	t.Parallel()
	s := start(t)
	member := s.As("member@example.com", "member")
	s.Must(200, "PATCH", "/v1/users/1", `{"max_streams": 1}`)
	c := connect(t, s.NATSURL(), member.Token)
	for range 3 {
		must[api.Task](c, "task.create", "{"+yearly+"}")
	}

	// A request whose body has been asked for, and never comes, holds the only place.
	slow, err := net.Dial("tcp", strings.TrimPrefix(s.Base, "http://"))
	servertest.Check(t, err)
	defer slow.Close()
	_, err = fmt.Fprintf(slow, "POST /v1/tasks HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"+
		"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n", slow.RemoteAddr(), member.Token)
	servertest.Check(t, err)
	if line, err := bufio.NewReader(slow).ReadString('\n'); !strings.Contains(line, "100 Continue") {
		t.Fatalf("the slow request got %q, %v", line, err)
	}
	if status, answer := c.ask("task.create", "{"+yearly+"}"); status != "429" || !strings.Contains(answer, "max_streams") {
		t.Errorf("with no place free, a command got %q: %s", status, answer)
	}
	servertest.Check(t, slow.Close())
	must[api.Task](c, "task.create", "{"+yearly+"}")
}
