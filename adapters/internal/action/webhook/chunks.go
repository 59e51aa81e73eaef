package webhook

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

var errBadChunk = errors.New("malformed chunk")

// chunkReader reads a chunked body. That of net/http also serves proxies, and so refuses
// a line that ends in a bare LF, which here would repeat a call that was carried out.
type chunkReader struct {
	wire *bufio.Reader
	// left is what is unread of the current chunk. After the first, a line end precedes each size.
	left  uint64
	begun bool
	// ended is set by the last chunk, and clean once its trailers have been read too.
	ended, clean bool
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if c.left == 0 && !c.ended {
		if err := c.nextChunk(); err != nil {
			return 0, err
		}
	}
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.wire.Read(p[:min(uint64(len(p)), c.left)])
	c.left -= uint64(n)
	return n, cutShort(err)
}

func (c *chunkReader) nextChunk() error {
	if c.begun {
		rest, err := c.line()
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return errBadChunk
		}
	}
	line, err := c.line()
	if err != nil {
		return err
	}
	size, _, _ := bytes.Cut(line, []byte(";"))
	c.left, err = strconv.ParseUint(string(bytes.TrimSpace(size)), 16, 64)
	if err != nil {
		return errBadChunk
	}
	c.begun, c.ended = true, c.left == 0
	if c.ended {
		c.clean = c.skipTrailers()
	}
	return nil
}

// skipTrailers reports whether it found their end. The body is whole either way.
func (c *chunkReader) skipTrailers() bool {
	for {
		line, err := c.line()
		if err != nil || len(line) == 0 {
			return err == nil
		}
	}
}

func (c *chunkReader) line() ([]byte, error) {
	line, err := c.wire.ReadSlice('\n')
	return bytes.TrimRight(line, "\r\n"), cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
