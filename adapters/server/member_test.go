package server_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestMembersBytesAreBounded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member := s.As("member@example.com", "member")
	s.Must(200, "PATCH", "/v1/users/1", `{"max_bytes": 500000}`)
	big := func(name string) string {
		return callTask(name, now, nowhere, `, "retry": {"max_attempts": 1}, "description": "`+strings.Repeat("x", 200_000)+`"`)
	}
	for _, name := range []string{"a", "b"} {
		member.Create(big(name))
		member.AwaitRun(name, task.Failed)
	}
	secret := `{"value": "` + strings.Repeat("x", 60_000) + `"}`
	member.Must(201, "PUT", "/v1/secrets/a", secret)
	s.Restart()
	member.Base = s.Base
	for _, refusal := range []string{member.Must(429, "POST", "/v1/tasks", big("c")), member.Must(429, "PUT", "/v1/secrets/b", secret)} {
		if !strings.Contains(refusal, "max_bytes") {
			t.Errorf("the refusal is %s", refusal)
		}
	}
	member.Must(200, "PUT", "/v1/secrets/a", secret)
	member.Must(204, "DELETE", "/v1/tasks/a", "")
	member.Create(big("c"))
}

func TestMembersWritesAreBounded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member := s.As("member@example.com", "member")
	s.Must(200, "PATCH", "/v1/users/1", `{"max_log_bytes": 250000}`)
	member.Create(callTask("a", later, nowhere, ""))
	edit := func(letter string) string { return `{"description": "` + strings.Repeat(letter, 100_000) + `"}` }
	for _, letter := range []string{"a", "b", "c"} {
		member.Must(200, "PATCH", "/v1/tasks/a", edit(letter))
	}
	if refusal := member.Must(429, "PATCH", "/v1/tasks/a", edit("d")); !strings.Contains(refusal, "max_log_bytes") {
		t.Errorf("the refusal is %s", refusal)
	}
	member.Must(200, "POST", "/v1/tasks/a/pause", "")
	member.Must(200, "POST", "/v1/tasks/a/pause", "", "Idempotency-Key", "nothing to change")
	s.Advance(time.Hour)
	member.Must(200, "PATCH", "/v1/tasks/a", edit("d"))
}

func TestMembersStreamsAreBounded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member := s.As("member@example.com", "member")
	s.Must(200, "PATCH", "/v1/users/1", `{"max_streams": 2}`)
	open := func() (io.Closer, error) {
		response, err := member.API().Do(t.Context(), client.Request{Path: "/v1/events/stream"})
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { _ = response.Body.Close() })
		return response.Body, nil
	}
	var streams []io.Closer
	for range 2 {
		stream, err := open()
		must(t, err)
		streams = append(streams, stream)
	}
	member.Must(429, "GET", "/v1/events/stream", "")
	for range 5 {
		member.Must(200, "GET", "/v1/tasks", "")
	}
	must(t, streams[0].Close())
	servertest.Await(t, "there is room for another stream", func() bool {
		_, err := open()
		return err == nil
	})
}

func TestQueueWithFewSlotsTakesOnlyItsOwners(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member, operator := s.As("member@example.com", "member"), s.As("operator@example.com", "operator")
	inQueue := callTask("", later, nowhere, `, "queue": "mail"`)
	s.Must(201, "PUT", "/v1/queues/mail", `{"concurrency": 2}`)
	member.Must(403, "POST", "/v1/tasks", inQueue)
	operator.Create(inQueue)
	s.Must(422, "PUT", "/v1/queues/mail", `{"concurrency": 2, "owners": ["nobody@example.com"]}`)
	s.Must(200, "PUT", "/v1/queues/mail", `{"concurrency": 2, "owners": ["Member@example.com"]}`)
	member.Create(inQueue)
	s.Create(inQueue)
	operator.Must(403, "POST", "/v1/tasks", inQueue)
	if shown := operator.Must(200, "GET", "/v1/queues/mail", ""); strings.Contains(shown, "member@") {
		t.Errorf("another user's address is shown: %s", shown)
	}
}
