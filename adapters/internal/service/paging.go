package service

import (
	"cmp"
	"encoding/base64"
	"iter"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/projections/history"
)

// pageBytes ends a page of large entries early.
const pageBytes = 4 << 20

// Paging is the place and size of a page.
type Paging struct {
	Cursor string `query:"cursor" json:"cursor,omitempty" doc:"The value of next from the page before."`
	Limit  int    `query:"limit" json:"limit,omitempty" doc:"Entries on a page: 100 by default, at most 1,000."`
}

func (p Paging) size() (int, error) {
	if p.Limit < 0 || p.Limit > api.MaxPageSize {
		return 0, problem.Field("limit", "must be from 1 to 1,000")
	}
	return cmp.Or(p.Limit, api.DefaultPage), nil
}

// number reads a cursor that is one number.
func (p Paging) number() (uint64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(p.Cursor, 10, 63)
	if err != nil {
		return 0, history.BadCursor()
	}
	return n, nil
}

// pageOf pages through objects that come in the order of their keys. show may
// leave one out.
func pageOf[T, V any](p Paging, all iter.Seq[T], key func(T) string, show func(T) (V, bool)) (page api.Page[V], err error) {
	size, err := p.size()
	after, bad := base64.RawURLEncoding.DecodeString(p.Cursor)
	if bad != nil {
		err = history.BadCursor()
	}
	page.Items = []V{}
	if err != nil {
		return page, err
	}
	var last string
	for item := range all {
		if key(item) <= string(after) {
			continue
		}
		if v, ok := show(item); ok && len(page.Items) == size {
			page.Next = base64.RawURLEncoding.EncodeToString([]byte(last))
			break
		} else if ok {
			page.Items, last = append(page.Items, v), key(item)
		}
	}
	return page, nil
}
