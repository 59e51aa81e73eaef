package writer

import (
	"reflect"
	"strings"
	"testing"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func TestRequestsCrossBetweenNodesWhole(t *testing.T) {
	spec, err := task.Define(&task.Spec{
		Name: "t", Schedule: schedule.Spec{Cron: "0 9 * * *"}, Action: task.Action{Command: &task.CommandAction{Shell: "a\n<b"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	save := ledger.Save{Owner: 2, Spec: spec, Clock: &ledger.Clock{Next: 1e15}}
	for _, command := range []ledger.Command{
		&save, &ledger.SaveBatch{Saves: []ledger.Save{save, save}},
		&ledger.UpdateUser{ID: 3, Disabled: new(false), MaxTasks: new(0)},
		&ledger.SaveQueue{Name: "q", Rate: 0.5, Owners: []account.ID{1, 2}},
		&ledger.DeleteQueue{Name: "q"},
		&ledger.SaveSecret{Owner: 1, Name: "s", Sealed: []byte("a\nb")},
		&ledger.CreateKey{ID: "k", User: 2, Name: "<ci>", Hash: "00"},
		&ledger.Control{Verb: ledger.Pause, Owner: 2, IfVersion: 4},
		&ledger.Inspect{Load: true},
	} {
		sent := &ledger.Request{
			Origin: ledger.Origin{Actor: "ana", Reason: "one\ntwo"}, By: ledger.Credential{User: 2, Key: "k", Session: 3, Pass: 1<<64 - 1},
			Receipt: &ledger.Receipt{Key: 1, Request: 2}, IfVersion: 7, Command: command,
		}
		data, err := packRequest(sent)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := unpackRequest(data); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%#v arrived as %#v: %v", command, got, err)
		}
	}
	data, _ := pack(envelope{Command: "OfALaterRelease"}, struct{}{})
	if _, err := unpackRequest(data); err == nil || !strings.Contains(err.Error(), "does not know this command") {
		t.Errorf("an unknown command gave %v", err)
	}
}
