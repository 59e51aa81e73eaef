package taskfile_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
	"github.com/belfry/belfry/domain/task"
)

func FuzzAnyTextComesBack(f *testing.F) {
	for _, text := range []string{
		"plain", "yes", "null", "~", "1.10", "0x1F", "1e3", "12:30", "2031-01-01", "5s", "* * * * *", "- x",
		"a: b", "a #b", "? x", "<<", "---", "&a", "!a", "%a", "|",
		" lead", "trail ", "two\nlines\n", "a\r\nb", "\ttab", `it's "so"`, `back\slash`, `'\'`, "\\\n", "\x1b[2J",
		"\u0085\u2028\u00a0\uFEFF", "é😀\U000E0001", "{a}", "[a]", "a,b", ".inf",
		"a\uFFFDb", "\\\uFFFD",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || text == "" {
			t.Skip()
		}
		want := api.Task{Spec: task.Spec{
			Description: text, Action: task.Action{Command: &task.CommandAction{Argv: []string{text, ""}, Env: task.Env{text: text}}},
		}}
		var file strings.Builder
		w := taskfile.NewWriter(&file)
		w.Task(want, text)
		if w.Close() != nil {
			t.Fatal(w.Close())
		}
		got, err := taskfile.Read(file.String())
		if err != nil || len(got) != 1 || got[0].Err != nil || !reflect.DeepEqual(got[0].Task, want) {
			shown, _ := json.Marshal(got)
			t.Errorf("%q was written as\n%s\nand read as %s (%v)", text, &file, shown, err)
		}
	})
}

func TestAJSONBodyComesBack(t *testing.T) {
	const body = `{"z":[[1,[]],{},{"b":null,"a":[{"c":1.50}]}],"n":-1e3,"s":"1","t":true}`
	var file strings.Builder
	taskfile.NewWriter(&file).Task(api.Task{Spec: task.Spec{Action: task.Action{HTTP: &task.HTTPAction{JSON: json.RawMessage(body)}}}})
	got, err := taskfile.Read(file.String())
	if err != nil || got[0].Err != nil || string(got[0].Task.Action.HTTP.JSON) != body {
		t.Errorf("got %+v (%v) from\n%s", got, err, &file)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += "x-" + string(rune('1'+i)) + ": &a" + string(rune('1'+i)) + " [" + strings.Repeat("*a"+string(rune('0'+i))+", ", 8) + "x]\n"
	}
	for text, want := range map[string]string{
		"":                                 "it is empty",
		"- name: a":                        `line 1: the file holds "tasks:"`,
		"```yaml\ntasks: []":               "lines of Markdown",
		"tasks:\n":                         `line 1: the file holds "tasks:"`,
		"task:\n  - name: a":               `line 1: there is no field "task"`,
		"tasks:\n  - name: a\n    name: b": "line 3: this is not valid YAML",
		"tasks:\n  - timeout: 30":          "timeout: 30 needs a unit, as in 30s",
		"tasks:\n  - schedule:\n      cron: */5 * * * *": "in quotes",
		"tasks:\n  - schedule:\n      cron: * * * * *":   "in quotes",
		"tasks:\n  - schedule:\n      cron: @daily":      "in quotes",
		"tasks:\n  - &a {labels: *a}":                    "nested more than",
		"tasks:\n  - &a {<<: *a}":                        "nested more than",
		bomb + "tasks:\n  - labels: *a9":                 "larger than 256 KiB",
	} {
		entries, err := taskfile.Read(text)
		if err == nil {
			err = entries[0].Err
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// refusal reads a file of one task, and returns what is wrong with it.
func refusal(data string) error {
	entries, err := taskfile.Read(textfile.Decode([]byte(data)))
	if err != nil {
		return err
	}
	return entries[0].Err
}

func TestSampleFilesSayHowToMendThem(t *testing.T) {
	for file, want := range map[string]string{
		"timeout-number.yaml": "timeout: 90 needs a unit, as in 90s",
		"flow-comma.yaml":     "put a cron line that has a comma in quotes",
	} {
		data, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		if err := refusal(string(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}

func TestSlipsSayHowToMendThem(t *testing.T) {
	for field, want := range map[string]string{
		"retry: {backoff: 10}":                        "retry.backoff: 10 needs a unit",
		`schedule: {every: "60"}`:                     "schedule.every: 60 needs a unit",
		"schedule: {cron: 0,30 6 * * *}":              "a cron line that has a comma",
		"schedule: {rrule: FREQ=WEEKLY;BYDAY=MO,TU}":  "schedule.rrule: between { } a comma ends the value",
		"action: {command: {env: {HOSTS: a,b}}}":      "env.HOSTS: between { } a comma ends the value",
		"schedule: {cron: “0 6 * * *”}":               "curly",
		"description: note: this":                     `put text that holds ": " in quotes`,
		"description: [x] done":                       "put the whole text in quotes",
		`description: "C:\dir"`:                       "use single quotes",
		`description: "open`:                          "never closed",
		"action: {command: {env: {A: ${secret:db}}}}": "holds ${...} in quotes",
		"timeout:90s":                                 "a space after the colon",
		"  timeout: 5s":                               "line up the fields",
		"action: {command: {shell: caf\xe9}}":         "action.command.shell: it has a byte that is not UTF-8",
		"action: {command: {shell: \"caf\xe9\"}}":     "not UTF-8",
		"action: {command: {env: {caf\xe9: a}}}":      "not UTF-8",

		"action:\n      command:\n        shell: |\n          ls caf\xe9": "not UTF-8",
	} {
		if err := refusal("tasks:\n  - name: a\n    " + field + "\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", field, err, want)
		}
	}
}

func TestWhatDoesNotMatterIsNoMistake(t *testing.T) {
	for _, field := range []string{
		`retry: {max_attempts: "3"}`, "# caf\xe9", "timeout: 5s # caf\xe9", "description: caf\xe9",
		"timeout: 0", "labels: {a, b}", "labels: {a: b, c: }",
	} {
		if err := refusal("tasks:\n  - name: a\n    " + field + "\n    queue: b\n"); err != nil {
			t.Errorf("%q: %v", field, err)
		}
	}
}
