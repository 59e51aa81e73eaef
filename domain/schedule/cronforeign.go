package schedule

import (
	"regexp"
	"strings"
)

// foreignCrons are the spellings of other schedulers that people paste as a cron line.
var foreignCrons = []struct {
	form       *regexp.Regexp
	what, hint string
}{
	{
		regexp.MustCompile(`(^|[\s,])h($|[\s,/(])`),
		"H is Jenkins's way to spread jobs out, not cron's",
		"write a number in its place, or */15 for H/15, and set jitter to spread the runs",
	},
	{
		regexp.MustCompile(`(^|[\s,])\d*~\d*($|[\s,/])`),
		"~ is cronie's and OpenBSD's way to pick a random value",
		"write a number in its place, and set jitter to spread the runs",
	},
	{
		regexp.MustCompile(`^rate\s*\(`),
		"rate(...) is an AWS interval, not a cron line",
		"set every, as in 5m",
	},
	{
		regexp.MustCompile(`^at\s*\(`),
		"at(...) is an AWS one-time schedule, not a cron line",
		"set at, as in 2031-03-05 09:00",
	},
	{
		regexp.MustCompile(`^(minutely|hourly|daily|weekly|monthly|quarterly|semiannually|yearly|annually)$`),
		"this is systemd's OnCalendar shorthand, not a cron line",
		"use @hourly, @daily, @monthly or @yearly, or a line such as 0 0 * * MON for systemd's weekly",
	},
	{
		regexp.MustCompile(`^on(boot|startup|active|unitactive|unitinactive)sec\s*=`),
		"this is a systemd timer's interval, not a cron line",
		"set every or after_finish, as in 15m",
	},
	{
		regexp.MustCompile(`^oncalendar\s*=|\w\.\.\w|[\d*]:[\d*]|(^|\s)(\*|\d{4})-[\d*,]+[-~][\d*]`),
		"this is systemd's OnCalendar spelling, not a cron line",
		"write minute, hour, day of the month, month and weekday: Mon..Fri 09:30 is 30 9 * * MON-FRI",
	},
}

// nameForeignCron replaces the refusal of a line that was written for another scheduler.
func nameForeignCron(text string, refusal error) error {
	if strings.Contains(text, "tz=") {
		return refusal // an offset such as +05:30 is no sign of systemd
	}
	for _, foreign := range foreignCrons {
		if foreign.form.MatchString(text) {
			return invalid("%s", foreign.what).Try("%s", foreign.hint)
		}
	}
	return refusal
}
