# Prometheus rules for `counterfoil serve`, with the thresholds of the stack's CloudWatch alarms.
# They add up every process that is scraped. docs/alarms.md says what to do about each.
groups:
  - name: counterfoil-mail
    rules:
      - alert: CounterfoilOldestDue
        expr: max(counterfoil_oldest_due_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An email has waited more than five minutes to be sent.

      - alert: CounterfoilSilentPoller
        expr: (sum(increase(counterfoil_poller_runs_total[5m])) or vector(0)) < 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker has watched the outbox for five minutes, or none is scraped.

      - alert: CounterfoilPausedTransport
        expr: round(sum(increase(counterfoil_transport_pauses_total[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: A transport keeps failing, and is paused.

      - alert: CounterfoilSenderErrors
        expr: round(sum(increase(counterfoil_worker_failures_total{worker="sender"}[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: The sender failed three times in fifteen minutes.

      - alert: CounterfoilFailedDeliveries
        expr: round(sum(increase(counterfoil_delivery_failed_total[1h]))) > 4
        labels: {severity: warning}
        annotations:
          summary: Five or more emails were given up on in an hour.

      - alert: CounterfoilRefusedRequests
        expr: round(sum(increase(counterfoil_request_refused_total[1h]))) > 19
        labels: {severity: warning}
        annotations:
          summary: Twenty or more requests for an email were refused in an hour.

      - alert: CounterfoilSpentBudget
        expr: round(sum(increase(counterfoil_decision_suppressed_budget_total[15m]))) > 0
        labels: {severity: critical}
        annotations:
          summary: SEND_BUDGET is spent, so no unverified address gets mail.

  # A ratio says little about fewer than 50 emails or requests.
  - name: counterfoil-reputation
    rules:
      - alert: CounterfoilBounces
        expr: |
          sum(increase(counterfoil_delivery_bounced_total[1h]))
            / (sum(increase(counterfoil_delivery_sent_total[1h])) >= 50) > 0.04
        labels: {severity: warning}
        annotations:
          summary: More than 4% of an hour's emails bounced.

      - alert: CounterfoilComplaints
        expr: |
          sum(increase(counterfoil_delivery_complained_total[24h]))
            / (sum(increase(counterfoil_delivery_sent_total[24h])) >= 50) > 0.001
        labels: {severity: warning}
        annotations:
          summary: More than 0.1% of a day's emails were reported as spam.

  - name: counterfoil-api
    rules:
      - alert: CounterfoilDatabaseDown
        expr: counterfoil_database_up < 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The database does not answer, is read-only, or has an old schema.

      - alert: CounterfoilServerErrors
        expr: round(sum(increase(counterfoil_server_errors_total[5m]))) > 4
        labels: {severity: critical}
        annotations:
          summary: The API gave five or more 5xx answers in five minutes.

      - alert: CounterfoilExpired
        expr: |
          sum(increase(counterfoil_expired_total[1h]))
            / (sum(increase(counterfoil_consumed_total[1h]))
              + sum(increase(counterfoil_replayed_total[1h]))
              + sum(increase(counterfoil_rejected_total[1h])) >= 50) > 0.2
        labels: {severity: warning}
        annotations:
          summary: More than 20% of the links and codes presented in an hour had expired.

      - alert: CounterfoilReplayed
        expr: |
          sum(increase(counterfoil_replayed_total[1h]))
            / (sum(increase(counterfoil_consumed_total[1h]))
              + sum(increase(counterfoil_replayed_total[1h]))
              + sum(increase(counterfoil_rejected_total[1h])) >= 50) > 0.5
        labels: {severity: warning}
        annotations:
          summary: More than half of the links and codes presented in an hour were repeats.

      - alert: CounterfoilRateLimited
        expr: |
          sum(increase(counterfoil_rate_limited_total[15m]))
            / (sum(increase(counterfoil_requests_total[15m])) >= 50) > 0.1
        labels: {severity: warning}
        annotations:
          summary: More than 10% of requests were rate limited for fifteen minutes.

      - alert: CounterfoilConflicts
        expr: |
          sum(increase(counterfoil_conflicts_total[15m]))
            / (sum(increase(counterfoil_requests_total[15m])) >= 50) > 0.05
        labels: {severity: warning}
        annotations:
          summary: More than 5% of requests met a conflict for fifteen minutes.

  - name: counterfoil-background
    rules:
      - alert: CounterfoilFeedbackErrors
        expr: round(sum(increase(counterfoil_worker_failures_total{worker="feedback"}[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: Reading the queue of delivery reports failed three times in fifteen minutes.

      - alert: CounterfoilNotifierErrors
        expr: round(sum(increase(counterfoil_worker_failures_total{worker="notifier"}[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: Looking for webhooks to send failed three times in fifteen minutes.

      - alert: CounterfoilAbandonedWebhooks
        expr: round(sum(increase(counterfoil_webhook_abandoned_total[1h]))) > 0
        labels: {severity: warning}
        annotations:
          summary: A webhook was given up on after three days of retries.

      - alert: CounterfoilJanitorErrors
        expr: round(sum(increase(counterfoil_sweep_failures_total[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: The retention sweep failed three times in fifteen minutes.

      - alert: CounterfoilDroppedLogLines
        expr: increase(counterfoil_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Log lines are being lost, because standard output does not take them.
