package account

import "github.com/belfry/belfry/domain/problem"

// Permission is what an operation asks of its caller, whatever object it is about.
type Permission uint8

// The permissions. The zero value allows nobody, so that none is forgotten.
const (
	// Public needs no token.
	Public Permission = iota + 1
	// Read needs any valid token.
	Read
	// SelfService is to change one's own password, keys and sessions, which every role may.
	SelfService
	// Own is to have and change tasks and secrets.
	Own
	// Operate is to run code.
	Operate
	// Watch is to see how the whole installation is doing.
	Watch
	// Administer is all the rest.
	Administer
)

// Has reports whether the role has a permission.
func (r Role) Has(p Permission) bool {
	switch p {
	case Public, Read, SelfService:
		return true
	case Own:
		return r.Owns()
	case Operate:
		return r.Operates()
	case Watch:
		return r.ReadsAll()
	case Administer:
		return r == Admin
	}
	return false
}

// rolesWith names, for a refusal, the roles that have each permission.
var rolesWith = map[Permission]string{Own: "member or higher", Operate: "operator", Watch: "admin or auditor"}

// May reports whether the user may do something to an owner's object. Owner
// zero stands for what is shared. Every rule of access comes down to this.
func (u *User) May(p Permission, owner ID) bool {
	switch {
	case owner == 0 || owner == u.ID:
		return u.Role.Has(p)
	case p == Read:
		return u.Role.Has(Watch)
	}
	return u.Role.Has(p) && u.Role.Has(Administer)
}

// Authorize is May with the refusal. what names the deed, as in "saving a queue".
func (u *User) Authorize(what string, p Permission, owner ID) error {
	if u.May(p, owner) {
		return nil
	}
	role, named := rolesWith[p]
	if !named || u.Role.Has(p) {
		role = string(Admin)
	}
	return problem.New(problem.Forbidden, "%s needs the role %s, and you have the role %s", what, role, u.Role).Try("ask an admin")
}
