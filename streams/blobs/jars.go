// Package blobs stores what is too large for the log: jars, and the output of runs.
package blobs

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/belfry/belfry/streams/broker"
)

// transferTime bounds the copy of one jar.
const transferTime = 10 * time.Minute

// Store is the blobs of one installation.
type Store struct {
	*broker.Broker
}

// PutJar stores a jar under its digest. It is stored anew even if it is there,
// which keeps SweepJars off it and mends a damaged copy.
func (s Store) PutJar(ctx context.Context, digest string, r io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	if err := s.PutObject(ctx, broker.JarsBucket, digest, r); err != nil {
		return fmt.Errorf("store the jar: %w", err)
	}
	return nil
}

// FetchJar copies a jar out, and fails if it does not match its digest.
func (s Store) FetchJar(ctx context.Context, digest string, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	return s.ReadObject(ctx, broker.JarsBucket, digest, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// SweepJars deletes the jars that were stored before a time and are not in use.
func (s Store) SweepJars(ctx context.Context, before time.Time, inUse func(digest string) bool) error {
	objects, err := s.Objects(ctx, broker.JarsBucket)
	for _, o := range objects {
		if err == nil && o.ModTime.Before(before) && !inUse(o.Name) {
			err = s.DeleteObject(ctx, broker.JarsBucket, o.Name)
		}
	}
	return err
}
