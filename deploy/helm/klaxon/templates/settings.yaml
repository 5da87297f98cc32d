{{- range list "kafka" "clickhouse" "nats" }}
{{- if not (or (get $.Values.settings .) (get $.Values.secrets .)) }}
{{- fail (printf "set settings.%s to that server's address" .) }}
{{- end }}
{{- end }}
{{- include "klaxon.refuseSecrets" .Values.settings }}
{{- $name := include "klaxon.name" . }}
{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $defaults := dict "console-host" (list $name $service (print $service ".svc")) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-settings
  labels: {{- include "klaxon.labels" . | nindent 4 }}
data:
  klaxon.yaml: | {{- mergeOverwrite $defaults .Values.settings | toYaml | nindent 4 }}
