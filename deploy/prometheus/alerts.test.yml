# promtool test rules alerts.test.yml
# Beside each series that must raise an alert stands one, just short of it, that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a target that stays down
    interval: 1m
    input_series:
      - {series: 'up{job="caregauge", instance="a"}', values: 1x4 0x10}
      - {series: 'up{job="caregauge", instance="restarted"}', values: 1x8 0 1x5}
    alert_rule_test:
      - {alertname: CareGaugeDown, eval_time: 4m}
      - alertname: CareGaugeDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: caregauge, instance: a}
            exp_annotations: &down {summary: CareGauge cannot be scraped.}

  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - alertname: CareGaugeDown
        eval_time: 5m
        exp_alerts: [{exp_labels: {severity: critical, job: caregauge}, exp_annotations: *down}]

  - name: failures count, but not callers' mistakes, and probes do not dilute them
    interval: 1m
    input_series:
      - {series: 'caregauge_requests_total{instance="a", operation="score"}', values: 0+100x40}
      - {series: 'caregauge_requests_total{instance="a", operation="ready"}', values: 0+9000x40}
      - {series: 'caregauge_errors_total{instance="a", code="invalid_cases"}', values: 0+50x40}
      - {series: 'caregauge_errors_total{instance="a", code="internal_error"}', values: 0+0.9x20 20+2x19}
    alert_rule_test:
      - {alertname: CareGaugeErrors, eval_time: 20m}
      - alertname: CareGaugeErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: Over 1% of requests fail through no fault of the caller.}

  - name: slow scores count, but not slow reports
    interval: 1m
    input_series:
      - {series: 'caregauge_request_seconds_bucket{instance="a", operation="score", le="1.0"}', values: 0+96x30 2970+90x29}
      - {series: 'caregauge_request_seconds_bucket{instance="a", operation="score", le="2.5"}', values: 0+100x60}
      - {series: 'caregauge_request_seconds_bucket{instance="a", operation="score", le="+Inf"}', values: 0+100x60}
      - {series: 'caregauge_request_seconds_bucket{instance="a", operation="calibrate", le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: CareGaugeSlow, eval_time: 30m}
      - alertname: CareGaugeSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Over 5% of requests to score take more than a second.}

  - name: a version that fails in one worker
    interval: 1m
    input_series:
      - {series: 'caregauge_failed_loads{model="care", version="1"}', values: 0x10}
      - {series: 'caregauge_failed_loads{model="care", version="2"}', values: _x5 1x5}
    alert_rule_test:
      - {alertname: CareGaugeLoadFailed, eval_time: 4m}
      - alertname: CareGaugeLoadFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, model: care, version: "2"}
            exp_annotations: {summary: care (2) does not verify or load.}

  - name: an audit disk that fails and recovers
    interval: 1m
    input_series:
      - {series: 'caregauge_audit_failures_total{instance="a"}', values: 0x4 1x10}
    alert_rule_test:
      - {alertname: CareGaugeAuditFailing, eval_time: 4m}
      - alertname: CareGaugeAuditFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "The audit log cannot be written, so callers get no scores."}
      - {alertname: CareGaugeAuditFailing, eval_time: 10m}

  - name: monitoring that fails
    interval: 1m
    input_series:
      - {series: 'caregauge_monitoring_failures_total{instance="a"}', values: 0x4 1x10}
    alert_rule_test:
      - {alertname: CareGaugeMonitoringFailing, eval_time: 4m}
      - alertname: CareGaugeMonitoringFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Some cases could not be monitored, or a candidate failed on them."}

  - name: drift that lasts
    interval: 1m
    input_series:
      - {series: 'caregauge_feature_drift{model="care", version="1", feature="age"}', values: 0.25x10 0.3x10}
      - {series: 'caregauge_feature_drift{model="care", version="1", feature="blip"}', values: 0x17 2x2}
      - {series: 'caregauge_score_drift{model="care", version="1"}', values: 0.25x10 0.3x10}
    alert_rule_test:
      - {alertname: CareGaugeInputDrift, eval_time: 10m}
      - {alertname: CareGaugeScoreDrift, eval_time: 10m}
      - alertname: CareGaugeInputDrift
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: care, version: "1", feature: age}
            exp_annotations: {summary: Answers to age differ from those that care was fitted on.}
      - alertname: CareGaugeScoreDrift
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: care, version: "1"}
            exp_annotations: {summary: The scores of care differ from those of the people it was fitted on.}

  - name: many refusals count, but not a few on a quiet day
    interval: 1m
    input_series:
      - {series: 'caregauge_cases_total{model="care", result="scored"}', values: 0+10x120}
      - {series: 'caregauge_cases_total{model="care", result="refused"}', values: 0+1x60 62+2x59}
      - {series: 'caregauge_cases_total{model="quiet", result="scored"}', values: 0x120}
      - {series: 'caregauge_cases_total{model="quiet", result="refused"}', values: 0+0.1x120}
    alert_rule_test:
      - {alertname: CareGaugeRefusals, eval_time: 60m}
      - alertname: CareGaugeRefusals
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning, model: care}
            exp_annotations: {summary: Over 10% of the cases sent to care are refused.}

  - name: records are thin against the version's own data, or else against one half
    interval: 1m
    input_series:
      - {series: 'caregauge_recent_completeness_ratio{model="care", version="1"}', values: 0.7x40 0.6x40}
      - {series: 'caregauge_training_completeness_ratio{model="care", version="1"}', values: 0.9x81}
      - {series: 'caregauge_recent_completeness_ratio{model="always-thin", version="1"}', values: 0.3x81}
      - {series: 'caregauge_training_completeness_ratio{model="always-thin", version="1"}', values: 0.3x81}
      - {series: 'caregauge_recent_completeness_ratio{model="import", version="1"}', values: 0.5x40 0.4x40}
    alert_rule_test:
      - {alertname: CareGaugeThinRecords, eval_time: 40m}
      - alertname: CareGaugeThinRecords
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, model: care, version: "1"}
            exp_annotations: {summary: Cases sent to care leave many questions unanswered.}
          - exp_labels: {severity: warning, model: import, version: "1"}
            exp_annotations: {summary: Cases sent to import leave many questions unanswered.}

  - name: an answer that stops coming counts, but not one that never came
    interval: 1m
    input_series:
      - {series: 'caregauge_feature_answered_ratio{model="care", version="1", feature="age"}', values: 0.9 0.5x39 0.1x40}
      - {series: 'caregauge_feature_answered_ratio{model="care", version="1", feature="rare"}', values: 0x81}
    alert_rule_test:
      - {alertname: CareGaugeAnswerVanished, eval_time: 40m}
      - alertname: CareGaugeAnswerVanished
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, model: care, version: "1", feature: age}
            exp_annotations: {summary: Callers of care have largely stopped answering age.}

  - name: a candidate that disagrees and refuses
    interval: 1m
    input_series:
      - {series: 'caregauge_shadow_recent_ratio{model="care", version="1", candidate="2", result="agreed"}', values: 0.9x10 0.79x10}
      - {series: 'caregauge_shadow_recent_ratio{model="care", version="1", candidate="2", result="disagreed"}', values: 0.1x10 0.2x10}
      - {series: 'caregauge_shadow_recent_ratio{model="care", version="1", candidate="2", result="refused"}', values: 0x10 0.01x10}
    alert_rule_test:
      - {alertname: CareGaugeShadowDisagrees, eval_time: 10m}
      - {alertname: CareGaugeShadowRefuses, eval_time: 10m}
      - alertname: CareGaugeShadowDisagrees
        eval_time: 20m
        exp_alerts:
          - exp_labels: &candidate {severity: info, model: care, version: "1", candidate: "2"}
            exp_annotations: {summary: Version 2 of care disagrees on over 10% of cases.}
      - alertname: CareGaugeShadowRefuses
        eval_time: 20m
        exp_alerts:
          - exp_labels: *candidate
            exp_annotations: {summary: Version 2 of care would refuse cases that are scored now.}
