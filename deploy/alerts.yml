# Example alerts for `regrant watch` and the operator. docs/watching.md explains the metrics.
# The times suit the default interval of 5m: lengthen them with it. The scrape job is taken to be named `regrant`.
groups:
  - name: regrant
    rules:
      # Every other alert is silent while regrant is down, so keep this one.
      - alert: RegrantDown
        expr: up{job="regrant"} == 0 or absent(up{job="regrant"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: regrant does not answer, so access may not be ending on time

      - alert: RegrantPolicyNotLoaded
        expr: regrant_policy_loaded == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The policy{{ with $labels.policy }} {{ . }}{{ end }} does not load, so drift is not mended

      # A target that has never succeeded has the time 0, so `for` is how long a first run may take.
      - alert: RegrantTargetFailing
        expr: time() - regrant_last_success_timestamp_seconds > 15 * 60 unless regrant_suspended == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Runs on {{ $labels.target }} fail or hang

      # Each expiry is overdue for the moment that it takes to carry it out.
      - alert: RegrantExpiryOverdue
        expr: regrant_overdue_expiries > 0 unless regrant_suspended == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Access on {{ $labels.target }} has expired, and is not known to have ended

      # A suspended policy ends none of its own expiries. That may be meant, but must not be forgotten.
      - alert: RegrantOverdueWhileSuspended
        expr: regrant_overdue_expiries > 0 and regrant_suspended == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.target }} is suspended, and has access that is past its time"

      # The count is absent after a run that could not read the server, which must not resolve the alert at once.
      - alert: RegrantForbiddenAccess
        expr: last_over_time(regrant_violations[20m]) > 0 unless regrant_suspended == 1
        labels: { severity: critical }
        annotations:
          summary: A forbid rule is broken on {{ $labels.target }}, or its plan would break one

      - alert: RegrantOutOfSync
        expr: regrant_in_sync == 0 unless regrant_suspended == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.target }} has not been in sync with its policy for an hour"

      # Each run leaves the target in sync, so no other alert sees this.
      - alert: RegrantKeepsApplying
        expr: increase(regrant_applied_changes_total[15m]) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: Something keeps changing access on {{ $labels.target }}, and regrant keeps changing it back
