package executor

import "testing"

func TestASecretThatAReceiverSplitsIntoParametersIsMasked(t *testing.T) {
	t.Parallel()
	const secret = "k7/Qp:2x@Lm&n=Zr4/t9?Wv"
	used := secrets{values: map[string]string{"key": secret}, url: "https://example.com/?key=" + secret, inURL: []string{"key"}}
	got := newMasker(used.spellings()).text(`{"key": "k7/Qp:2x@Lm", "n": "Zr4/t9?Wv"}`, false)
	if want := `{"key": "***", "n": "***"}`; got != want {
		t.Errorf("got %s", got)
	}
}
