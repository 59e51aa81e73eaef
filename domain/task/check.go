package task

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/problem"
)

const maxLabels = 64

// CheckName refuses a name that a task, jar, queue, calendar, secret or label may not have.
func CheckName(location, name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._:-", r)
	})
	if odd || len(name) > 128 || strings.Trim(name, ".") == "" {
		return problem.Field(location, "%.140q is not a valid name", name).Try("use up to 128 letters, digits and ._:-")
	}
	return nil
}

// ParseID reads a UUID in its usual form, with hyphens.
func ParseID(text string) (uuid.UUID, bool) {
	if len(text) != 36 {
		return uuid.Nil, false
	}
	id, err := uuid.Parse(text)
	return id, err == nil
}

// check refuses what a new Spec may not hold. It never runs on stored ones,
// so it may grow stricter.
func (s *Spec) check() error {
	if _, isID := ParseID(s.Name); isID {
		return problem.Field("name", "a name may not be a UUID, which would be taken for an id")
	}
	if s.Name == "batch" {
		return problem.Field("name", "the name batch is reserved").Try("choose another")
	}
	if len(s.Labels) > maxLabels {
		return problem.Field("labels", "a task may have %d labels", maxLabels)
	}
	for name, value := range s.Labels {
		if err := CheckName("labels", name); err != nil {
			return err
		}
		if len(value) > 256 || strings.ContainsFunc(value, unicode.IsControl) {
			return problem.Field("labels."+name, "a label's value is one line of at most 256 bytes")
		}
	}
	if s.Notify != nil {
		if err := checkURL("notify.url", s.Notify.URL); err != nil {
			return err
		}
	}
	return cmp.Or(checkOptionalName("name", s.Name), checkOptionalName("queue", s.Queue), s.Action.check())
}

func checkOptionalName(location, name string) error {
	if name == "" {
		return nil
	}
	return CheckName(location, name)
}

func checkArgs(location string, args ...string) error {
	for _, arg := range args {
		if strings.ContainsRune(arg, 0) {
			return problem.Field(location, "a process cannot be given a NUL character")
		}
		if secretRef.MatchString(arg) {
			return problem.Field(location, "a secret cannot go in an argument, where ps would show it").Try("pass it in env")
		}
	}
	return nil
}

func checkProcess(location string, env Env, dir string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return problem.Field(location+".env", "the variable %q has = or NUL in its name, or NUL in its value", name)
		}
	}
	return checkArgs(location+".dir", dir)
}

func checkHeaders(location string, headers Headers) error {
	for name, value := range headers {
		if !IsToken(name) {
			return problem.Field(location, "%.80q is not a header's name", name)
		}
		if !IsHeaderValue(value) {
			return problem.Field(location+"."+name, "a header's value cannot hold a line break or another control character")
		}
	}
	return nil
}

// Callable reports whether an HTTP action can have this URL.
func Callable(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// IsToken reports whether text can be an HTTP method or a header's name.
func IsToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
	})
}

// IsHeaderValue reports whether text can be a header's value.
func IsHeaderValue(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

func checkURL(location, text string) error {
	if strings.HasPrefix(text, secretMark) {
		return nil // a secret holds the start of the address, which only the executor can judge
	}
	if u, err := url.Parse(withoutSecrets(text)); err != nil || !Callable(u) {
		return problem.Field(location, "must be an http or https URL with a host").Try("write it like https://example.com/hook")
	}
	return nil
}
