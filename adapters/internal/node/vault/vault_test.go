package vault

import (
	"strings"
	"testing"
)

func TestASealedSecretTellsItsSize(t *testing.T) {
	v, err := New("a key")
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{1, 17, 64 << 10} {
		if got := v.Seal(1, "name", strings.Repeat("x", size)).Size(); got != size {
			t.Errorf("got %d, want %d", got, size)
		}
	}
}
