package server

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/streams/broker"
)

const (
	agreeSubject = broker.InternalPrefix + "agree"
	// objectionTime is how long a starting node waits to be told that it differs.
	objectionTime = 300 * time.Millisecond
	agreeGap      = 10 * time.Second
)

// shared is what all nodes must have alike, as keyed hashes.
type shared struct {
	Node                             string
	SecretKey, AdminToken, JWTSecret string
}

func (own shared) differs(other shared) error {
	var flag string
	switch {
	case own.SecretKey != other.SecretKey:
		flag = "--secret-key"
	case own.AdminToken != other.AdminToken:
		flag = "--admin-token"
	case own.JWTSecret != other.JWTSecret:
		flag = "--jwt-secret"
	default:
		return nil
	}
	return fmt.Errorf("%s differs from that of the running node %s; give every node the same, and to change it stop them all first", flag, other.Node)
}

// agree refuses to join nodes that have another key or token. Running nodes are
// asked, not a record, so a token can be changed by a restart. Nodes that could
// not hear each other at the start find out later, and say so in their logs.
func (s *Server) agree(ctx context.Context) error {
	if s.Log.Embedded() {
		return nil
	}
	sum := func(secret string) string { return fmt.Sprintf("%x", s.vault.Sum("agree", []byte(secret))[:8]) }
	own := shared{s.cfg.NodeName, s.vault.Fingerprint(), sum(s.AdminToken), sum(s.cfg.JWTSecret)}
	hello, _ := json.Marshal(own)
	judge := func(m *nats.Msg) error {
		var other shared
		if json.Unmarshal(m.Data, &other) != nil {
			return nil
		}
		return own.differs(other)
	}
	conn := s.Log.Conn
	first := conn.NewInbox()
	for subject, take := range map[string]nats.MsgHandler{
		agreeSubject: func(m *nats.Msg) {
			if err := judge(m); err != nil && m.Reply != "" {
				_ = m.Respond(hello) // if this is lost, the later rounds tell
			} else if err != nil {
				s.cfg.Logger.Error().Err(err).Msg("the nodes disagree")
			}
		},
		first: func(m *nats.Msg) {
			if err := judge(m); err != nil {
				s.fail(err) // also when the start has stopped waiting
			}
		},
	} {
		if _, err := conn.Subscribe(subject, take); err != nil {
			return err
		}
	}
	if err := conn.PublishRequest(agreeSubject, first, hello); err != nil {
		return err
	}
	select {
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(objectionTime):
	}
	s.background(func(ctx context.Context) error {
		for tick := time.Tick(agreeGap); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-tick:
				_ = conn.Publish(agreeSubject, hello) // there is another round
			}
		}
	})
	return nil
}
