package taskfile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/taskfile"
	"github.com/belfry/belfry/domain/task"
)

func FuzzAnyTextComesBack(f *testing.F) {
	for _, text := range []string{
		"plain", "yes", "null", "~", "1.10", "0x1F", "1e3", "12:30", "2031-01-01", "5s", "* * * * *", "- x", "a: b", "a #b", "? x", "<<", "---", "&a", "!a", "%a", "|",
		" lead", "trail ", "two\nlines\n", "a\r\nb", "\ttab", `it's "so"`, `back\slash`, `'\'`, "\\\n", "\x1b[2J", "\u0085\u2028\u00a0\uFEFF", "é😀\U000E0001", "{a}", "[a]", "a,b", ".inf",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || text == "" {
			t.Skip()
		}
		want := api.Task{Spec: task.Spec{Description: text, Action: task.Action{Command: &task.CommandAction{Argv: []string{text, ""}, Env: task.Env{text: text}}}}}
		var file strings.Builder
		w := taskfile.NewWriter(&file)
		if w.Task(want, text); w.Close() != nil {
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
		"tasks:\n":                         `line 1: the file holds "tasks:"`,
		"task:\n  - name: a":               `line 1: there is no field "task"`,
		"tasks:\n  - name: a\n    name: b": "line 3: this is not valid YAML",
		"tasks:\n  - timeout: 30":          "timeout: must be text",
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
