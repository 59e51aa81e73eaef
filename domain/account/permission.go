package account

// Permission is what an operation asks of its caller, whatever object it is about.
type Permission uint8

// The permissions. The zero value allows nobody, so that none is forgotten.
const (
	// Public needs no token.
	Public Permission = iota + 1
	// Read needs any valid token.
	Read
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
	case Public, Read:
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
