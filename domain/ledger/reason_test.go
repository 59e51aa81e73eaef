package ledger

import "testing"

// Otherwise an old snapshot would differ from a replay of its log.
func TestAnOldSnapshotsEmptyReasonIsNone(t *testing.T) {
	record := taskRecord{Text: `{"action":{"command":{"shell":"true"}}}`, Life: []byte(`{"Last":{"Status":"succeeded","Reason":""}}`)}
	loaded, err := record.task(nil)
	if err != nil {
		t.Fatal(err)
	}
	if loaded.Last.Reason != nil {
		t.Errorf("got %#v", loaded.Last.Reason)
	}
}
