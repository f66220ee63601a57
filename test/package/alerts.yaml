# For `promtool test rules`. Workers a and b serve the queue eu, and c serves us.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: each plan alert fires once, however many workers report the plan
    interval: 1m
    input_series:
      - {series: 'tidegate_plan_reasons{instance="a",task_queue="eu",plan="p",kind="failure"}', values: 0 0 1 1 1 0}
      - {series: 'tidegate_plan_reasons{instance="b",task_queue="eu",plan="p",kind="failure"}', values: 0 0 1 1 1 0}
      - {series: 'tidegate_plan_reasons{instance="a",task_queue="eu",plan="q",kind="window"}', values: 1+0x5}
      - {series: 'tidegate_plan_stalled{instance="a",task_queue="eu",plan="q"}', values: 0 0 1 1 1 0}
      - {series: 'tidegate_plan_reason_age_seconds{instance="a",task_queue="eu",plan="r",kind="suspension"}', values: 259100+60x5}
      - {series: 'tidegate_plan_reason_age_seconds{instance="a",task_queue="eu",plan="q",kind="window"}', values: 900000+60x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: TidegatePlanHalted}
      - {eval_time: 1m, alertname: TidegatePlanStalled}
      - {eval_time: 1m, alertname: TidegatePlanLongSuspended}
      - {eval_time: 5m, alertname: TidegatePlanHalted}
      - eval_time: 4m
        alertname: TidegatePlanHalted
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: eu, plan: p}
            exp_annotations:
              summary: Plan p has halted, and waits for retry, skip or abort.
              description: 'Run: tidegate status p'
      - eval_time: 4m
        alertname: TidegatePlanStalled
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: eu, plan: q}
            exp_annotations:
              summary: Health or budget has held plan q for longer than its health.timeout.
              description: 'Run: tidegate status q'
      - eval_time: 4m
        alertname: TidegatePlanLongSuspended
        exp_alerts:
          - exp_labels: {severity: info, task_queue: eu, plan: r}
            exp_annotations:
              summary: Plan r has been suspended for over three days.
              description: 'Run: tidegate status r'

  - name: the loss of one worker is no alert, but that of a queue's last is, and then that of all
    interval: 1m
    input_series:
      - {series: 'tidegate_worker_ready{instance="a",task_queue="eu"}', values: 1 stale}
      - {series: 'tidegate_worker_ready{instance="b",task_queue="eu"}', values: 1+0x10 stale}
      - {series: 'tidegate_worker_ready{instance="c",task_queue="us"}', values: 1+0x20 0+0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: TidegateNoWorker}
      - eval_time: 18m
        alertname: TidegateNoWorker
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: eu}
            exp_annotations:
              summary: No Tidegate worker is ready on task queue eu.
              description: 'Plans stand still, and a node may be left cordoned. Run: tidegate doctor'
      - eval_time: 28m
        alertname: TidegateNoWorker
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No Tidegate worker is ready.
              description: 'Plans stand still, and a node may be left cordoned. Run: tidegate doctor'

  - name: an approval is an alert after four hours, and none once it is given
    interval: 1m
    input_series:
      - {series: 'tidegate_plan_approval_wait_seconds{instance="a",task_queue="eu",plan="p",step="db"}', values: 14300+60x3 stale}
      - {series: 'tidegate_plan_approval_wait_seconds{instance="b",task_queue="eu",plan="p",step="db"}', values: 14300+60x3 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: TidegateApprovalWaiting}
      - eval_time: 3m
        alertname: TidegateApprovalWaiting
        exp_alerts:
          - exp_labels: {severity: info, task_queue: eu, plan: p, step: db}
            exp_annotations:
              summary: Step db of plan p has waited over four hours for approval.
              description: 'Run: tidegate status p'
      - {eval_time: 5m, alertname: TidegateApprovalWaiting}

  - name: a single lost notification is an alert for an hour, also when its worker has gone
    interval: 1m
    input_series:
      - {series: 'tidegate_notification_last_failure_timestamp_seconds{instance="a",task_queue="eu",plan="p",service="slack"}', values: _ _ 100+0x8 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: TidegateNotificationFailed}
      - eval_time: 30m
        alertname: TidegateNotificationFailed
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: eu, plan: p, service: slack}
            exp_annotations:
              summary: A notification of plan p did not reach slack in the last hour.
              description: 'Run: tidegate history p'
      - {eval_time: 63m, alertname: TidegateNotificationFailed}

  - name: a failed workflow task is an alert for an hour, also when it came before the first scrape
    interval: 1m
    input_series:
      - {series: 'tidegate_workflow_task_failures_total{instance="a",task_queue="eu"}', values: 1+0x130}
      - {series: 'process_start_time_seconds{instance="a",task_queue="eu"}', values: 0+0x130}
      - {series: 'tidegate_workflow_task_failures_total{instance="c",task_queue="us"}', values: 0+0x80 1+0x49}
      - {series: 'process_start_time_seconds{instance="c",task_queue="us"}', values: 0+0x130}
    alert_rule_test:
      - eval_time: 5m
        alertname: TidegateWorkflowTaskFailed
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: eu}
            exp_annotations:
              summary: A worker of task queue eu could not run a workflow task in the last hour.
              description: "A plan may stand still. Look for 'A workflow task failed' in the workers' logs."
      - {eval_time: 70m, alertname: TidegateWorkflowTaskFailed}
      - eval_time: 90m
        alertname: TidegateWorkflowTaskFailed
        exp_alerts:
          - exp_labels: {severity: warning, task_queue: us}
            exp_annotations:
              summary: A worker of task queue us could not run a workflow task in the last hour.
              description: "A plan may stand still. Look for 'A workflow task failed' in the workers' logs."
