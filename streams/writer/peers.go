package writer

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	json "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/streams/broker"
)

const (
	beatSubject = broker.InternalPrefix + "beat"
	beatGap     = 200 * time.Millisecond
	// missedBeats is how many of its own beats a standby hears, with none from a
	// leader, before it takes over. Counting echoes, not time, keeps a node that
	// was itself frozen or cut off from deposing a healthy leader. Beats only
	// decide when to try: the fence decides who writes.
	missedBeats = 6
	peerLife    = 3 * time.Second
)

// Peer is what a node says of itself in each beat.
type Peer struct {
	ID      string
	Name    string
	Roles   []string
	Leading bool
	Epoch   uint64
	// Seq is the last frame that it has applied.
	Seq     uint64
	Leaving bool

	heard time.Time
}

type peers struct {
	mu     sync.Mutex
	all    map[string]Peer
	leader Peer
	// deposed is closed when leader is replaced or falls silent.
	deposed chan struct{}
	missed  int
	// epoch is the latest whose writer has been heard, or has been given time to be.
	epoch uint64
}

func (p *peers) hear(peer Peer, own bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	peer.heard = time.Now()
	p.all[peer.ID] = peer
	if peer.Leaving {
		delete(p.all, peer.ID)
	}
	switch {
	case peer.Leading && (peer.Epoch >= p.leader.Epoch || p.leader.ID == ""):
		p.setLeader(peer)
		p.epoch = max(p.epoch, peer.Epoch)
		p.missed = -rand.N(2) // standbys should not all try at once
	case peer.ID == p.leader.ID:
		p.setLeader(Peer{})
		p.missed = missedBeats
	case own:
		p.missed++
		if p.missed >= missedBeats {
			p.setLeader(Peer{})
		}
		maps.DeleteFunc(p.all, func(_ string, other Peer) bool { return time.Since(other.heard) > peerLife })
	}
}

func (p *peers) setLeader(peer Peer) {
	if peer.ID != p.leader.ID {
		if p.deposed != nil {
			close(p.deposed)
		}
		p.deposed = make(chan struct{})
	}
	p.leader = peer
}

func (p *peers) current() (leader string, deposed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.leader.ID, p.deposed
}

func (p *peers) vacant() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.missed >= missedBeats
}

// stillVacant is asked with the whole log applied. A writer that is in the log and
// has not been heard has only just won, and is not to be deposed.
func (p *peers) stillVacant(epoch uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if epoch > p.epoch {
		p.epoch, p.missed = epoch, min(p.missed, missedBeats/2)
	}
	return p.missed >= missedBeats
}

// giveTime lets whoever may have won the log announce itself.
func (p *peers) giveTime() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.missed = min(p.missed, missedBeats/2)
}

func (n *Node) self() Peer {
	s := n.State()
	return Peer{ID: n.ID, Name: n.cfg.Name, Roles: n.cfg.Roles, Leading: n.Leading(), Epoch: s.Epoch, Seq: s.Seq}
}

// Peers lists the nodes that have been heard lately, this one included.
func (n *Node) Peers() []Peer {
	n.peers.mu.Lock()
	defer n.peers.mu.Unlock()
	all := []Peer{n.self()}
	for _, peer := range n.peers.all {
		if peer.ID != n.ID && time.Since(peer.heard) < peerLife {
			all = append(all, peer)
		}
	}
	slices.SortFunc(all, func(a, b Peer) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return all
}

// Ready reports whether a command would reach a writer now.
func (n *Node) Ready() bool {
	if n.cfg.Log.Embedded() {
		return n.Leading()
	}
	leader, _ := n.peers.current()
	return leader != "" && n.cfg.Log.Conn.IsConnected()
}

func (n *Node) setLeading(leading bool) {
	n.leading.Store(leading)
	if !n.cfg.Log.Embedded() {
		n.beat(n.self())
	}
}

func (n *Node) beat(self Peer) {
	data, _ := json.Marshal(self)
	_ = n.cfg.Log.Conn.Publish(beatSubject, data) // the next beat follows shortly
}

func (n *Node) hear(m *nats.Msg) {
	var peer Peer
	if json.Unmarshal(m.Data, &peer) != nil {
		return
	}
	n.peers.hear(peer, peer.ID == n.ID)
	if peer.ID != n.ID && peer.Leading {
		n.learn(peer.Seq)
	} else if n.peers.vacant() {
		n.Nudge()
	}
}

// join starts to beat and to listen for the others. The subscriptions end with the connection.
func (n *Node) join() (leave func(), err error) {
	for subject, take := range map[string]nats.MsgHandler{
		beatSubject:           n.hear,
		n.replies.inbox + "*": n.replies.deliver,
		commandPrefix + n.ID:  func(m *nats.Msg) { go func() { n.take(m)() }() },
		updatePrefix + n.ID:   n.inOrder(),
	} {
		if _, err := n.cfg.Log.Conn.Subscribe(subject, take); err != nil {
			return nil, err
		}
	}
	stop := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for tick := time.Tick(beatGap); ; {
			n.beat(n.self())
			select {
			case <-tick:
			case <-stop:
				return
			}
		}
	})
	return func() {
		close(stop)
		beating.Wait()
		n.beat(Peer{ID: n.ID, Leaving: true})
		if n.cfg.TakeOver != nil {
			// Commands that are on their way here are rejected, and so are safe to send on.
			time.Sleep(beatGap)
			n.rejectQueued()
		}
		_ = n.cfg.Log.Conn.FlushTimeout(time.Second)
	}, nil
}
