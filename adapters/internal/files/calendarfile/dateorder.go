package calendarfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// dating turns written dates into days, once the whole file has had its say on their order.
type dating struct {
	zone *time.Location
	// ruledOut says, for each of dateOrders, what speaks against it.
	ruledOut [3]string
}

func (r *reader) newDating() *dating {
	d := &dating{zone: r.zone}
	for i, order := range dateOrders {
		if r.options.DateOrder != "" && r.options.DateOrder != order {
			d.ruledOut[i] = "the order given is " + string(r.options.DateOrder)
		}
	}
	return d
}

// observe rules out the orders that cannot give a date. The first date to decide stands,
// so that one which contradicts it is refused.
func (d *dating) observe(p period) {
	for _, w := range []written{p.from, p.to} {
		if len(d.candidates(w)) == 0 {
			continue
		}
		for i, date := range w.readings {
			if date.IsZero() && d.ruledOut[i] == "" {
				d.ruledOut[i] = fmt.Sprintf("%q is not %s", w.text, dateOrders[i])
			}
		}
	}
}

// observeHeader follows a header such as "Date (mm/dd/yyyy)", unless the order is already settled otherwise.
func (d *dating) observeHeader(c *column) {
	stated := slices.IndexFunc([]string{"ddmmyy", "mmddyy"}, func(form string) bool { return strings.Contains(c.word, form) })
	if stated < 0 || d.ruledOut[stated] != "" {
		return
	}
	for i := range dateOrders {
		if i != stated && d.ruledOut[i] == "" {
			d.ruledOut[i] = "the header says " + string(dateOrders[stated])
		}
	}
}

// candidates lists the orders in which w is a date.
func (d *dating) candidates(w written) (orders []int) {
	for i, date := range w.readings {
		if !date.IsZero() && d.ruledOut[i] == "" {
			orders = append(orders, i)
		}
	}
	return orders
}

func (d *dating) date(w written) (time.Time, error) {
	orders := d.candidates(w)
	if len(orders) == 0 {
		if i := slices.IndexFunc(w.readings[:], func(t time.Time) bool { return !t.IsZero() }); i >= 0 {
			return time.Time{}, invalid("%q is %s, but %s", w.text, dateOrders[i], d.ruledOut[i])
		}
		return time.Time{}, invalid("there is no such date as %q", w.text)
	}
	date := w.readings[orders[0]]
	if slices.ContainsFunc(orders, func(i int) bool { return !w.readings[i].Equal(date) }) {
		var meanings, names []string
		for _, i := range orders {
			meanings, names = append(meanings, w.readings[i].Format("2 January 2006")), append(names, string(dateOrders[i]))
		}
		return date, problem.Field("date_order", "%q could be %s, and no other date settles it", w.text, strings.Join(meanings, " or ")).
			Try("set date order to %s", strings.Join(names, " or "))
	}
	switch {
	case w.inUTC == 0:
	case d.zone != nil:
		date = dateOf(date.Add(w.inUTC).In(d.zone))
	case w.inUTC >= 10*time.Hour && w.inUTC != 12*time.Hour && w.inUTC%(15*time.Minute) == 0:
		return date, problem.Field("timezone", "%q is in UTC, and may be the midnight that starts the next day", w.text).
			Try("set timezone to the calendar's zone")
	}
	return date, nil
}

func (d *dating) span(p period) (span, error) {
	first, err := d.date(p.from)
	last := first
	if err == nil && p.to.text != "" {
		last, err = d.date(p.to)
	}
	if err != nil {
		return span{}, err
	}
	first = first.AddDate(0, 0, cmp.Or(p.from.fromDay, first.Day())-first.Day())
	if last.Before(first) {
		return span{}, invalid("it ends on %s, before it starts on %s", dateText(last), dateText(first))
	}
	return spanOf(first, last), nil
}
