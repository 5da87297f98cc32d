{{- if .Values.migration.enabled }}
{{- include "klaxon.refuseSecrets" .Values.migration.settings }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "klaxon.name" . }}-migrate
  labels: {{- include "klaxon.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  template:
    metadata:
      labels:
        {{- include "klaxon.instance" . | nindent 8 }}
        app.kubernetes.io/component: migration
    spec:
      {{- include "klaxon.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "klaxon.container" . | nindent 10 }}
          # Flags, since a hook runs before the ConfigMap of settings exists.
          args:
            - migrate
            {{- range $name, $value := mergeOverwrite (deepCopy .Values.settings) .Values.migration.settings }}
            {{- if and $value (regexMatch "^(clickhouse|retention$)" $name) }}
            - {{ printf "--%s=%v" (replace "_" "-" $name) $value | quote }}
            {{- end }}
            {{- end }}
          env: {{- include "klaxon.secretEnv" (mergeOverwrite (deepCopy (pick .Values.secrets "clickhouse" "clickhouse-password")) .Values.migration.secrets) | nindent 12 }}
          volumeMounts: {{- include "klaxon.secretMounts" . | nindent 12 }}
      volumes: {{- include "klaxon.secretVolumes" . | nindent 8 }}
{{- end }}
