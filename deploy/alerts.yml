# Example Prometheus alerts. They assume that every replica is scraped under job="stopbox".
groups:
  - name: stopbox
    rules:
      - alert: StopboxDown
        expr: absent(up{job="stopbox"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica answers. Where the check is required, nothing can be merged.

      - alert: StopboxDatabaseDown
        expr: max(stopbox_database_up) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica reaches the database, so webhooks are refused.

      - alert: StopboxJobsWaiting
        expr: max(stopbox_oldest_due_job_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A job has been due for five minutes. The workers are down, or too few.

      - alert: StopboxWebhooksNotStored
        expr: sum by (forge) (increase(stopbox_webhooks_total{outcome="unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Webhooks from {{ $labels.forge }} cannot be stored. Is the database's disk full?

      - alert: StopboxJobsFailing
        expr: max(stopbox_jobs_failing) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A job keeps failing. Look for "job failed" in the log.

      - alert: StopboxFilesBroken
        expr: max by (setting) (stopbox_operator_files_broken) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: What {{ $labels.setting }} names is broken. The last good files are in force, but no replica can start.

      - alert: StopboxWebhooksRefused
        expr: |
          sum by (forge) (rate(stopbox_webhooks_total{outcome="unauthentic"}[10m]))
            > 0.5 * sum by (forge) (rate(stopbox_webhooks_total[10m]))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Most webhooks from {{ $labels.forge }} have a bad signature. Do both sides have the same secret?

      - alert: StopboxSweepStopped
        # Three sweeps, at the default STOPBOX_SWEEP_SECONDS.
        expr: min(stopbox_last_sweep_seconds) > 2700
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: No worker has swept, so lost webhooks are not being mended.

      - alert: StopboxSecretsStale
        expr: sum by (setting) (rate(stopbox_secret_refreshes_total{outcome="failed"}[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.setting }} cannot be read again. Its last value is in use, but a restart would fail."
