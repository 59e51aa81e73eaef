package broker

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// objectChunk keeps fsyncs few, and stays under the 1 MiB that NATS allows by default.
const objectChunk = 512 << 10

func (b *Broker) objectStore(ctx context.Context, bucket string) (store jetstream.ObjectStore, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*RequestTimeout)
	defer cancel()
	err = Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		store, err = b.JS.ObjectStore(ctx, bucket)
		return b.retryIfMissing(err)
	})
	return store, err
}

// Objects lists a bucket's objects.
func (b *Broker) Objects(ctx context.Context, bucket string) ([]*jetstream.ObjectInfo, error) {
	store, err := b.objectStore(ctx, bucket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*RequestTimeout)
	defer cancel()
	objects, err := store.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	return objects, err
}

// PutObject streams an object into a bucket.
func (b *Broker) PutObject(ctx context.Context, bucket, name string, r io.Reader) error {
	store, err := b.objectStore(ctx, bucket)
	if err == nil {
		_, err = store.Put(ctx, jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: objectChunk}},
			&pacedReader{r: r, wait: func() error {
				return b.awaitChunks(ctx, bucket)
			}})
	}
	return err
}

// chunksAhead bounds the chunks that are sent and not yet stored. The client
// library sends as fast as it reads, and NATS refuses a stream's backlog past 128 MiB.
const chunksAhead = 16

// pacedReader waits each time that chunksAhead have been read.
type pacedReader struct {
	r     io.Reader
	wait  func() error
	ahead int
}

func (p *pacedReader) Read(to []byte) (int, error) {
	if p.ahead >= chunksAhead*objectChunk {
		if err := p.wait(); err != nil {
			return 0, err
		}
		p.ahead = 0
	}
	n, err := p.r.Read(to)
	p.ahead += n
	return n, err
}

// awaitChunks returns once a bucket has taken what was sent to it: it queues a
// message behind that, which the stream is sure to refuse.
func (b *Broker) awaitChunks(ctx context.Context, bucket string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*RequestTimeout)
	defer cancel()
	_, err := b.JS.Publish(ctx, "$O."+bucket+".C.pace", nil, jetstream.WithExpectStream("none"))
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return nil
	}
	return err
}

// ReadObject streams an object to use, and then checks the whole against its
// digest. It reads a few chunks at a time, where the client library would let
// the whole object pile up in memory behind a slow reader.
func (b *Broker) ReadObject(ctx context.Context, bucket, name string, use func(io.Reader) error) error {
	store, err := b.objectStore(ctx, bucket)
	if err != nil {
		return err
	}
	info, err := store.GetInfo(ctx, name)
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(b.copyChunks(ctx, info, w)) }()
	if err = use(r); err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return err
}

func (b *Broker) copyChunks(ctx context.Context, info *jetstream.ObjectInfo, w io.Writer) error {
	sum := sha256.New()
	w = io.MultiWriter(w, sum)
	for from, left := uint64(1), int(info.Chunks); left > 0; {
		chunks, err := b.Read(ctx, "OBJ_"+info.Bucket, "$O."+info.Bucket+".C."+info.NUID, from, left)
		if err != nil {
			return err
		}
		if len(chunks) == 0 {
			return fmt.Errorf("%d chunks of the object are missing", left)
		}
		for _, chunk := range chunks {
			if _, err := w.Write(chunk.Data); err != nil {
				return err
			}
			from, left = chunk.Sequence+1, left-1
		}
	}
	if jetstream.GetObjectDigestValue(sum) != info.Digest {
		return jetstream.ErrDigestMismatch
	}
	return nil
}

// SweepChunks removes what is left of objects whose writer died before a time.
func (b *Broker) SweepChunks(ctx context.Context, bucket string, before time.Time) error {
	stream, err := b.Ensure(ctx, "OBJ_"+bucket)
	if err != nil {
		return err
	}
	prefix := "$O." + bucket + ".C."
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+">"))
	if err != nil {
		return err
	}
	objects, err := b.Objects(ctx, bucket)
	if err != nil {
		return err
	}
	for _, o := range objects {
		delete(info.State.Subjects, prefix+o.NUID)
	}
	for subject := range info.State.Subjects {
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if err == nil && last.Time.Before(before) {
			err = b.Purge(ctx, "OBJ_"+bucket, subject, 0)
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
	}
	return nil
}

// DeleteObject removes an object and leaves no marker behind.
func (b *Broker) DeleteObject(ctx context.Context, bucket, name string) error {
	store, err := b.objectStore(ctx, bucket)
	if err == nil {
		err = store.Delete(ctx, name)
	}
	if err != nil {
		return err
	}
	return b.Purge(ctx, "OBJ_"+bucket, "$O."+bucket+".M."+base64.URLEncoding.EncodeToString([]byte(name)), 0)
}
