{{/* Short enough for the longest suffix, -settings. */}}
{{- define "klaxon.name" -}}
{{ ternary .Release.Name (print .Release.Name "-klaxon") (contains "klaxon" .Release.Name) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "klaxon.instance" -}}
app.kubernetes.io/name: klaxon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "klaxon.workers" -}}
{{ include "klaxon.instance" . }}
app.kubernetes.io/component: worker
{{- end }}

{{- define "klaxon.labels" -}}
{{ include "klaxon.instance" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Takes a map of settings, which end up where anyone may read them. */}}
{{- define "klaxon.refuseSecrets" -}}
{{- range $name, $value := . }}
{{- if or (regexMatch "[-_](password|token)$" $name) (regexMatch "://[^/@]*:[^/@]+@|[?&]password=" (toString $value)) }}
{{- fail (printf "the setting %s holds a secret; put it in a Secret and name that under `secrets`" $name) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a map like .Values.secrets. */}}
{{- define "klaxon.secretEnv" -}}
{{- range $name, $ref := . }}
- name: KLAXON_{{ $name | upper | replace "-" "_" }}
  valueFrom:
    secretKeyRef:
      name: {{ required (printf "secrets.%s needs a name" $name) $ref.name | quote }}
      key: {{ required (printf "secrets.%s needs a key" $name) $ref.key | quote }}
{{- end }}
{{- end }}

{{- define "klaxon.secretMounts" -}}
{{- range $i, $name := .Values.secretMounts }}
- { name: secret-{{ $i }}, mountPath: /etc/klaxon/secrets/{{ $name }}, readOnly: true }
{{- end }}
{{- end }}

{{- define "klaxon.secretVolumes" -}}
{{- range $i, $name := .Values.secretMounts }}
- { name: secret-{{ $i }}, secret: { secretName: {{ quote $name }} } }
{{- end }}
{{- end }}

{{/* What the workers' pods and the job's share. */}}
{{- define "klaxon.pod" -}}
automountServiceAccountToken: false
# A Service named klaxon-kafka would otherwise set KLAXON_KAFKA_* variables.
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
affinity: {{ toJson .Values.affinity }}
{{- end }}

{{- define "klaxon.container" -}}
image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ toJson .Values.securityContext }}
resources: {{ toJson .Values.resources }}
{{- end }}
