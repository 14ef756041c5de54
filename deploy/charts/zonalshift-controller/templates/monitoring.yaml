{{- $controller := include "zonalshift-controller.controller" . | fromYaml }}
{{- $job := include "zonalshift-controller.job" . }}
{{- if or .Values.serviceMonitor.enabled $controller.hasMetricsService -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "zonalshift-controller.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "zonalshift-controller.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 8080, targetPort: metrics }
{{- end }}
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "zonalshift-controller.metadata" $ | fromYaml) (pick . "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "zonalshift-controller.selector" $ | nindent 6 }}
  endpoints:
    - { port: metrics, interval: {{ quote .interval }} }
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "zonalshift-controller.metadata" $ | fromYaml) (pick . "labels") | toYaml | nindent 2 }}
spec:
  groups:
    - name: {{ $.Chart.Name }}
      rules:
        - alert: HawserObjectStalled
          expr: sum by (job, namespace, controller, state) (hawser_objects{ {{- $job }},state=~"stalled|retrying"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{`'{{ $value }} {{ $labels.controller }} objects are {{ $labels.state }}. Their conditions or Events name the fix.'`}}
        - alert: HawserSweepFailing
          expr: |
            increase(hawser_sweeps_total{ {{- $job }},result="error"}[15m]) > 0
            unless ignoring (result) increase(hawser_sweeps_total{ {{- $job }},result="success"}[15m]) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{`'The sweep of {{ $labels.scope }} fails, so drift may go unnoticed. The log names the cause.'`}}
        {{- if and $.Values.leaderElection.enabled (not $.Values.dryRun) }}
        - alert: HawserNoLeader
          expr: absent(leader_election_master_status{ {{- $job }}} == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No pod of {{ $.Chart.Name }} holds the Lease, so nothing is being reconciled.
        {{- end }}
        {{- with $controller.alerts }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- end }}
