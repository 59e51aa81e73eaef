package cli

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// created is the task that "belfry task create" would send.
func created(words ...string) (task.Spec, error) {
	c := new(taskCreate)
	line, err := kong.Must(c).Parse(append([]string{"report"}, words...))
	if err != nil {
		return task.Spec{}, err
	}
	return c.build(line.Flags())
}

// fieldsOf lists the paths of a struct's values, as in "retry.backoff".
func fieldsOf(t reflect.Type, path string) (paths []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return []string{path}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		paths = append(paths, fieldsOf(field.Type, strings.TrimPrefix(path+"."+name, "."))...)
	}
	return paths
}

// Each flag is tried with each kind of action, so a new field or flag needs no change here.
func TestEveryTaskFieldHasAFlag(t *testing.T) {
	t.Setenv("TZ", "UTC")
	flags := kong.Must(new(taskCreate)).Model.Flags
	actions := [][]string{{"--", "true"}, {"--jar=x", "--", "x"}}
	for _, flag := range flags {
		if slices.Contains(flag.Xor, "action") {
			actions = append(actions, []string{"--" + flag.Name + "=x"})
		}
	}
	missing := fieldsOf(reflect.TypeFor[task.Spec](), "")
	for _, action := range actions {
		for _, flag := range flags {
			ofTask := flag.Group != nil && slices.Contains([]string{"Action", "When", "Policy"}, flag.Group.Key)
			if !ofTask || slices.Contains(flag.Xor, "action") {
				continue
			}
			for _, value := range []string{"true", "2", "1h", "a=b:c", "monday"} {
				words := append([]string{"--" + flag.Name + "=" + value}, action...)
				if !slices.Contains(flag.Xor, "kind") {
					words = append([]string{"--cron=@daily"}, words...)
				}
				spec, err := created(words...)
				if err != nil {
					continue
				}
				if without, _ := created(append([]string{"--cron=@daily"}, action...)...); reflect.DeepEqual(spec, without) {
					t.Errorf("%v: --%s is dropped", words, flag.Name)
				}
				for _, set := range api.Fields(&spec) {
					missing = slices.DeleteFunc(missing, func(path string) bool {
						return string(set.To) != `""` && strings.HasPrefix(set.Field+".", path+".")
					})
				}
				break
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("no flag of 'task create' sets %v", missing)
	}
}

func TestFlagsSetTheirOwnFields(t *testing.T) {
	for line, want := range map[string]string{
		"--jar=j --digest=sha256:0 --cold-start": `"action":{"jar":{"name":"j","digest":"sha256:0","cold_start":true}}`,
		"--http=u --json-body=[1] --signing-secret=s --follow-redirects --success-below=400": `{"url":"u","json":[1],` +
			`"signing_secret":"s","follow_redirects":true,"success_below":400}`,
		"--nats=s --max-backoff=2m --only-unanswered": `"retry":{"max_backoff":"2m","only_unanswered":true}`,
		"--nats=s --notify=u --notify-on=lost,late":   `"notify":{"url":"u","on":["lost","late"]}`,
		"--http=u --json-body={":                      "--json-body is not JSON",
		"--shell=true --cold-start":                   "takes no --cold-start",
		"--shell=true -H a:b":                         "takes no --header",
		"--shell=true -- more":                        "takes no arguments",
	} {
		spec, err := created(strings.Fields("--cron=@daily --timezone=UTC " + line)...)
		got, _ := json.Marshal(spec)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestEditingNotifyOnKeepsTheURL(t *testing.T) {
	edit := taskEdit{policyFlags: policyFlags{NotifyOn: []task.Trouble{task.TroubleLost}}}
	if patch, err := edit.patch(); err != nil || !strings.Contains(string(patch), `"notify":{"on":["lost"]}`) {
		t.Errorf("got %s, %v", patch, err)
	}
}

func TestEditingTurnsAFieldOff(t *testing.T) {
	for flag, want := range map[string]string{
		"--only-unanswered":             `"retry":{"only_unanswered":true}`,
		"--only-unanswered=false":       `"retry":{"only_unanswered":null}`,
		"--unset=retry.only_unanswered": `"retry":{"only_unanswered":null}`,
		"--unset=only-unanswered":       "name it as in a task file",
	} {
		edit := new(taskEdit)
		if _, err := kong.Must(edit).Parse([]string{"report", flag}); err != nil {
			t.Fatal(err)
		}
		got, err := edit.patch()
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s, want %s", flag, got, want)
		}
	}
}
