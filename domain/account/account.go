// Package account describes users, their roles and their API keys.
package account

import (
	"net/mail"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// ID is a user's number. Registered users count up from 1.
type ID int32

// The built-in users, which no event creates or changes.
const (
	// Root is whoever holds the admin token.
	Root ID = -1
	// Anonymous is a token-less caller admitted by --anonymous-from.
	Anonymous ID = -2
)

// Role says what a user may do.
type Role string

// The roles.
const (
	Member   Role = "member"
	Operator Role = "operator"
	Auditor  Role = "auditor"
	Admin    Role = "admin"
)

// ParseRole reads a role's name in any letter case.
func ParseRole(text string) (Role, error) {
	switch r := Role(strings.ToLower(strings.TrimSpace(text))); r {
	case Member, Operator, Auditor, Admin:
		return r, nil
	}
	return "", problem.Field("role", "%q is not a role", text).Try("use member, operator, auditor or admin")
}

// Owns reports whether the role may have tasks and secrets of its own.
func (r Role) Owns() bool { return r == Member || r.Operates() }

// Operates reports whether the role may run code and call private addresses.
func (r Role) Operates() bool { return r == Operator || r == Admin }

// ReadsAll reports whether the role sees other users' tasks, runs and events.
func (r Role) ReadsAll() bool { return r == Auditor || r == Admin }

// User is an account. Values in a state are never changed in place.
type User struct {
	ID           ID        `json:"id"`
	Email        string    `json:"email"`
	Role         Role      `json:"role"`
	PasswordHash string    `json:"password_hash,omitempty"`
	Disabled     bool      `json:"disabled,omitempty"`
	MaxTasks     int       `json:"max_tasks,omitempty"`
	CallRate     float64   `json:"call_rate,omitempty"`
	MaxBytes     int64     `json:"max_bytes,omitempty"`
	MaxLogBytes  int64     `json:"max_log_bytes,omitempty"`
	MaxStreams   int       `json:"max_streams,omitempty"`
	Created      time.Time `json:"created"`
	// PasswordChanged is zero for the first password.
	PasswordChanged time.Time `json:"password_changed,omitzero"`
	// Session rises when the password changes or the user is disabled, which
	// ends every login made before.
	Session int `json:"session,omitempty"`
	// Removed users keep their number and address, so that history can name them.
	Removed bool `json:"removed,omitempty"`
}

var builtIn = map[ID]*User{
	Root:      {ID: Root, Email: "admin", Role: Admin},
	Anonymous: {ID: Anonymous, Email: "anonymous", Role: Operator},
}

// BuiltIn returns a built-in user, or nil.
func BuiltIn(id ID) *User { return builtIn[id] }

// Active reports whether the user exists and may act.
func (u *User) Active() bool { return u != nil && !u.Disabled && !u.Removed }

// Key is an API key. Only the hash of its token is stored.
type Key struct {
	ID      string    `json:"id"`
	User    ID        `json:"user"`
	Name    string    `json:"name,omitempty"`
	Hash    string    `json:"hash,omitempty"`
	Created time.Time `json:"created"`
}

// NormalEmail is the one spelling under which an address is stored and found.
func NormalEmail(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// CheckEmail refuses what is not a plain address.
func CheckEmail(email string) error {
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > 254 {
		return problem.Field("email", "this is not an email address").Try("write it like name@example.com")
	}
	return nil
}

// CheckPassword refuses passwords that are too short, or longer than bcrypt reads.
func CheckPassword(password string) error {
	if len([]rune(password)) < 8 || len(password) > 72 {
		return problem.Field("password", "a password needs at least 8 characters and at most 72 bytes")
	}
	return nil
}
