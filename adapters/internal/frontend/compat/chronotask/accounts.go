package chronotask

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

type chronoCredentials struct {
	Email    string `json:"email"`
	Password string `json:"password"`
	compat.Lenient
}

func readCredentials(c *compat.Call) (api.Credentials, error) {
	given, err := compat.Decode[chronoCredentials](c)
	if err == nil && (given.Email == "" || given.Password == "") {
		err = problem.New(problem.Invalid, "email and password are both required")
	}
	return api.Credentials{Email: given.Email, Password: given.Password}, err
}

func (h handlers) register(c *compat.Call) error {
	given, err := readCredentials(c)
	if err != nil {
		return err
	}
	var user api.User
	asked := api.NewUser{Credentials: given}
	// The original ignores a token here, so clients send stale ones. Only an admin's counts.
	caller, err := h.svc.Authenticate(c, service.Bearer(c.Request.Header.Get("Authorization")), via)
	if err == nil && caller.User.Role == account.Admin {
		user, err = h.svc.CreateUser(c, caller, asked)
	} else {
		user, err = h.svc.Register(c, asked, via, c.Request.RemoteAddr)
	}
	if err != nil {
		return err
	}
	return compat.Answer(c, chronoReply{Message: "User registered successfully", UserID: int(user.ID)})
}

func (h handlers) login(c *compat.Call) error {
	given, err := readCredentials(c)
	if err != nil {
		return err
	}
	login, err := h.svc.Login(c, given, c.Request.RemoteAddr)
	if err != nil {
		return err
	}
	return compat.Answer(c, chronoReply{Message: "Login Successfull", Token: login.Token}) //nolint:misspell // the original's spelling
}
