package server_test

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/broker"
)

func TestTextThatGrowsWhenEscapedStopsNoProjection(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(callTask("a", now, nowhere, `, "retry": {"max_attempts": 1}, "description": "`+strings.Repeat("<", 250_000)+`"`))
	s.Create(callTask("b", now, nowhere, `, "retry": {"max_attempts": 1}, "notify": {"url": "`+nowhere+"?"+strings.Repeat("&", 250_000)+`"}`))
	servertest.Await(t, "the notice is sent", func() bool {
		return strings.Contains(s.Must(200, "GET", "/v1/events?type=run.notice", ""), "run.notice")
	})
	if v := s.Sound(""); v.Keys+v.Moving != 2 {
		t.Errorf("the bucket has %d tasks", v.Keys)
	}
}

func awaitUnready(s *servertest.Server, reason string) {
	s.T.Helper()
	servertest.Await(s.T, "/readyz says that "+reason, func() bool {
		r := s.Do("GET", "/readyz", "")
		return r.Status == 503 && strings.Contains(r.Body, reason)
	})
}

func awaitReady(s *servertest.Server) {
	s.T.Helper()
	servertest.Await(s.T, "the server is ready", func() bool { return s.Do("GET", "/readyz", "").Status == 200 })
}

func TestReadinessTellsOfAStuckWriter(t *testing.T) {
	t.Parallel()
	s := servertest.New(t)
	stall := s.Stallable()
	s.Restart()
	func() {
		stall.Lock()
		defer stall.Unlock()
		awaitUnready(s, "the log has not moved")
	}()
	awaitReady(s)
}

func TestReadinessTellsOfAStuckProjection(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	stream, err := s.Log.JS.Stream(t.Context(), broker.AuditStream)
	must(t, err)
	limit := func(bytes int32) {
		config := stream.CachedInfo().Config
		config.MaxMsgSize = bytes
		_, err := s.Log.JS.UpdateStream(t.Context(), config)
		must(t, err)
	}
	limit(10)
	s.Create(`{` + servertest.Idle + `}`)
	awaitUnready(s, "has not been written")
	limit(-1)
	awaitReady(s)
}
