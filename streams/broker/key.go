package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// KeySubject holds the fingerprint of the secret key. It lies in the stream of
// kept outcomes, where the first node to write it wins, and a backup takes it along.
const KeySubject = KeptPrefix + "secret.key"

// ErrOtherKey refuses a node whose secret key is not the one that the data was written with.
var ErrOtherKey = errors.New("--secret-key is not the key that this data was written with; " +
	"give that key (on a cluster, the same to every node), or start once with --replace-secret-key and save every secret again")

// CheckKey records the secret key's fingerprint, or compares it with the recorded one.
func (b *Broker) CheckKey(ctx context.Context, fingerprint string, replace bool) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	if err := b.CheckWhole(ctx); err != nil {
		return err // the fingerprint may be yet to come
	}
	stream, err := b.Ensure(ctx, KeptStream)
	if err != nil {
		return err
	}
	return Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		var last uint64
		switch m, err := stream.GetLastMsgForSubject(ctx, KeySubject); {
		case errors.Is(err, jetstream.ErrMsgNotFound):
		case err != nil || string(m.Data) == fingerprint:
			return err
		case !replace:
			return ErrOtherKey
		default:
			last = m.Sequence
		}
		if _, err := b.JS.Publish(ctx, KeySubject, []byte(fingerprint), jetstream.WithExpectLastSequencePerSubject(last)); err != nil {
			return fmt.Errorf("%w: %w", ErrAgain, err) // another node may have been quicker
		}
		return nil
	})
}
