package client_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
)

// request is what the client sent, and the operation that its route leads to, if any.
type request struct {
	*http.Request
	op   *operation.Operation
	body []byte
}

// unwrapped gives the answers of the methods that return something handier.
var unwrapped = map[string]reflect.Type{
	"SaveTasks": reflect.TypeFor[api.BatchResult](), "ConsoleLink": reflect.TypeFor[api.ConsoleLink](),
}

// TestClientMatchesTheOperations calls every method of the client with full
// arguments, and compares what it sends and returns with the declarations.
func TestClientMatchesTheOperations(t *testing.T) {
	t.Parallel()
	requests, mux := make(chan request, 1), http.NewServeMux()
	record := func(op *operation.Operation) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- request{r, op, body}
			w.WriteHeader(http.StatusTeapot)
		}
	}
	mux.Handle("/", record(nil))
	unsent := map[string]map[string]bool{}
	for i, op := range operation.All {
		if op.ID != "" {
			mux.Handle(op.Route, record(&operation.All[i]))
			unsent[op.ID] = queryOf(op.Params)
			unsent[op.ID]["a request"] = true
		}
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	c := reflect.ValueOf(connect(t, server.URL, "token"))

	for method, call := range c.Methods() {
		if slices.Contains([]string{"Do", "Stream", "URL"}, method.Name) {
			continue
		}
		for _, withTask := range []bool{true, false} {
			invoke(t.Context(), call, withTask)
			if len(requests) == 0 {
				t.Fatalf("%s sent nothing", method.Name)
			}
			r := <-requests
			if r.op == nil {
				t.Errorf("%s sends %s %s, which is not an operation", method.Name, r.Method, r.URL.Path)
				continue
			}
			compareTypes(t, method.Name, call.Type(), r)
			delete(unsent[r.op.ID], "a request")
			for name := range r.URL.Query() {
				if !queryOf(r.op.Params)[name] {
					t.Errorf("%s sends the parameter %s, which %s does not take", method.Name, name, r.op.ID)
				}
				delete(unsent[r.op.ID], name)
			}
			if r.URL.Query().Has("limit") {
				delete(unsent[r.op.ID], "cursor") // it comes with the second page
			}
		}
	}
	delete(unsent["streamEvents"], "limit") // a stream has no pages
	for id, names := range unsent {
		if len(names) > 0 {
			t.Errorf("the client cannot send %s: %s", id, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
		}
	}
}

func compareTypes(t *testing.T, name string, method reflect.Type, r request) {
	t.Helper()
	switch {
	case r.op.File != "" && r.Header.Get("Content-Type") != "application/json":
	case (r.op.Body == nil) != (len(r.body) == 0):
		t.Errorf("%s sends the body %q, and %s takes %v", name, r.body, r.op.ID, r.op.Body)
	case r.op.Body != nil:
		body := reflect.New(r.op.Body).Interface()
		if err := api.Decode(r.body, &body); err != nil {
			t.Errorf("%s sends %s, which is no %v: %v", name, r.body, r.op.Body, err)
		}
	}
	if r.op.Streams != "" {
		return
	}
	var answer reflect.Type
	if result := method.Out(0); result.Kind() == reflect.Func { // an iterator over the items of pages
		items, paged := r.op.Answer.FieldByName("Items")
		if paged && items.Type.Elem() == result.In(0).In(0) {
			return
		}
		answer = result
	} else if method.NumOut() > 1 {
		answer = cmp.Or(unwrapped[name], result)
	}
	if answer != r.op.Answer {
		t.Errorf("%s returns %v, and %s answers %v", name, answer, r.op.ID, r.op.Answer)
	}
}

func queryOf(params reflect.Type) map[string]bool {
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(params) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		if name != "" {
			names[name] = true
		}
	}
	return names
}

// invoke calls a method with made-up arguments. Runs takes another route if its filter names no task.
func invoke(ctx context.Context, method reflect.Value, withTask bool) {
	args := []reflect.Value{reflect.ValueOf(ctx)}
	for i := 1; i < method.Type().NumIn(); i++ {
		arg := reflect.New(method.Type().In(i)).Elem()
		fill(arg)
		if !withTask && arg.Type() == reflect.TypeFor[client.RunFilter]() {
			arg.FieldByName("Task").SetZero()
		}
		args = append(args, arg)
	}
	if result := method.Call(args)[0]; result.Kind() == reflect.Func {
		for range result.Seq2() {
			break
		}
	}
}

// fill sets all that does not lie behind a pointer.
func fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte("{}"))
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Type() == reflect.TypeFor[io.ReadSeeker]():
		v.Set(reflect.ValueOf(bytes.NewReader([]byte("x"))))
	}
}
