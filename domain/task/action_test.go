package task

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

// populate gives every field of a value, at any depth, something other than its zero value.
func populate(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Date(2031, 3, 5, 0, 0, 0, 0, time.UTC)
		return
	case *json.RawMessage:
		*p = json.RawMessage(`{"x":1}`)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			populate(field)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0))
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		populate(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("k"), value)
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func fullView() (v View) {
	populate(reflect.ValueOf(&v).Elem())
	v.Action.HTTP.URL, v.Notify.URL = "https://user:pw@Example.com/x?x=x", "https://example.org:8443/x"
	v.LastRun = &RunView{Status: Failed} // auditors see runs whole
	return v
}

// The task has every field set, also one that is added later. So a new field
// passes this test for as long as it is hidden, and fails it once it shows.
func TestAuditorsSeeOnlyWhatIsOptedIn(t *testing.T) {
	const days = `[{"date":"x","day":1,"weekday":"x","day_type":"x","month":"x","year":1,"nth":"x"}]`
	const want = `{"id":"x","number":1,"name":"x","description":"x",` +
		`"schedule":{"at":"x","every":"x","after_finish":"x","cron":"x","dialect":"x","rrule":"x","timezone":"x","start":"x","end":"x",` +
		`"count":1,"only":` + days + `,"except":` + days + `,"calendar":"x","roll":"x"},"action":{},"timeout":"x",` +
		`"retry":{"max_attempts":1,"backoff":"x","max_backoff":"x","only_unanswered":true},"on_lost":"x","on_failure":"x","overlap":"x",` +
		`"catch_up":"x","catch_up_window":"x","jitter":"x","notify":{"url":"https://example.org:8443","on":["x"]},"queue":"x",` +
		`"labels":{"k":"x"},"owner":"x","version":1,"status":"x","next_run_at":"2031-03-05T00:00:00Z","runs_left":1,"running":1,` +
		`"last_run":{"id":"","task_id":"","status":"failed","scheduled_at":"0001-01-01T00:00:00Z","attempt":0},"recent":["x"],` +
		`"paused_by":"x","pause_reason":"x","warning":"x",` +
		`"created_at":"2031-03-05T00:00:00Z","updated_at":"2031-03-05T00:00:00Z","deleted_at":"2031-03-05T00:00:00Z"}`
	v := fullView()
	v.Action = Action{}
	if got, _ := json.Marshal(v.Redacted()); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAuditorsSeeOnlyWhatEachActionOptsIn(t *testing.T) {
	want := map[Kind]string{
		KindJar:     `{"name":"x","digest":"x","args":["[hidden]"],"jvm_args":["[hidden]"],"env":{"k":"[hidden]"},"dir":"x","cold_start":true}`,
		KindCommand: `{"shell":"[hidden]","argv":["[hidden]"],"env":{"k":"[hidden]"},"dir":"x","stdin":"[hidden]"}`,
		KindHTTP: `{"url":"https://example.com","method":"x","headers":{"k":"[hidden]"},"body":"[hidden]","json":"[hidden]",` +
			`"signing_secret":"x","follow_redirects":true,"success_below":1}`,
		KindNATS: `{"subject":"x","headers":{"k":"[hidden]"},"data":"[hidden]"}`,
	}
	full := fullView().Action
	for _, v := range full.variants() {
		if got, _ := json.Marshal(v.redacted()); string(got) != `{"`+string(v.kind())+`":`+want[v.kind()]+`}` {
			t.Errorf("got  %s\nwant %s", got, want[v.kind()])
		}
	}
	if !reflect.DeepEqual(full, fullView().Action) {
		t.Error("redacting changed the action itself")
	}
}

func TestEveryFieldOfActionIsAKind(t *testing.T) {
	for field := range reflect.TypeFor[Action]().Fields() {
		var a Action
		populate(reflect.ValueOf(&a).Elem().FieldByIndex(field.Index))
		if kind := a.Kind(); string(kind)+",omitempty" != field.Tag.Get("json") || kind.Class() == "" {
			t.Errorf("Action.%s has the kind %q; is it in Action.variants?", field.Name, kind)
		}
		if got := a.WithSecrets(nil); !reflect.DeepEqual(got, a) {
			t.Errorf("filling in secrets loses part of Action.%s", field.Name)
		}
	}
}

func TestActionSummaries(t *testing.T) {
	for want, a := range map[string]Action{
		"":                          {},
		"jar billing":               {Jar: &JarAction{Name: "billing"}},
		"jar billing --close 'a b'": {Jar: &JarAction{Name: "billing", Args: []string{"--close", "a b"}}},
		"$ date >> seen.txt":        {Command: &CommandAction{Shell: "date >> seen.txt"}},
		`$ echo 'it'\''s' ''`:       {Command: &CommandAction{Argv: []string{"echo", "it's", ""}}},
		"POST https://example.com/": {HTTP: &HTTPAction{URL: "https://example.com/"}},
		"nats belfry.out.due":       {NATS: &NATSAction{Subject: "belfry.out.due"}},
	} {
		if got := a.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
