{{- $name := include "klaxon.name" . }}
{{- $rules := .Values.rules.configMap | default (ternary "" (print $name "-rules") (empty .Values.rules.files)) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "klaxon.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "klaxon.workers" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "klaxon.workers" . | nindent 8 }}
      annotations:
        checksum/settings: {{ list .Values.settings .Values.rules.files | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "klaxon.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 40 # a drain takes up to 21
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "klaxon.workers" . | nindent 14 }}
      containers:
        - name: worker
          {{- include "klaxon.container" . | nindent 10 }}
          args:
            - run
            - --config=/etc/klaxon/settings/klaxon.yaml
            - --listen=0.0.0.0:8470
            {{- if $rules }}
            - --rules=/etc/klaxon/rules
            {{- end }}
            {{- if .Values.migration.enabled }}
            - --no-migrate
            {{- end }}
          env: {{- include "klaxon.secretEnv" .Values.secrets | nindent 12 }}
          ports:
            - { name: http, containerPort: 8470 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - { name: settings, mountPath: /etc/klaxon/settings, readOnly: true }
            {{- if $rules }}
            - { name: rules, mountPath: /etc/klaxon/rules, readOnly: true }
            {{- end }}
            {{- include "klaxon.secretMounts" . | nindent 12 }}
      volumes:
        - { name: settings, configMap: { name: {{ $name }}-settings } }
        {{- if $rules }}
        - { name: rules, configMap: { name: {{ quote $rules }} } }
        {{- end }}
        {{- include "klaxon.secretVolumes" . | nindent 8 }}
