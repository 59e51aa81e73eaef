package createevent_test

import (
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
