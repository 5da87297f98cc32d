{{- if and .Values.rules.files .Values.rules.configMap }}
{{- fail "set rules.files or rules.configMap, not both" }}
{{- end }}
{{- with .Values.rules.files }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "klaxon.name" $ }}-rules
  labels: {{- include "klaxon.labels" $ | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
