package server_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// bucket reads the tasks in the KV bucket as any NATS client would.
func bucket(t *testing.T, s *servertest.Server) map[string]string {
	values := map[string]string{}
	kv, err := s.Log.JS.KeyValue(t.Context(), broker.TasksBucket)
	if err != nil {
		return values
	}
	keys, _ := kv.Keys(t.Context())
	for _, key := range keys {
		if entry, err := kv.Get(t.Context(), key); err == nil && strings.HasPrefix(key, "task.") {
			values[key] = string(entry.Value())
		}
	}
	return values
}

func TestDeletedBucketComesBackTheSame(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	ran, paused := s.Create(callTask("ran", now, r.URL+"/200", "")), s.Create(callTask("paused", later, r.URL+"/private", ""))
	s.Create(callTask("deleted", later, nowhere, ""))
	servertest.Await(t, "the bucket has the tasks", func() bool { return len(bucket(t, s)) == 3 })
	s.AwaitRun("ran", task.Succeeded)
	s.Must(204, "DELETE", "/v1/tasks/deleted", "")
	s.Must(200, "POST", "/v1/tasks/paused/pause", "")
	var want map[string]string
	servertest.Await(t, "the bucket has followed", func() bool {
		want = bucket(t, s)
		return len(want) == 2 && strings.Contains(want["task."+ran.ID], `"completed"`) &&
			strings.Contains(want["task."+paused.ID], `"status":"paused"`)
	})
	if strings.Contains(want["task."+paused.ID], "private") {
		t.Error("the bucket shows more than an auditor may see")
	}
	if err := s.Log.JS.DeleteKeyValue(t.Context(), broker.TasksBucket); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	servertest.Await(t, "the bucket is back", func() bool { return maps.Equal(bucket(t, s), want) })
}

func TestDeletedConsumerComesBack(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	if err := s.Log.JS.DeleteConsumer(t.Context(), broker.LogStream, "due-requests"); err != nil {
		t.Fatal(err)
	}
	s.Create(callTask("a", now, r.URL+"/200", ""))
	if run := s.AwaitRun("a", task.Succeeded); run.Attempt != 1 {
		t.Errorf("the run is %+v", run)
	}
}
