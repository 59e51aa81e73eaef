//go:build unix

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/belfry/belfry/adapters/server/clustertest"
)

var (
	chaosFaults = flag.Int("faults", 0, "how many faults TestChaos draws; by default it has one of each kind")
	chaosSeed   = flag.Uint64("seed", 0, "the seed of TestChaos's faults; by default a new one")
)

// chaos is a cluster under load, and the faults that can befall it.
type chaos struct {
	*clustertest.Cluster
	load   *chaosLoad
	random *rand.Rand
}

// A fault does its harm and undoes it, and returns how long runs took to resume.
type chaosFault struct {
	name   string
	weight int
	do     func(*chaos) time.Duration
}

// The short form takes these in order. Each takeover starts a dead executor's lease anew, so the faults that cause none come last.
var chaosKinds = []chaosFault{
	{"kill -9 an executor", 3, func(c *chaos) time.Duration { return c.kill(c.executor().Process) }},
	{"kill -9 everything", 1, (*chaos).killAll},
	{"kill -9 the scheduler", 4, func(c *chaos) time.Duration { return c.kill(c.Scheduler().Process) }},
	{"rolling restart", 1, (*chaos).roll},
	{"freeze the scheduler", 3, func(c *chaos) time.Duration { return c.freeze(c.Scheduler().Process) }},
	{"cut off the scheduler", 2, func(c *chaos) time.Duration { return c.cut(c.Scheduler()) }},
	{"cut off an executor", 2, func(c *chaos) time.Duration { return c.cut(c.executor()) }},
	{"kill -9 the NATS leader", 3, func(c *chaos) time.Duration { return c.kill(c.LogLeader()) }},
	{"freeze the NATS leader", 1, func(c *chaos) time.Duration { return c.freeze(c.LogLeader()) }},
}

func TestChaos(t *testing.T) {
	t.Parallel()
	seed := *chaosSeed
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e9)
	}
	// A long run prints as it goes, which t.Log does only under -v.
	say := t.Logf
	if *chaosFaults > 0 {
		say = func(format string, args ...any) { fmt.Printf(format+"\n", args...) }
	}
	say("seed %d", seed)
	c := &chaos{Cluster: clustertest.Start(t), random: rand.New(rand.NewPCG(seed, 0))}
	plan := c.draw(*chaosFaults)
	c.Add("a", "api,scheduler")
	c.Add("b", "api,scheduler")
	c.Add("c", "api,scheduler,executor")
	c.Add("x", "executor")
	c.Add("y", "executor")
	c.AwaitReady()
	c.load = startChaosLoad(t, c.Nodes[:3])
	c.load.resumed(time.Now().Add(time.Second))

	began, resumed := time.Now(), map[string][]time.Duration{}
	for i, f := range plan {
		c.load.renewSlowTask()
		time.Sleep(c.upTo(300 * time.Millisecond)) // so that faults fall at any point of a beat
		at := time.Now()
		took := f.do(c)
		c.AwaitReady()
		c.LogLeader()
		// A second pause, as when the victim comes back, counts too.
		c.load.resumed(time.Now())
		took = max(took, c.load.longestSilence(at))
		resumed[f.name] = append(resumed[f.name], took)
		say("%3d at %3.0f s: %s; runs resumed after %.2f s", i+1, time.Since(began).Seconds(), f.name, took.Seconds())
	}
	c.load.stop()
	totals := checkChaos(t, c.URL("belfry"), c.load)
	say("seed %d, %d faults in %.0f s\n%s%s", seed, len(plan), time.Since(began).Seconds(), resumeTable(resumed), totals)
}

// draw deals faults from a shuffled deck, so that a long run has each kind in proportion.
func (c *chaos) draw(n int) (plan []chaosFault) {
	if n == 0 {
		return chaosKinds
	}
	var deck []chaosFault
	for _, f := range chaosKinds {
		deck = append(deck, slices.Repeat([]chaosFault{f}, f.weight)...)
	}
	for len(plan) < n {
		c.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		plan = append(plan, deck...)
	}
	return plan[:n]
}

func (c *chaos) upTo(d time.Duration) time.Duration { return time.Duration(c.random.Int64N(int64(d))) }

func (c *chaos) executor() *clustertest.Node { return c.Nodes[3+c.random.IntN(2)] }

func (c *chaos) kill(p *clustertest.Process) time.Duration {
	at := time.Now()
	p.Stop(os.Kill)
	defer p.Start()
	return c.load.resumed(at)
}

func (c *chaos) killAll() time.Duration {
	at := time.Now()
	for _, p := range c.All() {
		p.Signal(os.Kill)
	}
	for _, p := range c.All() {
		p.Stop(os.Kill)
	}
	for _, p := range c.All() {
		p.Start()
	}
	return c.load.resumed(at)
}

// freeze lets a leader wake up only when another has taken over.
func (c *chaos) freeze(p *clustertest.Process) time.Duration {
	at := time.Now()
	p.Signal(syscall.SIGSTOP)
	defer p.Signal(syscall.SIGCONT)
	return c.load.resumed(at)
}

// cut lasts long enough for the node to give its connection up, about one time in three.
func (c *chaos) cut(n *clustertest.Node) time.Duration {
	at, length := time.Now(), c.upTo(5*time.Second)
	n.Link.Cut()
	defer n.Link.Mend()
	took := c.load.resumed(at)
	time.Sleep(time.Until(at.Add(length)))
	return took
}

// roll restarts each process in turn, as an upgrade does. It has no one moment to resume from.
func (c *chaos) roll() time.Duration {
	for i, p := range c.All() {
		signal := syscall.SIGTERM
		if i < len(c.NATS) {
			signal = syscall.SIGUSR2
		}
		if code := p.Stop(signal); code != 0 {
			c.T.Errorf("%s ended a planned stop with the exit code %d", p.Name, code)
		}
		p.Start()
		p.AwaitReady()
		c.LogLeader()
	}
	return 0
}

func resumeTable(resumed map[string][]time.Duration) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\ttimes\tmedian resume\tworst")
	for _, f := range chaosKinds {
		if times := slices.Sorted(slices.Values(resumed[f.name])); len(times) > 0 {
			fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.2f s\n", f.name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
		}
	}
	_ = table.Flush()
	return text.String()
}
