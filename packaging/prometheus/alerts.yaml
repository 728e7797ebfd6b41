# SPDX-License-Identifier: GPL-2.0-only
# The agent has already applied its thresholds and the map's waivers, so these
# rules only route its findings. Only a node's own fault pages.
groups:
  - name: planestat
    rules:
      - alert: PlanestatNodeFault
        expr: planestat_findings{severity="fault", blame="node"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }}, which is this node's problem"
          description: Run planestat findings there for the cause and the fix.
      - alert: PlanestatJobLeak
        expr: planestat_findings{severity="fault", blame="job"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: a job has {{ $labels.code }}; do not drain the node"
          description: Run planestat findings there for the job, the cause and the fix.
      - alert: PlanestatFabricTrouble
        expr: planestat_findings{severity!="info", blame="fabric"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }}, from a peer or the fabric; do not drain the node"
          description: planestat diff, on the nodes' snapshots, names the source of a pause storm.
      - alert: PlanestatWarning
        expr: planestat_findings{severity="warning", blame!="fabric"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} has lasted 15 minutes"
          description: Run planestat findings there for the cause and the fix.
      - alert: PlanestatBlind
        expr: planestat_blind_reasons > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: a leak could be going unseen"
          description: Run planestat doctor there.
      # This needs no job label, and covers a textfile that is no longer written.
      - alert: PlanestatSilent
        expr: time() - max_over_time(planestat_update_timestamp_seconds[1h]) > 300
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: planestat has reported nothing for 5 minutes"
          description: The agent has stopped, or cannot be scraped.
