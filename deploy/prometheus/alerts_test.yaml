# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a failover is quiet, and a lasting vacancy is not
    interval: 1m
    input_series:
      - {series: 'belfry_leader{instance="a"}', values: 1 1 0 0 0 0 0 0}
      - {series: 'belfry_leader{instance="b"}', values: 0 0 0 1 1 0 0 0}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertname="BelfryNoScheduler", alertstate="firing"}[5m]))
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="BelfryNoScheduler", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: "{}", value: 1}]

  - name: a node that has stopped following fires, and an executor that never follows does not
    interval: 1m
    input_series:
      - {series: 'belfry_log_sequence{instance="moving"}', values: 10+12x10}
      - {series: 'belfry_log_sequence{instance="stuck"}', values: 10+0x10}
      - {series: 'belfry_log_sequence{instance="executor"}', values: 0+0x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="BelfryLogStalled", alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{instance="stuck"}', value: 1}]
