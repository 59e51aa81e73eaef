package account

import "cmp"

// Limits bounds what one user may take of the server. Zero is no limit.
type Limits struct {
	// MaxTasks counts unfinished tasks.
	MaxTasks int
	// CallRate counts attempts a second.
	CallRate float64
	// MaxBytes counts what is stored: tasks, finished ones too, their open runs, and secrets.
	MaxBytes int64
	// MaxLogBytes counts the events of an hour.
	MaxLogBytes int64
	// MaxStreams counts open streams on each node, and apart from them the requests that are served at once.
	MaxStreams int
}

// memberLimits hold until an admin sets others. The other roles are trusted, and have none by default.
var memberLimits = Limits{MaxTasks: 10_000, CallRate: 100, MaxBytes: 32 << 20, MaxLogBytes: 32 << 20, MaxStreams: 16}

// Limits returns the user's own limits, and the role's where they have none.
func (u *User) Limits() Limits {
	var role Limits
	if u.Role == Member {
		role = memberLimits
	}
	return Limits{
		MaxTasks:    cmp.Or(u.MaxTasks, role.MaxTasks),
		CallRate:    cmp.Or(u.CallRate, role.CallRate),
		MaxBytes:    cmp.Or(u.MaxBytes, role.MaxBytes),
		MaxLogBytes: cmp.Or(u.MaxLogBytes, role.MaxLogBytes),
		MaxStreams:  cmp.Or(u.MaxStreams, role.MaxStreams),
	}
}
