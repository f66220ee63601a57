# Example Prometheus rules for `tidegate worker --listen`. See docs/monitoring.md.
# Every worker of a task queue reports the same plans, hence `max by`.
groups:
  - name: tidegate
    rules:
      # By reason and not by phase: a failure of one followed release halts only its step.
      - alert: TidegatePlanHalted
        expr: max by (task_queue, plan) (tidegate_plan_reasons{kind="failure"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Plan {{ $labels.plan }} has halted, and waits for retry, skip or abort.
          description: 'Run: tidegate status {{ $labels.plan }}'

      - alert: TidegatePlanStalled
        expr: max by (task_queue, plan) (tidegate_plan_stalled) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Health or budget has held plan {{ $labels.plan }} for longer than its health.timeout.
          description: 'Run: tidegate status {{ $labels.plan }}'

      - alert: TidegatePlanLongSuspended
        expr: max by (task_queue, plan) (tidegate_plan_reason_age_seconds{kind="suspension"}) > 3 * 86400
        labels: { severity: info }
        annotations:
          summary: Plan {{ $labels.plan }} has been suspended for over three days.
          description: 'Run: tidegate status {{ $labels.plan }}'

      # The first half: no worker is ready at all. The second: one of several queues has lost its workers today.
      - alert: TidegateNoWorker
        expr: |
          absent(tidegate_worker_ready == 1)
          or
          max by (task_queue) (max_over_time(tidegate_worker_ready[1d]))
            unless max by (task_queue) (tidegate_worker_ready) == 1
            and on () tidegate_worker_ready == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No Tidegate worker is ready{{ with $labels.task_queue }} on task queue {{ . }}{{ end }}.
          description: 'Plans stand still, and a node may be left cordoned. Run: tidegate doctor'
