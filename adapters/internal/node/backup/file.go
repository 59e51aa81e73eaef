// Package backup copies a running installation into one file, and puts such a
// file back into an empty one.
package backup

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/ledger"
)

// A file is this line and then one zstd frame, which has a checksum. The frame
// holds a gob stream: a Summary, records, and a record that ends them.
const magic = "Belfry backup\n"

// Summary says what a backup holds.
type Summary struct {
	Format int `json:"format"`
	// Taken is the last moment that it knows of.
	Taken time.Time `json:"taken"`
	// It holds the log's messages from FirstSeq to Seq.
	FirstSeq uint64 `json:"first_seq"`
	Seq      uint64 `json:"seq"`
	HeadHash string `json:"head_hash"`
	Tasks    int    `json:"tasks"`
	Secrets  int    `json:"secrets"`
	// KeyFingerprint tells which secret key goes with it.
	KeyFingerprint string `json:"key_fingerprint"`
}

// record is a stream's message, or a piece of a bucket's object. An empty piece ends the object.
type record struct {
	Stream, Bucket string
	// Name is the message's subject or the object's name.
	Name   string
	Header nats.Header
	Data   []byte

	End bool
	// Failure is why the server could not finish.
	Failure string
}

// ErrNotBackup refuses a file of another kind.
var ErrNotBackup = errors.New("this is not a Belfry backup")

// Sniff reads a file's first bytes, and returns ErrNotBackup unless they are a backup's.
func Sniff(r io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(r, int64(len(magic))))
	if err == nil && string(start) != magic {
		return ErrNotBackup
	}
	return err
}

type reader struct {
	Summary
	packed  *zstd.Decoder
	records *gob.Decoder
}

func open(file io.Reader) (r *reader, err error) {
	if err := Sniff(file); err != nil {
		return nil, err
	}
	r = new(reader)
	// With one thread the decoder starts no goroutine, and needs no closing.
	if r.packed, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1)); err != nil {
		return nil, err
	}
	r.records = gob.NewDecoder(r.packed)
	if err := r.records.Decode(&r.Summary); err != nil {
		return nil, broken(err)
	}
	if r.Format > ledger.Format {
		return nil, fmt.Errorf("the backup has format %d: %w", r.Format, ledger.ErrNewerFormat)
	}
	return r, nil
}

func broken(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the backup is cut off before its end")
	}
	return fmt.Errorf("the backup is damaged: %w", err)
}

// next returns the end record only after the checksum has been found right.
func (r *reader) next() (rec record, err error) {
	if err = r.records.Decode(&rec); err == nil && rec.End {
		_, err = io.Copy(io.Discard, r.packed)
	}
	switch {
	case err != nil:
		return rec, broken(err)
	case rec.Failure != "":
		return rec, fmt.Errorf("the server could not finish the backup: %s", rec.Failure)
	}
	return rec, nil
}

// Check reads a backup to its end, and refuses one that is not whole.
func Check(file io.Reader) (Summary, error) {
	r, err := open(file)
	if err != nil {
		return Summary{}, err
	}
	for {
		if rec, err := r.next(); err != nil || rec.End {
			return r.Summary, err
		}
	}
}
