package webhook

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
)

// response is what an attempt needs of an answer.
type response struct {
	// status is zero until the head has been read.
	status int
	// body is the start of the body, and size counts all of it that arrived.
	body       []byte
	size       int64
	retryAfter time.Duration
	location   string
	// reusable means that the answer was read to its end, and nothing beyond.
	reusable bool
}

// buffers serve one exchange. They are pooled apart from connections, so that
// an idle connection holds none.
type buffers struct {
	out []byte
	// wire reads the connection. parsed is what net/http reads: unread, which is the rest of head, and then wire.
	wire, parsed *bufio.Reader
	head, unread []byte
}

// bufferSize also bounds a chunk's size line.
const bufferSize = 16 << 10

var bufferPool = sync.Pool{New: func() any {
	return &buffers{wire: bufio.NewReaderSize(nil, bufferSize), parsed: bufio.NewReaderSize(nil, bufferSize)}
}}

// headRequest tells net/http that no body follows.
var headRequest = &http.Request{Method: http.MethodHead}

// Read feeds parsed.
func (b *buffers) Read(p []byte) (int, error) {
	if len(b.unread) == 0 {
		return b.wire.Read(p)
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// read reads an answer to its end, since many servers abort the work when the
// caller hangs up. With an error it returns what had come by then.
func (b *buffers) read(from io.Reader, method string) (response, error) {
	b.wire.Reset(from)
	answer, err := b.readHead(method) //nolint:bodyclose // it is read to its end, or the connection is closed
	if err != nil {
		return response{}, err
	}
	r := response{status: answer.StatusCode}
	if r.status >= http.StatusMultipleChoices {
		r.location = answer.Header.Get("Location")
		r.retryAfter = parseRetryAfter(answer.Header.Get("Retry-After"), time.Now())
	}
	switch {
	case answer.Body == http.NoBody:
	case len(answer.TransferEncoding) > 0:
		chunks := chunkReader{wire: b.parsed}
		err = r.readBody(&chunks, -1)
		answer.Close = answer.Close || !chunks.clean
	default:
		err = r.readBody(answer.Body, answer.ContentLength)
	}
	r.reusable = err == nil && r.status >= http.StatusOK && !answer.Close && b.wire.Buffered()+b.parsed.Buffered() == 0
	return r, err
}

// readHead passes over interim responses.
func (b *buffers) readHead(method string) (answer *http.Response, err error) {
	var request *http.Request
	if method == http.MethodHead {
		request = headRequest
	}
	for {
		if b.head, err = appendHead(b.head[:0], b.wire); err != nil {
			return nil, err
		}
		b.unread = b.head
		b.parsed.Reset(b)
		answer, err = http.ReadResponse(b.parsed, request)
		switch {
		case err != nil || answer.StatusCode < http.StatusContinue:
			return nil, errNotHTTP
		case answer.StatusCode >= http.StatusOK || answer.StatusCode == http.StatusSwitchingProtocols:
			return answer, nil
		}
	}
}

// readBody takes a negative length for one that is not declared.
func (r *response) readBody(body io.Reader, length int64) (err error) {
	if length >= 0 && length <= bufferSize {
		r.body = make([]byte, length)
		n, err := io.ReadFull(body, r.body)
		r.body, r.size = r.body[:n], int64(n)
		return err
	}
	r.body, err = io.ReadAll(io.LimitReader(body, action.MaxBody))
	if err == nil && len(r.body) == action.MaxBody {
		r.size, err = io.Copy(io.Discard, body)
	}
	r.size += int64(len(r.body))
	return err
}

// parseRetryAfter returns zero for a value that is missing, malformed or past.
func parseRetryAfter(value string, now time.Time) time.Duration {
	// Too large a number gives the largest that fits, which is some 136 years.
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}
