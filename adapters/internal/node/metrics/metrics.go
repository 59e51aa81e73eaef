// Package metrics shows a node to Prometheus. No metric has a label for each task.
package metrics

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/writer"
)

// Metrics is one node's measurements. Those of runs move on the node that leads.
type Metrics struct {
	registry *prometheus.Registry
	outcomes [len(task.Outcomes)]prometheus.Counter
	lateness prometheus.Histogram
	commits  prometheus.Histogram
	// behindSince is when the projections first lacked what they still lack, in Unix nanoseconds.
	behindSince atomic.Int64
}

// New makes the metrics.
func New() *Metrics {
	histogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		lateness: histogram("belfry_run_lateness_seconds", "From a scheduled run's due time to its start.",
			.001, .0025, .005, .01, .05, .25, 1, 5, 15, 60, 300, 3600),
		commits: histogram("belfry_commit_seconds", "The time to append one frame to the log.", .00025,
			.0005, .001, .0025, .005, .01, .05, .25, 1, 5),
	}
	outcomes := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "belfry_runs_total",
		Help: "Due times and requested runs, by outcome."}, []string{"status"})
	for i, status := range task.Outcomes {
		m.outcomes[i] = outcomes.WithLabelValues(string(status))
	}
	m.registry.MustRegister(outcomes, m.lateness, m.commits, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Decided counts an event.
func (m *Metrics) Decided(e *ledger.Event) {
	switch r := e.Run; {
	case e.Type == ledger.RunFinished && !e.Record.Internal:
		m.outcomes[r.Status.Outcome()].Add(float64(r.Times()))
	case e.Type == ledger.RunStarted && len(r.Attempts) == 1 && r.Trigger.Scheduled() && !r.Reopened:
		m.lateness.Observe(e.Time.Sub(r.At).Seconds())
	}
}

// Committed times an append.
func (m *Metrics) Committed(d time.Duration) { m.commits.Observe(d.Seconds()) }

// Behind notes since when the projections have lacked something. The zero time means that they lack nothing.
func (m *Metrics) Behind(since time.Time) {
	if since.IsZero() {
		m.behindSince.Store(0)
	} else {
		m.behindSince.Store(since.UnixNano())
	}
}

// Handler serves the metrics, with the gauges that are read from the node at each scrape.
func (m *Metrics) Handler(node *writer.Node, diskFull func() bool) http.Handler {
	m.registry.MustRegister(gauges{m, node, diskFull})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

type gauges struct {
	*Metrics
	node     *writer.Node
	diskFull func() bool
}

// Describe says nothing, because which gauges there are depends on whether the node leads.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	flag := map[bool]float64{true: 1}
	state, leading := g.node.State(), g.node.Leading()
	gauge("belfry_leader", "1 on the node that schedules.", flag[leading], nil)
	gauge("belfry_disk_full", "1 while commands are refused for lack of space.", flag[g.diskFull()], nil)
	gauge("belfry_log_sequence", "The last message of the log that this node has applied.", float64(state.Seq), nil)
	if !leading {
		return
	}
	lag := 0.0
	if since := g.behindSince.Load(); since != 0 {
		lag = time.Since(time.Unix(0, since)).Seconds()
	}
	gauge("belfry_projection_lag_seconds", "How far the KV bucket and the audit stream trail the log.", lag, nil)
	gauge("belfry_restored", "1 while a restored server waits for an admin.", flag[state.Restored], nil)
	for _, status := range task.Statuses {
		gauge("belfry_tasks", "Tasks, by status.", float64(state.All.Count(status)), prometheus.Labels{"status": string(status)})
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	result, err := g.node.Submit(ctx, &ledger.Request{Command: &ledger.Inspect{Load: true}})
	if err != nil {
		return
	}
	// Members name queues freely, so only those that an admin saved get a label of their own.
	type load struct{ waiting, running, unserved int }
	loads := map[string]load{task.DefaultQueue: {}}
	for _, use := range result.Report.Routes {
		if use.Queue != task.DefaultQueue && state.Queue(use.Queue) == nil {
			use.Queue = "(other)"
		}
		l := loads[use.Queue]
		l.waiting, l.running = l.waiting+use.Waiting, l.running+use.Running
		if !use.Served {
			l.unserved += use.Waiting
		}
		loads[use.Queue] = l
	}
	for queue, l := range loads {
		labels := prometheus.Labels{"queue": queue}
		gauge("belfry_backlog", "Tasks with a run that waits for room or for an executor.", float64(l.waiting), labels)
		gauge("belfry_running", "Attempts that hold a slot.", float64(l.running), labels)
		gauge("belfry_unserved", "Tasks with a run that no executor can take.", float64(l.unserved), labels)
	}
	gauge("belfry_executors", "Executors that the scheduler has heard lately.", float64(len(result.Report.Executors)), nil)
}
