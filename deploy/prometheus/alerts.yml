# docs/monitoring.md says what to do about each alert.
groups:
  - name: caregauge-service
    rules:
      - alert: CareGaugeDown
        expr: up{job="caregauge"} == 0 or absent(up{job="caregauge"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: CareGauge cannot be scraped.

      - alert: CareGaugeErrors
        expr: |
          sum by (instance) (rate(caregauge_errors_total{code=~"internal_error|model_unavailable"}[10m]))
            / sum by (instance) (rate(caregauge_requests_total{operation!~"live|ready|metrics"}[10m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail through no fault of the caller.

      - alert: CareGaugeSlow
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (rate(caregauge_request_seconds_bucket{operation="score"}[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests to score take more than a second.

      - alert: CareGaugeLoadFailed
        expr: max by (model, version) (caregauge_failed_loads) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} ({{ $labels.version }}) does not verify or load."

      - alert: CareGaugeAuditFailing
        expr: sum by (instance) (increase(caregauge_audit_failures_total[2m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The audit log cannot be written, so callers get no scores.

      - alert: CareGaugeMonitoringFailing
        expr: sum by (instance) (increase(caregauge_monitoring_failures_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some cases could not be monitored, or a candidate failed on them.

  - name: caregauge-models
    rules:
      # The service has already taken off what chance could give, and gives no figure for under 100 answers.
      - alert: CareGaugeInputDrift
        expr: max by (model, version, feature) (caregauge_feature_drift) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Answers to {{ $labels.feature }} differ from those that {{ $labels.model }} was fitted on."

      - alert: CareGaugeScoreDrift
        expr: max by (model, version) (caregauge_score_drift) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The scores of {{ $labels.model }} differ from those of the people it was fitted on."

      - alert: CareGaugeRefusals
        expr: |
          sum by (model) (increase(caregauge_cases_total{result="refused"}[1h]))
            / sum by (model) (increase(caregauge_cases_total[1h])) > 0.1
          and sum by (model) (increase(caregauge_cases_total{result="refused"}[1h])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of the cases sent to {{ $labels.model }} are refused."

      # An import has no data of its own to compare with, and is held to one half.
      - alert: CareGaugeThinRecords
        expr: |
          min by (model, version) (
            caregauge_recent_completeness_ratio < 0.75 * caregauge_training_completeness_ratio
            or (caregauge_recent_completeness_ratio < 0.5 unless caregauge_training_completeness_ratio)
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Cases sent to {{ $labels.model }} leave many questions unanswered."

      - alert: CareGaugeAnswerVanished
        expr: |
          max by (model, version, feature) (
            max_over_time(caregauge_feature_answered_ratio[7d]) - caregauge_feature_answered_ratio
          ) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Callers of {{ $labels.model }} have largely stopped answering {{ $labels.feature }}."

      - alert: CareGaugeShadowDisagrees
        expr: max by (model, version, candidate) (caregauge_shadow_recent_ratio{result="disagreed"}) > 0.1
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Version {{ $labels.candidate }} of {{ $labels.model }} disagrees on over 10% of cases."

      - alert: CareGaugeShadowRefuses
        expr: max by (model, version, candidate) (caregauge_shadow_recent_ratio{result="refused"}) >= 0.01
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Version {{ $labels.candidate }} of {{ $labels.model }} would refuse cases that are scored now."
