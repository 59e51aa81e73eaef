package webhook

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/adapters/action"
)

const (
	// maxHeader bounds a response's status line and headers.
	maxHeader = 32 << 10
	// maxInterim bounds the 1xx responses before the real one.
	maxInterim = 16
	// These are fasthttp's content lengths for a body whose length is not declared.
	chunked, untilClose = -1, -2
)

// response is what an attempt needs of an answer.
type response struct {
	status     int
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
	out    []byte
	in     *bufio.Reader
	header fasthttp.ResponseHeader
}

var bufferPool = sync.Pool{New: func() any { return &buffers{in: bufio.NewReaderSize(nil, maxHeader)} }}

// read fails only if no status arrived. A body that breaks off or never ends
// is kept as far as it came: the status has said whether the call was accepted.
func (b *buffers) read(from io.Reader, method string) (response, error) {
	b.in.Reset(from)
	h := &b.header
	for interim := 0; ; interim++ {
		if err := h.Read(b.in); err != nil {
			return response{}, err
		}
		if h.StatusCode() >= http.StatusOK || h.StatusCode() == http.StatusSwitchingProtocols {
			break
		}
		if interim == maxInterim {
			return response{}, errors.New("too many interim responses")
		}
	}
	r := response{status: h.StatusCode()}
	if r.status >= http.StatusMultipleChoices {
		r.location = string(h.Peek("Location"))
		r.retryAfter = parseRetryAfter(string(h.Peek("Retry-After")), time.Now())
	}
	complete := r.status >= http.StatusOK
	if complete && method != http.MethodHead && r.status != http.StatusNoContent && r.status != http.StatusNotModified {
		complete = b.readBody(&r)
	}
	r.reusable = complete && !h.ConnectionClose() && b.in.Buffered() == 0
	return r, nil
}

// readBody reports whether it reached the body's end with the connection still open.
func (b *buffers) readBody(r *response) bool {
	length := b.header.ContentLength()
	if length == 0 {
		return true
	}
	if length > 0 {
		r.body, r.size = make([]byte, min(length, action.MaxBody)), int64(length)
		n, _ := io.ReadFull(b.in, r.body)
		r.body = r.body[:n]
		return n == length
	}
	var from io.Reader = b.in
	if length == chunked {
		from = httputil.NewChunkedReader(b.in)
	}
	body, err := io.ReadAll(io.LimitReader(from, action.MaxBody+1))
	r.body, r.size = slices.Clip(body[:min(len(body), action.MaxBody)]), int64(len(body))
	if err != nil || length == untilClose || len(body) > action.MaxBody {
		return false
	}
	// An empty line follows the last chunk. Trailers are rare enough to cost the connection.
	line, err := b.in.ReadSlice('\n')
	return err == nil && string(line) == "\r\n"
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
