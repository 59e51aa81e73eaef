package eventlog

import (
	"bytes"
	"encoding/gob"
	stdjson "encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

var update = flag.Bool("update", false, "rewrite testdata/stored.golden")

// definitions holds tasks as they are given, and as they are stored. These never change: a
// definition is compared by its bytes, so others would make each task differ from its own file.
var definitions = [][2]string{
	{
		`{"queue": "q", "action": {"command": {"env": {"b": "2", "B": "1", "a": ""}, "argv": ["a<b>&", "\"\\\/"]}},
			"description": "\u00e9\ud83d\ude00 \u2028\u2029 \t\r\n\b\f\u0001\u007f", "schedule": {"every": "1m", "count": 3}, "name": "n"}`,
		`{"name":"n","description":"é😀 \u2028\u2029 \t\r\n\b\f\u0001` + "\x7f" + `","schedule":{"every":"1m","count":3},` +
			`"action":{"command":{"argv":["a<b>&","\"\\/"],"env":{"B":"1","a":"","b":"2"}}},"queue":"q"}`,
	},
	{
		`{"labels": {}, "retry": {}, "schedule": {"timezone": "UTC", "at": "2031-01-01"},
			"action": {"http": {"json": {"z": [1.0, 1e2, 12345678901234567890], "a": "\u0041<"}, "url": "https://example.com/?a&b"}}}`,
		`{"schedule":{"at":"2031-01-01","timezone":"UTC"},` +
			`"action":{"http":{"url":"https://example.com/?a&b","json":{"z":[1.0,1e2,12345678901234567890],"a":"\u0041<"}}},"retry":{}}`,
	},
}

func TestDefinitionsKeepTheirBytes(t *testing.T) {
	for _, d := range definitions {
		given, stored := d[0], d[1]
		var spec task.Spec
		must(t, json.Unmarshal([]byte(given), &spec))
		defined, err := task.Define(&spec)
		must(t, err)
		if string(defined.Text()) != stored {
			t.Errorf("got  %s\nwant %s", defined.Text(), stored)
		}
		e, err := Decode(0, lineOf(&ledger.Event{Saved: &ledger.Saved{Spec: defined}}))
		must(t, err)
		again, err := task.Define(new(e.Saved.Spec.Spec()))
		if err != nil || e.Saved.Spec != defined || again != defined {
			t.Errorf("%s came back from the log as %s, %v", stored, e.Saved.Spec.Text(), err)
		}
	}
}

// Idempotency keys are stored with a hash of the request's JSON, which earlier releases wrote with the standard library.
func TestRequestsAreEncodedAsTheStandardLibraryDoes(t *testing.T) {
	specs := []*task.Spec{filled[task.Spec](t)}
	for _, d := range definitions {
		specs = append(specs, new(task.Spec))
		must(t, json.Unmarshal([]byte(d[0]), specs[len(specs)-1]))
	}
	want, err := stdjson.Marshal(specs)
	must(t, err)
	if got, err := json.Marshal(specs); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got  %s\nwant %s, %v", got, want, err)
	}
}

// TestStoredBytes pins the name, order and spelling of every stored field, so that neither
// an edit nor a new version of the JSON library changes them unnoticed. After adding a field,
// run it with -update. Any other difference is a new format.
func TestStoredBytes(t *testing.T) {
	var got bytes.Buffer
	pin := func(title string, text []byte) {
		var compact bytes.Buffer
		text = bytes.TrimSuffix(text, []byte("\n"))
		if err := json.Compact(&compact, text); err != nil || !bytes.Equal(compact.Bytes(), text) {
			t.Errorf("%s is not compact JSON: %s", title, text)
		}
		fmt.Fprintf(&got, "# %s\n", title)
		must(t, json.Indent(&got, text, "", "\t")) // which only adds white space
		got.WriteString("\n\n")
	}
	encode := func(v any) []byte {
		text, err := json.Marshal(v)
		must(t, err)
		return text
	}

	run := &task.Run{Reason: task.FreeText("<\u2028\x00é>"), Delay: task.Because(reason.RequestSlots)}
	sparse := &ledger.Event{Run: run, Queue: &ledger.Queue{Rate: 1e-7}, Receipt: &ledger.Receipt{Key: 1<<64 - 1}}
	for i, e := range []*ledger.Event{filled[ledger.Event](t), sparse} {
		pin([]string{"an event with every field", "an event with few"}[i], lineOf(e))
		again, err := Decode(0, lineOf(e))
		must(t, err)
		if !bytes.Equal(lineOf(again), lineOf(e)) {
			t.Errorf("%s came back as %s", lineOf(e), lineOf(again))
		}
	}
	pin("a definition with every field", encode(filled[task.Spec](t)))

	a := newAuthor(t, "a")
	pin("the headers of a change frame", encode(a.frames("crc")[2].Msg("").Header))
	var part struct{ Head []byte }
	must(t, gob.NewDecoder(bytes.NewReader(snapshotOf(t, a.state))).Decode(&part))
	pin("a snapshot's head", part.Head)
	pin("its facts", encode(filled[ledger.Facts](t)))
	pin("one of its notices", encode(filled[ledger.Notice](t)))
	pin("one of its tasks", encode(ledger.StoredTask{Task: a.state.Task(2)}))
	pin("that task's life", encode(filled[task.Life](t)))

	const golden = "testdata/stored.golden"
	if *update {
		must(t, os.WriteFile(golden, got.Bytes(), 0o644))
	}
	want, err := os.ReadFile(golden)
	must(t, err)
	gotLines, wantLines := strings.Split(got.String()+"the end", "\n"), strings.Split(string(want)+"the end", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s:%d:\n got %s\nwant %s\nIf a field was added, run this test with -update.", golden, i+1, gotLines[i], wantLines[i])
		}
	}
}

// filled returns a value in which no exported field is zero.
func filled[T any](t *testing.T) *T {
	value := new(T)
	fill(t, reflect.ValueOf(value).Elem())
	return value
}

func fill(t *testing.T, v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *task.Definition:
		var err error
		*target, err = task.Read([]byte(definitions[1][1]))
		must(t, err)
		return
	case *json.RawMessage:
		*target = json.RawMessage(`[1]`)
		return
	case *time.Time:
		*target = time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(t, value)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case reflect.Array:
		fill(t, v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key)
		fill(t, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1.5).Convert(v.Type()))
	}
}
