package upkeep_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
)

func blocks(dataDir, stream string) []string {
	found, _ := filepath.Glob(filepath.Join(dataDir, "jetstream", "BELFRY", "streams", stream, "msgs", "*.blk"))
	return found
}

// flip changes one byte of a stream's files: the one at an offset from the last place that holds a text.
func flip(t *testing.T, dataDir, stream, text string, offset int) {
	t.Helper()
	for _, path := range blocks(dataDir, stream) {
		data, err := os.ReadFile(path)
		servertest.Check(t, err)
		if at := bytes.LastIndex(data, []byte(text)); at >= 0 {
			data[at+offset] ^= 0x10
			servertest.Check(t, os.WriteFile(path, data, 0o600))
			return
		}
	}
	t.Fatalf("%s does not hold %s", stream, text)
}

func TestOneFlippedByteIsDetected(t *testing.T) {
	t.Parallel()
	type place struct {
		stream, text string
		offset       int
		// trimmed leaves the changes in the audit stream alone, and snapshot puts them behind one.
		trimmed, snapshot bool
	}
	places := []place{
		{stream: broker.LogStream, text: "task-0"}, {stream: broker.LogStream, text: "task-5"}, {stream: broker.LogStream, text: "task-9"},
		{stream: broker.LogStream, text: "Belfry-Hash"}, {stream: broker.LogStream, text: "run.writer_started"},
		{stream: broker.LogStream, text: "task-5", snapshot: true},
		{stream: broker.AuditStream, text: "task-0", trimmed: true}, {stream: broker.AuditStream, text: "task-5", trimmed: true},
	}
	// The length, the sequence and the time that NATS puts before a message's subject.
	for _, offset := range []int{-22, -21, -18, -10} {
		places = append(places, place{stream: broker.LogStream, text: broker.ChangeSubject, offset: offset})
	}
	for _, p := range places {
		for _, crashed := range []bool{false, true} {
			t.Run(fmt.Sprint(p, crashed), func(t *testing.T) {
				t.Parallel()
				s := servertest.Start(t)
				for i := range 10 {
					s.Create(fmt.Sprintf(`{"name": "task-%d", %s}`, i, servertest.Idle))
				}
				if p.trimmed {
					expire(s)
				} else if p.snapshot {
					servertest.Check(t, s.Log.SaveSnapshot(t.Context(), s.Node.State()))
				}
				s.Stop()
				flip(t, s.Config.DataDir, p.stream, p.text, p.offset)
				if crashed { // NATS then has no index to trust, and reads the blocks
					servertest.Check(t, os.Remove(filepath.Join(filepath.Dir(blocks(s.Config.DataDir, p.stream)[0]), "index.db")))
				}
				s.Config.Logger = zerolog.Nop()
				started, err := server.Start(t.Context(), s.Config)
				if err != nil {
					if !errors.Is(err, problem.Damaged) || !strings.Contains(err.Error(), "belfry restore") {
						t.Errorf("the start failed with %v", err)
					}
					return
				}
				defer started.Stop()
				// A start does not read what a snapshot covers.
				v := servertest.Client{T: t, Base: started.URL, Token: started.AdminToken}.Verify("")
				if len(v.Problems) == 0 || !p.trimmed && !p.snapshot {
					t.Errorf("the server started, and verify gave %+v", v)
				}
			})
		}
	}
}

func TestALostAuditStreamStopsTheStart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{` + servertest.Idle + `}`)
	expire(s)
	s.Stop()
	servertest.Check(t, os.RemoveAll(filepath.Dir(filepath.Dir(blocks(s.Config.DataDir, broker.AuditStream)[0]))))
	if _, err := server.Start(t.Context(), s.Config); !errors.Is(err, problem.Damaged) {
		t.Errorf("the start gave %v", err)
	}
}

func TestADamagedSnapshotFallsBackToTheOneBefore(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	expire(s)
	s.Create(`{"name": "only-in-the-newest", ` + servertest.Idle + `}`)
	servertest.Check(t, s.Log.SaveSnapshot(t.Context(), s.Node.State()))
	s.Stop()
	flip(t, s.Config.DataDir, broker.SnapshotStream, "only-in", 0)
	s.Restart()
	s.Must(200, "GET", "/v1/tasks/only-in-the-newest", "")
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	for name, renew := range map[string]func(eventlog.Log, uint64) error{
		"stream": func(log eventlog.Log, _ uint64) error {
			cfg := log.StreamConfig(broker.LogStream)
			cfg.Metadata["belfry.format"] = strconv.Itoa(ledger.Format + 1)
			_, err := log.JS.UpdateStream(t.Context(), cfg)
			return err
		},
		"frame": func(log eventlog.Log, seq uint64) error {
			m := (&eventlog.Frame{Seq: seq}).Msg(broker.RunSubject)
			m.Header.Set("Belfry-Format", strconv.Itoa(ledger.Format+1))
			_, err := log.JS.PublishMsg(t.Context(), m)
			return err
		},
	} {
		s := servertest.Start(t)
		s.Stop()
		b, err := broker.Open(t.Context(), broker.Config{Dir: s.Config.DataDir})
		servertest.Check(t, err)
		end, err := b.State(t.Context(), broker.LogStream)
		servertest.Check(t, errors.Join(err, renew(eventlog.Log{Broker: b}, end.LastSeq+1)))
		b.Close()
		if _, err := server.Start(t.Context(), s.Config); !errors.Is(err, ledger.ErrNewerFormat) {
			t.Errorf("a newer %s gave %v", name, err)
		}
	}
}
