# Sample Prometheus alert rules. They expect the daemon to be scraped as job "tailrace".
groups:
  - name: tailrace
    rules:
      - alert: TailraceDown
        expr: up{job="tailrace"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token"

      - alert: TailraceLocationStuck
        expr: tailrace_locations{state="stuck"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} has a stuck location; `tailrace status` gives the remedy"

      - alert: TailraceSourceSilent
        expr: tailrace_source_silent == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} gets no rows from {{ or $labels.source \"any source\" }}"

      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is {{ $value | humanizeDuration }} behind its logs"

      - alert: TailraceCheckpointLate
        expr: tailrace_checkpoint_age_seconds > 120
        labels: {severity: warning}
        annotations:
          summary: "Rows of {{ $labels.table }} have not been synced for two minutes"

      - alert: TailraceScheduleFailed
        expr: tailrace_schedule_failures > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A scheduled job of {{ $labels.table }} failed; see `tailrace status`"

      - alert: TailraceMergeOverdue
        expr: time() - (tailrace_schedule_last_run_timestamp_seconds > 0) > 26 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The schedule of {{ $labels.table }} has not run for over a day"

      - alert: TailraceDiskLow
        expr: tailrace_disk_free_bytes / tailrace_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.folder }}/ has {{ $value | humanizePercentage }} free"

      - alert: TailraceUnhealthy
        expr: tailrace_healthy == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "`tailrace status` is red on {{ $labels.instance }}"
