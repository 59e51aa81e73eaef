package ledger

import (
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

// Credential is what a caller has proved to hold. The service checks the token's
// hash or signature; whether it is still good depends on the state alone.
type Credential struct {
	User account.ID `json:",omitempty"`
	// Key is the API key that the caller came with, or that their console session came from.
	Key string `json:",omitempty"`
	// Session is the user's at the time of the login. A bare API key outlives it.
	Session int `json:",omitempty"`
	// Pass is the key of the receipt that ends a console session or link.
	Pass uint64 `json:",omitempty"`
}

// BadToken is the refusal of a credential. It does not say which fault it was.
func BadToken() error {
	return problem.New(problem.Unauthenticated, "the token is wrong, expired or revoked, or its user is disabled").
		Try("log in again, or ask an admin")
}

// SessionEnded is the refusal of a console session or link that has been spent.
func SessionEnded() error {
	return problem.New(problem.Unauthenticated, "the session has ended").Try("log in again")
}

// Holder returns the user behind a credential, if it is valid. It is asked when a
// request arrives, while a stream is open, and by the writer for each command.
func (s *State) Holder(c Credential) (*account.User, error) {
	if c.Pass != 0 && s.Holds(&Receipt{Key: c.Pass}) {
		return nil, SessionEnded()
	}
	u, login := s.User(c.User), c.Key == "" || c.Pass != 0
	if !u.Active() || login && u.Session != c.Session || c.Key != "" && s.Key(c.Key) == nil {
		return nil, BadToken()
	}
	return u, nil
}

// authorize judges a request by the latest state: the caller may have lost the
// right since the service let them in.
func (s *State) authorize(req *Request, p account.Permission, owner account.ID) error {
	if req.By.User == 0 {
		return nil
	}
	u, err := s.Holder(req.By)
	if err != nil {
		return err
	}
	return u.Authorize("this change", p, owner)
}
