package client

import (
	"io"
	"sync"
)

// loan lends a body to one try of a request. net/http may go on reading a body
// after an early refusal, which would take bytes from the next try.
type loan struct {
	mu   sync.Mutex
	from io.Reader
}

func (l *loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.from == nil {
		return 0, io.EOF
	}
	return l.from.Read(p)
}

func (l *loan) recall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.from = nil
}
