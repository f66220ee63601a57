# Prometheus rules for `tidegate worker --listen`. See docs/monitoring.md.
# Edit deploy/alerts.yaml and copy it to deploy/chart/files: Helm reads nothing outside a chart, and npm packs no links.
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

      - alert: TidegateApprovalWaiting
        expr: max by (task_queue, plan, step) (tidegate_plan_approval_wait_seconds) > 4 * 3600
        labels: { severity: info }
        annotations:
          summary: Step {{ $labels.step }} of plan {{ $labels.plan }} has waited over four hours for approval.
          description: 'Run: tidegate status {{ $labels.plan }}'

      # Over time, so that it outlasts a restart of the worker that saw the failure.
      - alert: TidegateNotificationFailed
        expr: |
          time() - max by (task_queue, plan, service) (max_over_time(tidegate_notification_last_failure_timestamp_seconds[1h]))
            < 3600
        labels: { severity: warning }
        annotations:
          summary: A notification of plan {{ $labels.plan }} did not reach {{ $labels.service }} in the last hour.
          description: 'Run: tidegate history {{ $labels.plan }}'

      # The second half: a worker that fails as it starts is never scraped at 0.
      - alert: TidegateWorkflowTaskFailed
        expr: |
          count by (task_queue) (
            increase(tidegate_workflow_task_failures_total[1h]) > 0
            or tidegate_workflow_task_failures_total > 0 and time() - process_start_time_seconds < 3600
          )
        labels: { severity: warning }
        annotations:
          summary: A worker of task queue {{ $labels.task_queue }} could not run a workflow task in the last hour.
          description: "A plan may stand still. Look for 'A workflow task failed' in the workers' logs."
