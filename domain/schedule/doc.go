// Package schedule says when a task is due. It is pure: it reads no clock and
// does no I/O beyond loading time zones.
//
// A [Spec] is what the user wrote, and [Compile] makes a [Schedule] of it. Cron
// lines, RRULEs and intervals all become the same kind of rule, which answers two
// questions: on which days of a year may it fire (a yearSet), and at which
// seconds of one such day (a clockSet). Unions, exclusions and holiday rolls are
// then operations on those sets, so finding the next time never replays history
// and counting times never visits them one by one.
//
// Wall times become instants in one place, viewsOf, which holds the policy for
// clock changes.
package schedule
