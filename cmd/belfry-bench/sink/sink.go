// Package sink receives the benchmark's jobs, notes when each arrived, and
// checks that none was lost, repeated or early.
package sink

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// Arrival is one request that reached the sink. Times are Unix nanoseconds.
type Arrival struct {
	// ID is -1 if the request's body was not one made by AppendBody.
	ID int64
	At int64
	// Scheduled is the due time that the sender named. It is read only at
	// RecurringPath, where an id alone does not tell one run from the next.
	Scheduled int64
}

// The paths that take jobs.
const (
	JobPath       = "/job"
	RecurringPath = "/recurring"
)

const bodyPrefix = "job="

// AppendBody appends the body of a job's request. It needs no escaping in JSON.
func AppendBody(b []byte, id int) []byte {
	return strconv.AppendInt(append(b, bodyPrefix...), int64(id), 10)
}

// Handler returns a new sink. It is built on fasthttp because it shares the
// cores with what is measured, and must take as little of them as it can.
func Handler() fasthttp.RequestHandler {
	var mu sync.Mutex
	arrivals := make([]Arrival, 0, 1<<20)
	return func(c *fasthttp.RequestCtx) {
		a := Arrival{ID: -1, At: time.Now().UnixNano()}
		switch string(c.RequestURI()) {
		case "/count":
			mu.Lock()
			defer mu.Unlock()
			c.SetBody(binary.LittleEndian.AppendUint64(nil, uint64(len(arrivals))))
			return
		case "/drain":
			mu.Lock()
			defer mu.Unlock()
			_ = binary.Write(c, binary.LittleEndian, arrivals) // fixed-size values into memory
			arrivals = arrivals[:0]
			return
		case RecurringPath:
			if due, err := time.Parse(time.RFC3339, string(c.Request.Header.Peek("Belfry-Scheduled-At"))); err == nil {
				a.Scheduled = due.UnixNano()
			}
		}
		if digits, ok := bytes.CutPrefix(c.PostBody(), []byte(bodyPrefix)); ok && c.IsPost() {
			if id, err := fasthttp.ParseUint(digits); err == nil {
				a.ID = int64(id)
			}
		}
		mu.Lock()
		arrivals = append(arrivals, a)
		mu.Unlock()
	}
}

// Client reads a sink. It is the sink's URL, with no path.
type Client string

// Count is the number of arrivals since the last Drain.
func (c Client) Count() (int, error) {
	_, body, err := fasthttp.Get(nil, string(c)+"/count")
	if err != nil {
		return 0, err
	}
	var n uint64
	_, err = binary.Decode(body, binary.LittleEndian, &n)
	return int(n), err
}

// Drain returns the arrivals since the last Drain.
func (c Client) Drain() ([]Arrival, error) {
	_, body, err := fasthttp.Get(nil, string(c)+"/drain")
	if err != nil {
		return nil, err
	}
	arrivals := make([]Arrival, len(body)/binary.Size(Arrival{}))
	_, err = binary.Decode(body, binary.LittleEndian, arrivals)
	return arrivals, err
}
