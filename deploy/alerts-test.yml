# promtool test rules deploy/alerts-test.yml
# Time starts at 0, and each series has a value for each minute.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy target and a suspended one raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="regrant"}', values: 1x200 }
      - { series: regrant_policy_loaded, values: 1x200 }
      - { series: 'regrant_suspended{target="well"}', values: 0x200 }
      - { series: 'regrant_in_sync{target="well"}', values: 0 1x199 }
      - { series: 'regrant_last_success_timestamp_seconds{target="well"}', values: 0+60x200 }
      - { series: 'regrant_overdue_expiries{target="well"}', values: 0x28 1 0x170 }
      - { series: 'regrant_violations{target="well"}', values: 0x200 }
      - { series: 'regrant_applied_changes_total{target="well"}', values: 0x28 3x171 }
      - { series: 'regrant_suspended{target="paused"}', values: 1x200 }
      - { series: 'regrant_in_sync{target="paused"}', values: 0x200 }
      - { series: 'regrant_last_success_timestamp_seconds{target="paused"}', values: 0x200 }
      - { series: 'regrant_overdue_expiries{target="paused"}', values: 0x200 }
      - { series: 'regrant_violations{target="paused"}', values: 1 stale }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[200m])', eval_time: 200m, exp_samples: [] }

  - name: a process that stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="regrant", instance="a"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: RegrantDown, eval_time: 14m, exp_alerts: [] }
      - alertname: RegrantDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, job: regrant, instance: a }
            exp_annotations: &down { summary: "regrant does not answer, so access may not be ending on time" }

  - name: a process that is not even scraped
    interval: 1m
    alert_rule_test:
      - alertname: RegrantDown
        eval_time: 5m
        exp_alerts:
          - { exp_labels: { severity: critical, job: regrant }, exp_annotations: *down }

  - name: policies that do not load, with a name and without
    interval: 1m
    input_series:
      - { series: regrant_policy_loaded, values: 0x20 }
      - { series: 'regrant_policy_loaded{policy="team/shop"}', values: 0x20 }
    alert_rule_test:
      - { alertname: RegrantPolicyNotLoaded, eval_time: 9m, exp_alerts: [] }
      - alertname: RegrantPolicyNotLoaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The policy does not load, so drift is not mended" }
          - exp_labels: { severity: warning, policy: team/shop }
            exp_annotations: { summary: "The policy team/shop does not load, so drift is not mended" }

  - name: a target that has never succeeded, and one that stops succeeding
    interval: 1m
    input_series:
      - { series: 'regrant_last_success_timestamp_seconds{target="new"}', values: _x30 0x40 }
      - { series: 'regrant_last_success_timestamp_seconds{target="old"}', values: 0+60x30 1800x40 }
    alert_rule_test:
      - { alertname: RegrantTargetFailing, eval_time: 34m, exp_alerts: [] }
      - alertname: RegrantTargetFailing
        eval_time: 35m
        exp_alerts:
          - &new
            exp_labels: { severity: critical, target: new }
            exp_annotations: { summary: Runs on new fail or hang }
      - alertname: RegrantTargetFailing
        eval_time: 51m
        exp_alerts:
          - *new
          - exp_labels: { severity: critical, target: old }
            exp_annotations: { summary: Runs on old fail or hang }

  - name: an expiry that is not carried out
    interval: 1m
    input_series:
      - { series: 'regrant_overdue_expiries{target="app"}', values: 0 1x5 }
      - { series: 'regrant_suspended{target="app"}', values: 0x6 }
    alert_rule_test:
      - { alertname: RegrantExpiryOverdue, eval_time: 2m, exp_alerts: [] }
      - alertname: RegrantExpiryOverdue
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, target: app }
            exp_annotations: { summary: "Access on app has expired, and is not known to have ended" }

  - name: an expiry that passes during a suspension warns, and does not page
    interval: 1m
    input_series:
      - { series: 'regrant_overdue_expiries{target="app"}', values: 0 1x20 }
      - { series: 'regrant_suspended{target="app"}', values: 1x21 }
    alert_rule_test:
      - { alertname: RegrantExpiryOverdue, eval_time: 16m, exp_alerts: [] }
      - alertname: RegrantOverdueWhileSuspended
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, target: app }
            exp_annotations: { summary: "app is suspended, and has access that is past its time" }

  - name: a violation outlasts a failed run, and ends when it is mended
    interval: 1m
    input_series:
      - { series: 'regrant_violations{target="app"}', values: 2x4 stale _x9 0x5 }
    alert_rule_test:
      - alertname: RegrantForbiddenAccess
        eval_time: 14m
        exp_alerts:
          - exp_labels: { severity: critical, target: app }
            exp_annotations: { summary: "A forbid rule is broken on app, or its plan would break one" }
      - { alertname: RegrantForbiddenAccess, eval_time: 15m, exp_alerts: [] }

  - name: drift that nobody mends
    interval: 1m
    input_series:
      - { series: 'regrant_in_sync{target="app"}', values: 1 0x70 }
    alert_rule_test:
      - { alertname: RegrantOutOfSync, eval_time: 60m, exp_alerts: [] }
      - alertname: RegrantOutOfSync
        eval_time: 61m
        exp_alerts:
          - exp_labels: { severity: warning, target: app }
            exp_annotations: { summary: app has not been in sync with its policy for an hour }

  - name: a fight with another tool
    interval: 5m
    input_series:
      - { series: 'regrant_applied_changes_total{target="app"}', values: 0+2x30 }
    alert_rule_test:
      - { alertname: RegrantKeepsApplying, eval_time: 2h, exp_alerts: [] }
      - alertname: RegrantKeepsApplying
        eval_time: 2h10m
        exp_alerts:
          - exp_labels: { severity: warning, target: app }
            exp_annotations:
              summary: Something keeps changing access on app, and regrant keeps changing it back
