package task

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEveryReferenceCountsTowardsTheSecretLimit(t *testing.T) {
	const ref, url = "${secret:big}", "https://example.com/"
	// Each names the secret four times.
	for name, spec := range map[string]Spec{
		"body":    {Action: Action{HTTP: &HTTPAction{URL: url, Body: strings.Repeat(ref, 4)}}},
		"request": {Action: Action{HTTP: &HTTPAction{URL: url + ref, Headers: Headers{"A": ref, "B": ref}, JSON: []byte(`"` + ref + `"`)}}},
		"notify":  {Action: Action{HTTP: &HTTPAction{URL: url, SigningSecret: "big"}}, Notify: &Notify{URL: url + ref + ref + ref}},
		"command": {Action: Action{Command: &CommandAction{Shell: "cat", Env: Env{"A": ref + ref}, Stdin: ref + ref}}},
		"jar":     {Action: Action{Jar: &JarAction{Name: "j", Env: Env{"A": ref + ref, "B": ref + ref}}}},
		"nats":    {Action: Action{NATS: &NATSAction{Subject: "belfry.out.x", Headers: Headers{"A": ref}, Data: ref + ref + ref}}},
	} {
		// Read is how a stored task comes back, with no check.
		text, _ := json.Marshal(spec)
		d, err := Read(text)
		if err != nil {
			t.Fatal(err)
		}
		tr := d.Traits()
		if err := tr.CheckSecretBytes(func(string) int { return MaxSecretBytes / 4 }); err != nil {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		err = tr.CheckSecretBytes(func(string) int { return MaxSecretBytes/4 + 1 })
		if err == nil || !strings.Contains(err.Error(), "262148 bytes") {
			t.Errorf("%s, past the limit: %v", name, err)
		}
	}
}
