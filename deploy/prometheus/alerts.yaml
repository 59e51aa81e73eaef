# Scrape every node's /metrics under the job name belfry, with an auditor's API
# key. A node that is only an executor takes just the admin token.
groups:
  - name: belfry
    rules:
      - alert: BelfryNoScheduler
        expr: absent(belfry_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node is scheduling, so no run starts. Look at NATS and at the scheduler nodes' logs.

      - alert: BelfryNodeDown
        expr: up{job="belfry"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # A scheduler writes at least every 5 seconds, also when it has nothing to do.
      - alert: BelfryLogStalled
        expr: changes(belfry_log_sequence[2m]) == 0 and belfry_log_sequence > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} sees nothing new in the log. Look at its link to NATS, and at the disks."

      - alert: BelfryDiskFull
        expr: belfry_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses commands. Free space, or lower --run-retention-size."

      - alert: BelfryAwaitsRelease
        expr: belfry_restored == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Restored from a backup. No run starts until an admin runs `belfry release`.

      - alert: BelfryQueueUnserved
        expr: belfry_unserved > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No executor can take the runs of {{ $value }} tasks in the queue {{ $labels.queue }}."

      - alert: BelfryRunsLate
        expr: histogram_quantile(0.99, sum by (le) (rate(belfry_run_lateness_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1 in 100 runs starts more than a minute late. `belfry why` names what a run waits for.

      - alert: BelfryRunsMissedOrLost
        expr: sum by (status) (increase(belfry_runs_total{status=~"missed|lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Runs were {{ $labels.status }} in the last 15 minutes."

      - alert: BelfryRunsFailing
        expr: >-
          sum(rate(belfry_runs_total{status=~"failed|timed_out"}[30m]))
          / sum(rate(belfry_runs_total{status=~"failed|timed_out|succeeded"}[30m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of runs fail."

      - alert: BelfryCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(belfry_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes to the log are slow. Look at the disks under NATS.

      - alert: BelfryProjectionsBehind
        expr: belfry_projection_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The KV bucket and the audit stream trail the log by {{ $value | humanizeDuration }}."
