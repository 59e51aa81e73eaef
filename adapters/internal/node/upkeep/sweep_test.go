package upkeep_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
)

func TestSweepLeavesJarsAloneDuringAnUpload(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	stored := func() int {
		s.Advance(2 * time.Hour)
		servertest.Check(t, s.Keeper.Tidy(t.Context()))
		objects, err := s.Log.Objects(t.Context(), broker.JarsBucket)
		servertest.Check(t, err)
		return len(objects)
	}
	release, err := s.Keeper.HoldJars(t.Context())
	servertest.Check(t, err)
	servertest.Check(t, blobs.Store{Broker: s.Log.Broker}.PutJar(t.Context(), "sha256:unused", strings.NewReader("bytes")))
	for range 3 {
		if stored() != 1 {
			t.Fatal("the bytes were swept")
		}
	}
	release()
	servertest.Await(t, "the bytes are swept", func() bool { return stored() == 0 })
}

func TestUploadStoresBytesThatWereSweptWhileItCame(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	servertest.Check(t, err)
	_, err = io.WriteString(manifest, "Main-Class: Main\n")
	servertest.Check(t, errors.Join(err, archive.Close()))
	s.Must(201, "PUT", "/v1/jars/old", jar.String())

	caller, err := s.Service.Authenticate(t.Context(), s.Token, "test")
	servertest.Check(t, err)
	upload, err := s.Service.ReceiveJar(caller, &jar)
	servertest.Check(t, err)
	defer upload.Close()
	s.Must(204, "DELETE", "/v1/jars/old", "")
	servertest.Await(t, "the bytes are swept", func() bool {
		s.Advance(2 * time.Hour)
		objects, err := s.Log.Objects(t.Context(), broker.JarsBucket)
		return errors.Join(err, s.Keeper.Tidy(t.Context())) == nil && len(objects) == 0
	})
	saved, _, err := s.Service.SaveJar(t.Context(), caller, "new", upload, false)
	servertest.Check(t, err)
	servertest.Check(t, blobs.Store{Broker: s.Log.Broker}.FetchJar(t.Context(), saved.Digest, io.Discard))
}

func TestBackfillRefusesWhatIsNoLongerKnown(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "a", "schedule": {"cron": "0 0 1 1 *", "end": "2100-01-01"}, ` + servertest.Publishes + `}`)
	s.Must(200, "POST", "/v1/tasks/a/pause", "")
	const thirtyYears = `{"from": "1991-01-01", "to": "2020-01-01"}`
	s.Must(200, "POST", "/v1/tasks/a/backfill", thirtyYears)
	servertest.Await(t, "all have run", func() bool { runs := s.Runs("a"); return len(runs) == 30 && runs[0].Status == "succeeded" })
	expire(s)
	if refusal := s.Must(409, "POST", "/v1/tasks/a/backfill", thirtyYears); !strings.Contains(refusal, "1991-01-01") {
		t.Errorf("the refusal is %s", refusal)
	}
	for body, want := range map[string]string{
		`{"from": "2011-01-01", "to": "2020-01-01"}`: `"runs":0,"left_out":10`,
		`{"from": "1981-01-01", "to": "1990-01-01"}`: `"runs":10,"left_out":0`,
	} {
		if answer := s.Must(200, "POST", "/v1/tasks/a/backfill", body); !strings.Contains(answer, want) {
			t.Errorf("%s answered %s", body, answer)
		}
	}
}
