package schedule

// Dialect names the system that a cron line was written for.
type Dialect string

// The dialects.
const (
	Vixie  Dialect = "vixie"
	Quartz Dialect = "quartz"
	Spring Dialect = "spring"
	AWS    Dialect = "aws"
)
