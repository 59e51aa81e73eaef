package rest

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/domain/problem"
)

// ReadBody reads a request's body, and refuses one past a limit without reading it all.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, operation.TooLarge(limit)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, operation.TooLarge(limit)
	} else if err != nil {
		return nil, problem.New(problem.Malformed, "the body broke off after %d bytes", body.Len())
	}
	return body.Bytes(), nil
}

// Transfer times. A stream may last for ever, so long as each write is taken.
const (
	uploadTime = 30 * time.Minute
	writeTime  = time.Minute
)

// AllowUpload gives a request the time to send a jar.
func AllowUpload(w http.ResponseWriter) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(uploadTime)) // unsupported only in tests
	_ = control.SetWriteDeadline(time.Now().Add(uploadTime + writeTime))
}

// Stream sends each write at once, and renews the deadline with it.
type Stream struct{ http.ResponseWriter }

func (s Stream) Write(p []byte) (int, error) {
	control := http.NewResponseController(s.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTime))
	n, err := s.ResponseWriter.Write(p)
	err = cmp.Or(err, control.Flush())
	_ = control.SetWriteDeadline(time.Time{}) // the next write may be hours away
	return n, err
}
