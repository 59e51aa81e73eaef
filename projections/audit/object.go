package audit

import (
	"context"
	"slices"

	"github.com/belfry/belfry/domain/ledger"
)

// ReplacedObject returns the change that gave a catalog object the state which another replaced.
// It finds none for a new object, and for a change from before format 3, which has no version.
func (tr *Trail) ReplacedObject(ctx context.Context, s *ledger.State, change ledger.Placed) (ledger.Placed, error) {
	e := change.Event
	if e.Prev != 0 || e.Version <= 1 {
		return tr.Read(ctx, e.Prev)
	}
	// Only an object's first change after an upgrade has nothing to follow.
	ref := e.Object()
	for from := change.Pos; from != 0; {
		found, next, err := Latest(ctx, tr.log, s, Filter{Type: ref.Kind, Owner: ref.Owner}, from, cachedEvents)
		if err != nil {
			return ledger.Placed{}, err
		}
		i := slices.IndexFunc(found, func(p ledger.Placed) bool { return p.Pos < change.Pos && p.Event.Object() == ref })
		if i >= 0 {
			return found[i], nil
		}
		from = next
	}
	return ledger.Placed{}, nil
}
