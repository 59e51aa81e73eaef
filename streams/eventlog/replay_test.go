package eventlog

import (
	"bytes"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/belfry/belfry/streams/broker"
)

func wantState(t *testing.T, l Log, a *author) (warnings int) {
	t.Helper()
	s, err := l.Load(t.Context(), a.state.Seq, func(error) { warnings++ })
	must(t, err)
	if !bytes.Equal(snapshotOf(t, s), snapshotOf(t, a.state)) {
		t.Fatalf("the state that was loaded, at %d, is not the writer's, at %d", s.Seq, a.state.Seq)
	}
	return warnings
}

func TestLoadNamesTheDamage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// alter changes the frames, "crcrr", before they are stored, and lose what is stored.
		alter     func(frames []*Frame)
		lose      func(*testing.T, Log, *author)
		witnessed uint64
		want      string
	}{
		"a lost end": {witnessed: 6, want: "ends at message 5, but it had reached message 6"},
		"a lost start": {want: "messages 1 to 2 are missing", lose: func(t *testing.T, l Log, _ *author) {
			must(t, l.Purge(t.Context(), broker.LogStream, "", 3))
		}},
		"a gap that a snapshot covers": {want: "message 2 of BELFRY_LOG is missing", lose: func(t *testing.T, l Log, a *author) {
			must(t, l.SaveSnapshot(t.Context(), a.state))
			must(t, l.Purge(t.Context(), broker.LogStream, broker.RunSubject, 3))
		}},
		"a change that neither stream has": {want: "lacks the changes in message 3", lose: func(t *testing.T, l Log, a *author) {
			must(t, l.SaveSnapshot(t.Context(), a.state))
			must(t, l.Archive(t.Context(), 1))
			must(t, l.Purge(t.Context(), broker.LogStream, "", 4))
		}},
		"a rewritten change": {want: "message 3 do not match their hash", alter: func(frames []*Frame) {
			frames[2].Data = bytes.Replace(frames[2].Data, []byte("example.com"), []byte("example.org"), 1)
		}},
		"a cut line": {want: "line 1 of message 4", alter: func(frames []*Frame) { frames[3].Data = frames[3].Data[:40] }},
		"a run of no task": {want: "in message 4", alter: func(frames []*Frame) {
			frames[3].Data = bytes.Replace(frames[3].Data, []byte(`"task":"0`), []byte(`"task":"f`), 1)
		}},
		"a task without its definition": {want: "line 1 of message 3", alter: func(frames []*Frame) {
			frames[2].Data = bytes.Replace(frames[2].Data, []byte(`"spec"`), []byte(`"speb"`), 1)
		}},
		"an event without its part": {want: "in message 4", alter: func(frames []*Frame) {
			frames[3].Data = bytes.Replace(frames[3].Data, []byte(`"record"`), []byte(`"recorb"`), 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, a := embeddedLog(t), newAuthor(t, "a")
			frames := a.frames("crcrr")
			if c.alter != nil {
				c.alter(frames)
			}
			for _, f := range frames {
				must(t, l.Append(t.Context(), f))
			}
			if c.lose != nil {
				c.lose(t, l, a)
			}
			_, err := l.Load(t.Context(), c.witnessed, func(err error) { t.Error(err) })
			wantDamage(t, err, c.want)
		})
	}
}

func TestLoadPassesOverDamagedSnapshots(t *testing.T) {
	t.Parallel()
	l, a := embeddedLog(t), newAuthor(t, "a")
	for range 3 {
		a.write(l, "cr")
		must(t, l.SaveSnapshot(t.Context(), a.state))
	}
	whole := snapshotOf(t, a.state)
	a.write(l, "rc")
	kept, err := l.Snapshots(t.Context())
	if err != nil || len(kept) != 2 || kept[0].Seq != 6 || kept[1].Seq != 4 {
		t.Fatalf("the snapshots are %v, %v", kept, err)
	}
	must(t, l.Archive(t.Context(), a.state.ChangeSeq))
	must(t, l.Purge(t.Context(), broker.LogStream, "", 5))
	if warnings := wantState(t, l, a); warnings != 0 {
		t.Errorf("sound snapshots gave %d warnings", warnings)
	}

	compress := func(data []byte) []byte {
		var out bytes.Buffer
		w := s2.NewWriter(&out)
		must(t, w.EncodeBuffer(data))
		must(t, w.Close())
		return out.Bytes()
	}
	flipped := compress(whole)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{{}, flipped, compress(whole[:len(whole)-1]), compress(slices.Concat(whole[:9], whole))} {
		must(t, l.PutObject(t.Context(), broker.SnapshotBucket, kept[0].String(), bytes.NewReader(damaged)))
		if warnings := wantState(t, l, a); warnings != 1 {
			t.Errorf("one damaged snapshot gave %d warnings", warnings)
		}
	}
	must(t, l.DeleteObject(t.Context(), broker.SnapshotBucket, kept[1].String()))
	_, err = l.Load(t.Context(), 0, func(error) {})
	wantDamage(t, err, "messages 1 to 4 are missing")
}
