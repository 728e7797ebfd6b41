# SPDX-License-Identifier: GPL-2.0-only
# promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: only a node's own fault pages
    interval: 1m
    input_series:
      - {series: 'planestat_findings{instance="a",code="link-flap",severity="fault",blame="node"}', values: 1x20}
      - {series: 'planestat_findings{instance="b",code="gpu-leak-tcp",severity="fault",blame="job"}', values: 1x20}
      - {series: 'planestat_findings{instance="c",code="pause-storm-victim",severity="warning",blame="fabric"}', values: 1x20}
      - {series: 'planestat_findings{instance="d",code="slow-rail",severity="warning",blame="node"}', values: 1x20}
      - {series: 'planestat_findings{instance="waived",code="link-flap",severity="info",blame="node"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, instance, severity) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="PlanestatNodeFault",instance="a",severity="critical"}', value: 1}
          - {labels: '{alertname="PlanestatJobLeak",instance="b",severity="warning"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing",instance!~"a|b"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="PlanestatFabricTrouble",instance="c"}', value: 1}
          - {labels: '{alertname="PlanestatWarning",instance="d"}', value: 1}
  - name: a blind, dead or frozen agent is not silence
    interval: 1m
    input_series:
      - {series: 'planestat_update_timestamp_seconds{instance="well"}', values: 0+60x20}
      - {series: 'planestat_update_timestamp_seconds{instance="dead"}', values: 0+60x2 stale}
      - {series: 'planestat_update_timestamp_seconds{instance="frozen"}', values: 0x20}
      - {series: 'planestat_blind_reasons{instance="blind"}', values: 1x20}
      - {series: 'planestat_blind_reasons{instance="blinked"}', values: 1x3 0x17}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PlanestatSilent",instance="dead"}', value: 1}
          - {labels: '{alertname="PlanestatSilent",instance="frozen"}', value: 1}
          - {labels: '{alertname="PlanestatBlind",instance="blind"}', value: 1}
