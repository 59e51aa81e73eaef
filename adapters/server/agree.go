package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	json "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/streams/broker"
)

const (
	agreeSubject = broker.InternalPrefix + "agree"
	// objectionTime is how long a starting node waits to be told that it differs.
	objectionTime = 300 * time.Millisecond
	agreeGap      = 10 * time.Second
)

// shared is what all nodes must have alike.
type shared struct {
	Node string
	// These are keyed hashes.
	SecretKey, AdminToken, JWTSecret string
	// Settings holds, by flag, the values that this node's roles make use of.
	Settings map[string]string `json:",omitempty"`
	Revision uint              `json:",omitempty"`
}

// sharedSettings returns the flags whose effect must not depend on which node answers or leads.
func (f *Flags) sharedSettings() map[string]string {
	settings := map[string]string{}
	if f.has(roleAPI) {
		zone, _ := schedule.ParseZone(f.Timezone) // checked at start-up
		settings["--timezone"] = zone.String()
		settings["--open-registration"] = strconv.FormatBool(f.OpenRegistration)
	}
	if f.has(roleScheduler) {
		settings["--run-retention"] = f.RunRetention.String()
		settings["--run-retention-size"] = humanize.Comma(int64(f.RunRetentionSize)) + " bytes"
		settings["--audit-retention"] = f.AuditRetention.String()
	}
	return settings
}

// differs says why this node may not run beside another.
func (own shared) differs(other shared) error {
	return cmp.Or(own.secretsDiffer(other), own.settingsDiffer(other))
}

// settingsDiffer lets a node with a higher revision in, which is how a change is rolled out.
func (own shared) settingsDiffer(other shared) error {
	var found []string
	for _, flag := range slices.Sorted(maps.Keys(own.Settings)) {
		theirs, used := other.Settings[flag]
		if used && theirs != own.Settings[flag] {
			found = append(found, fmt.Sprintf("%s is %s here and %s there", flag, own.Settings[flag], theirs))
		}
	}
	if len(found) == 0 || own.Revision > other.Revision {
		return nil
	}
	return fmt.Errorf("the settings differ from those of the running node %s: %s; give this node the same, "+
		"or to change them restart each node with the new ones and --settings-revision %d",
		other.Node, strings.Join(found, ", "), other.Revision+1)
}

func (own shared) secretsDiffer(other shared) error {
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
	return fmt.Errorf("%s differs from that of the running node %s; give every node the same, and to change it stop them all first",
		flag, other.Node)
}

// agree refuses to join nodes that have another key, token or setting. Running
// nodes are asked, not a record, so a restart of all can change any. Nodes that
// could not hear each other at the start find out later, and say so in their logs.
func (s *Server) agree(ctx context.Context) error {
	if s.Log.Embedded() {
		return nil
	}
	sum := func(secret string) string { return fmt.Sprintf("%x", s.vault.Sum("agree", []byte(secret))[:8]) }
	own := shared{
		Node: s.cfg.NodeName, SecretKey: s.vault.Fingerprint(), AdminToken: sum(s.AdminToken), JWTSecret: sum(s.cfg.JWTSecret),
		Settings: s.cfg.sharedSettings(), Revision: s.cfg.SettingsRevision,
	}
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
			if m.Reply != "" {
				_ = m.Respond(hello) // if this is lost, the later rounds tell
			} else if err := judge(m); err != nil {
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
