package webhook

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	// maxHead bounds a response's status line and headers, and maxKept those that are parsed.
	maxHead = 1 << 20
	maxKept = 64 << 10
)

var (
	errNotHTTP      = errors.New("not HTTP")
	errHeadTooLarge = fmt.Errorf("the response's headers exceed %d MiB", maxHead>>20)
	errKeptTooLarge = fmt.Errorf("the response's status line, Location or framing headers exceed %d KiB", maxKept>>10)
)

// keptHeaders are all that an attempt looks at.
var keptHeaders = [][]byte{
	[]byte("Content-Length"), []byte("Transfer-Encoding"), []byte("Connection"), []byte("Location"), []byte("Retry-After"),
}

// appendHead reads a response up to its body, and keeps for net/http only the
// status line and keptHeaders. The others cost no memory, however large they
// are, and a fault in one cannot fail a call that the server has carried out.
func appendHead(head []byte, wire *bufio.Reader) ([]byte, error) {
	var size, lineStart int
	var keep bool
	for midLine := false; ; {
		part, err := wire.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return head, err
		}
		size += len(part)
		switch {
		case size > maxHead:
			return head, errHeadTooLarge
		case midLine:
		case len(bytes.TrimRight(part, "\r\n")) == 0:
			if len(head) > 0 {
				return append(head, "\r\n"...), nil
			}
		case len(head) == 0:
			if !bytes.HasPrefix(part, []byte("HTTP/")) {
				return head, errNotHTTP
			}
			keep = true
		case part[0] != ' ' && part[0] != '\t': // a folded line shares the fate of the one before
			name, _, _ := bytes.Cut(part, []byte(":"))
			keep = slices.ContainsFunc(keptHeaders, func(kept []byte) bool { return len(kept) == len(name) && bytes.EqualFold(kept, name) })
		}
		midLine = err != nil
		if !keep {
			continue
		}
		if len(head)+len(part) > maxKept {
			return head, errKeptTooLarge
		}
		head = append(head, part...)
		if !midLine {
			head = withoutRedundancy(head, lineStart)
			lineStart = len(head)
		}
	}
}

// withoutRedundancy takes from the head's last line what changes nothing, but net/http
// refuses: the transfer coding "identity", and a framing value that a proxy has repeated.
func withoutRedundancy(head []byte, lineStart int) []byte {
	name, values, _ := bytes.Cut(head[lineStart:], []byte(":"))
	coding := bytes.EqualFold(name, []byte("Transfer-Encoding"))
	if !coding && !bytes.EqualFold(name, []byte("Content-Length")) {
		return head
	}
	var only []byte
	for value := range bytes.SplitSeq(values, []byte(",")) {
		value = bytes.TrimSpace(value)
		switch {
		case coding && bytes.EqualFold(value, []byte("identity")):
		case only == nil || bytes.EqualFold(value, only):
			only = value
		default:
			return head
		}
	}
	const chunked = "Transfer-Encoding:chunked\r\n"
	switch {
	case only == nil:
		return head[:lineStart]
	case !coding || !bytes.EqualFold(only, []byte("chunked")):
		return append(append(head[:lineStart+len(name)+1], only...), "\r\n"...)
	case bytes.Contains(head[:lineStart], []byte(chunked)):
		return head[:lineStart]
	}
	return append(head[:lineStart], chunked...)
}
