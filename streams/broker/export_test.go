package broker

import (
	"context"

	"github.com/nats-io/nats.go"
)

// RecheckSync makes one of Watch's rounds, on a connection that Open might have refused.
func RecheckSync(ctx context.Context, conn *nats.Conn, replicas int) error {
	return (&Broker{Conn: conn, replicas: replicas}).recheckSync(ctx)
}
