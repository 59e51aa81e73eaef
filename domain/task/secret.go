package task

import (
	"bytes"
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
	signs := s.Action.HTTP != nil && s.Action.HTTP.SigningSecret != ""
	if !signs && !bytes.Contains(stored, []byte(secretMark)) {
		return "", "" // before anything is allocated
	}
	counts := map[string]int{}
	if signs {
		counts[s.Action.HTTP.SigningSecret]++
	}
	var note secretValue = func(reference string) string {
		// Traits hold one name to a line, so a reference with a line break counts as several.
		for name := range strings.SplitSeq(reference, "\n") {
			counts[name]++
		}
		return ""
	}
	s.Action.WithSecrets(note)
	if s.Notify != nil {
		note.fill(s.Notify.URL)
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

// secretValue looks a secret up by its name.
type secretValue func(name string) string

// fill replaces each ${secret:name} in a text.
func (value secretValue) fill(text string) string {
	if !strings.Contains(text, secretMark) {
		return text
	}
	return secretRef.ReplaceAllStringFunc(text, func(ref string) string {
		return value(ref[len(secretMark) : len(ref)-1])
	})
}

func mapValues[M ~map[string]string](values M, f func(string) string) M {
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
