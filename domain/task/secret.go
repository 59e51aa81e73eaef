package task

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
)

const (
	secretMark = "${secret:"
	// Hidden stands for a value that the reader may not see.
	Hidden = "[hidden]"
	// MaxSecretBytes bounds the values of a task's secrets, each counted as often as it is named.
	MaxSecretBytes = 256 << 10
)

var secretRef = regexp.MustCompile(`\$\{secret:([^}]*)\}`)

func withoutSecrets(text string) string {
	if !strings.Contains(text, secretMark) {
		return text
	}
	return secretRef.ReplaceAllString(text, "0")
}

// originOf is all of a URL that an auditor may see: its scheme and host.
func originOf(text string) string {
	u, err := url.Parse(withoutSecrets(text))
	if err != nil || u.Host == "" {
		return Hidden
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// secretsIn returns a Spec's Traits.Secrets and Traits.SecretUses, given the text that it is stored as.
func secretsIn(s *Spec, stored []byte) (names, uses string) {
	counts := map[string]int{}
	if h := s.Action.HTTP; h != nil && h.SigningSecret != "" {
		counts[h.SigningSecret]++
	}
	if bytes.Contains(stored, []byte(secretMark)) {
		note := func(reference string) string {
			// Traits hold one name to a line, so a reference with a line break counts as several.
			for name := range strings.SplitSeq(reference, "\n") {
				counts[name]++
			}
			return ""
		}
		s.Action.WithSecrets(note)
		if s.Notify != nil {
			fill(s.Notify.URL, note)
		}
	}
	if len(counts) == 0 {
		return "", ""
	}
	sorted := slices.Sorted(maps.Keys(counts))
	numbers := make([]string, len(sorted))
	for i, name := range sorted {
		numbers[i] = strconv.Itoa(counts[name])
	}
	return strings.Join(sorted, "\n"), strings.Join(numbers, "\n")
}

// CheckSecretBytes refuses a task whose references stand for more than
// MaxSecretBytes. It needs only the secrets' sizes, so nothing is filled in to find out.
func (t *Traits) CheckSecretBytes(size func(name string) int) error {
	var total int64
	uses := lines(t.SecretUses)
	for i, name := range t.SecretNames() {
		count, _ := strconv.ParseInt(uses[i], 10, 64)
		total += count * int64(size(name))
	}
	if total <= MaxSecretBytes {
		return nil
	}
	return problem.New(problem.TooLarge, "the task's secrets come to %d bytes, counting each reference, and the limit is %d KiB",
		total, MaxSecretBytes>>10).At("action").Try("name a large secret fewer times, or make it smaller")
}

// SecretsIn lists the secrets that a text names.
func SecretsIn(text string) []string {
	var names []string
	for _, match := range secretRef.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func fill(text string, value func(name string) string) string {
	if !strings.Contains(text, secretMark) {
		return text
	}
	return secretRef.ReplaceAllStringFunc(text, func(ref string) string {
		return value(ref[len(secretMark) : len(ref)-1])
	})
}

// WithSecrets returns a copy of the action with each ${secret:name} replaced by its value.
func (a Action) WithSecrets(value func(name string) string) Action {
	text := func(s string) string { return fill(s, value) }
	a = a.mapValues(text)
	if h := a.HTTP; h != nil {
		h.URL = text(h.URL)
		if len(h.JSON) > 0 {
			// A reference stands inside a JSON string, so its value is escaped as one.
			h.JSON = json.RawMessage(fill(string(h.JSON), func(name string) string {
				quoted, _ := json.Marshal(value(name))
				return string(quoted[1 : len(quoted)-1])
			}))
		}
	}
	return a
}

// Redacted returns a copy of the Spec as an auditor sees it.
func (s Spec) Redacted() Spec {
	s.Action = s.Action.mapValues(hide)
	switch a := s.Action; {
	case a.Jar != nil:
		a.Jar.Args, a.Jar.JVMArgs = hideAll(a.Jar.Args), hideAll(a.Jar.JVMArgs)
	case a.Command != nil:
		a.Command.Shell, a.Command.Argv = hide(a.Command.Shell), hideAll(a.Command.Argv)
	case a.HTTP != nil:
		a.HTTP.URL = originOf(a.HTTP.URL)
		if len(a.HTTP.JSON) > 0 {
			a.HTTP.JSON = json.RawMessage(`"` + Hidden + `"`)
		}
	}
	if s.Notify != nil {
		s.Notify = &Notify{URL: originOf(s.Notify.URL), On: s.Notify.On}
	}
	return s
}

// mapValues copies the action, passing bodies and the values of headers and
// variables through f.
func (a Action) mapValues(f func(string) string) Action {
	switch {
	case a.Jar != nil:
		a.Jar = new(*a.Jar)
		a.Jar.Env = mapEach(a.Jar.Env, f)
	case a.Command != nil:
		a.Command = new(*a.Command)
		a.Command.Env, a.Command.Stdin = mapEach(a.Command.Env, f), f(a.Command.Stdin)
	case a.HTTP != nil:
		a.HTTP = new(*a.HTTP)
		a.HTTP.Headers, a.HTTP.Body = mapEach(a.HTTP.Headers, f), f(a.HTTP.Body)
	case a.NATS != nil:
		a.NATS = new(*a.NATS)
		a.NATS.Headers, a.NATS.Data = mapEach(a.NATS.Headers, f), f(a.NATS.Data)
	}
	return a
}

func mapEach[M ~map[string]string](values M, f func(string) string) M {
	if values == nil {
		return nil
	}
	mapped := make(M, len(values))
	for name, value := range values {
		mapped[name] = f(value)
	}
	return mapped
}

func hide(text string) string {
	if text == "" {
		return ""
	}
	return Hidden
}

func hideAll(args []string) []string { return slices.Repeat([]string{Hidden}, min(len(args), 1)) }

// Secret is a value encrypted with the server's key.
type Secret struct {
	Owner   account.ID `json:"owner"`
	Name    string     `json:"name"`
	Sealed  []byte     `json:"sealed,omitempty"`
	Updated Instant    `json:"updated,omitempty"`
}

// sealOverhead is the nonce and the tag of AES-GCM.
const sealOverhead = 12 + 16

// Size is the length of the secret's value.
func (s *Secret) Size() int { return max(len(s.Sealed)-sealOverhead, 0) }
