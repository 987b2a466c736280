# promtool test rules monitoring/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: just within every threshold, nothing fires
    interval: 1m
    input_series:
      - {series: counterfoil_oldest_due_seconds, values: 300x60}
      - {series: counterfoil_database_up, values: 1x60}
      - {series: counterfoil_poller_runs_total, values: 0+2x60}
      - {series: 'counterfoil_worker_failures_total{worker="sender"}', values: 0x57 2x2}
      - {series: 'counterfoil_worker_failures_total{worker="feedback"}', values: 0x57 2x2}
      - {series: 'counterfoil_worker_failures_total{worker="notifier"}', values: 0x57 2x2}
      - {series: counterfoil_sweep_failures_total, values: 0x57 2x2}
      - {series: counterfoil_transport_pauses_total, values: 0x57 2x2}
      - {series: counterfoil_delivery_failed_total, values: 0x57 4x2}
      - {series: counterfoil_request_refused_total, values: 0x57 19x2}
      - {series: counterfoil_decision_suppressed_budget_total, values: 0x57 0x2}
      - {series: counterfoil_server_errors_total, values: 0x57 4x2}
      - {series: counterfoil_webhook_abandoned_total, values: 0x57 0x2}
      - {series: counterfoil_log_lines_dropped_total, values: 0x57 0x2}
      - {series: counterfoil_delivery_sent_total, values: 0+10000x60}
      - {series: counterfoil_delivery_bounced_total, values: 0+399x60}
      - {series: counterfoil_delivery_complained_total, values: 0+9x60}
      - {series: counterfoil_consumed_total, values: 0+26x60}
      - {series: counterfoil_replayed_total, values: 0+49x60}
      - {series: counterfoil_rejected_total, values: 0+25x60}
      - {series: counterfoil_expired_total, values: 0+19x60}
      - {series: counterfoil_requests_total, values: 0+1000x60}
      - {series: counterfoil_rate_limited_total, values: 0+99x60}
      - {series: counterfoil_conflicts_total, values: 0+49x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: []

  - name: just past every threshold, everything fires
    interval: 1m
    input_series:
      - {series: counterfoil_oldest_due_seconds, values: 301x60}
      - {series: counterfoil_database_up, values: 0x60}
      - {series: counterfoil_poller_runs_total, values: 0+2x50 100x9}
      - {series: 'counterfoil_worker_failures_total{worker="sender"}', values: 0x57 3x2}
      - {series: 'counterfoil_worker_failures_total{worker="feedback"}', values: 0x57 3x2}
      - {series: 'counterfoil_worker_failures_total{worker="notifier"}', values: 0x57 3x2}
      - {series: counterfoil_sweep_failures_total, values: 0x57 3x2}
      - {series: counterfoil_transport_pauses_total, values: 0x57 3x2}
      - {series: counterfoil_delivery_failed_total, values: 0x57 5x2}
      - {series: counterfoil_request_refused_total, values: 0x57 20x2}
      - {series: counterfoil_decision_suppressed_budget_total, values: 0x57 1x2}
      - {series: counterfoil_server_errors_total, values: 0x57 5x2}
      - {series: counterfoil_webhook_abandoned_total, values: 0x57 1x2}
      - {series: counterfoil_log_lines_dropped_total, values: 0x57 1x2}
      - {series: counterfoil_delivery_sent_total, values: 0+10000x60}
      - {series: counterfoil_delivery_bounced_total, values: 0+401x60}
      - {series: counterfoil_delivery_complained_total, values: 0+11x60}
      - {series: counterfoil_consumed_total, values: 0+24x60}
      - {series: counterfoil_replayed_total, values: 0+51x60}
      - {series: counterfoil_rejected_total, values: 0+25x60}
      - {series: counterfoil_expired_total, values: 0+21x60}
      - {series: counterfoil_requests_total, values: 0+1000x60}
      - {series: counterfoil_rate_limited_total, values: 0+101x60}
      - {series: counterfoil_conflicts_total, values: 0+51x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CounterfoilOldestDue"}', value: 1}
          - {labels: '{alertname="CounterfoilSilentPoller"}', value: 1}
          - {labels: '{alertname="CounterfoilPausedTransport"}', value: 1}
          - {labels: '{alertname="CounterfoilSenderErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilFailedDeliveries"}', value: 1}
          - {labels: '{alertname="CounterfoilRefusedRequests"}', value: 1}
          - {labels: '{alertname="CounterfoilSpentBudget"}', value: 1}
          - {labels: '{alertname="CounterfoilBounces"}', value: 1}
          - {labels: '{alertname="CounterfoilComplaints"}', value: 1}
          - {labels: '{alertname="CounterfoilDatabaseDown"}', value: 1}
          - {labels: '{alertname="CounterfoilServerErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilExpired"}', value: 1}
          - {labels: '{alertname="CounterfoilReplayed"}', value: 1}
          - {labels: '{alertname="CounterfoilRateLimited"}', value: 1}
          - {labels: '{alertname="CounterfoilConflicts"}', value: 1}
          - {labels: '{alertname="CounterfoilFeedbackErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilNotifierErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilAbandonedWebhooks"}', value: 1}
          - {labels: '{alertname="CounterfoilJanitorErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilDroppedLogLines"}', value: 1}

  - name: bad ratios of a few emails and requests do not fire
    interval: 1m
    input_series:
      - {series: counterfoil_poller_runs_total, values: 0+2x60}
      - {series: counterfoil_delivery_sent_total, values: 0x57 10x2}
      - {series: counterfoil_delivery_bounced_total, values: 0x57 10x2}
      - {series: counterfoil_delivery_complained_total, values: 0x57 10x2}
      - {series: counterfoil_replayed_total, values: 0x57 10x2}
      - {series: counterfoil_rejected_total, values: 0x57 10x2}
      - {series: counterfoil_expired_total, values: 0x57 10x2}
      - {series: counterfoil_requests_total, values: 0x57 10x2}
      - {series: counterfoil_rate_limited_total, values: 0x57 10x2}
      - {series: counterfoil_conflicts_total, values: 0x57 10x2}
      - {series: counterfoil_consumed_total, values: 0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: []

  - name: a restart and one failed scrape of the database do not fire
    interval: 1m
    input_series:
      - {series: counterfoil_poller_runs_total, values: 0+2x57 0+2x2}
      - {series: counterfoil_server_errors_total, values: 90x57 0x2}
      - {series: counterfoil_database_up, values: 1x59 0}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: []

  - name: a service that is not scraped at all fires
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CounterfoilSilentPoller"}', value: 1}
