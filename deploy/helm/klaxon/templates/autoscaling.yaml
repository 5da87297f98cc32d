{{- if .Values.autoscaling.enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "klaxon.name" . }}
  labels: {{- include "klaxon.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "klaxon.name" . }}
  # Never none: a worker must be there to notice that logs have stopped.
  minReplicaCount: {{ max 1 .Values.replicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  triggers:
    {{- range join "," .Values.settings.topic | splitList "," }}
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $.Values.settings.kafka | required "autoscaling needs settings.kafka" | quote }}
        consumerGroup: {{ quote $.Values.settings.group }}
        topic: {{ quote . }}
        lagThreshold: {{ int64 $.Values.autoscaling.lagPerWorker | quote }}
        offsetResetPolicy: earliest
      {{- with $.Values.autoscaling.authentication }}
      authenticationRef:
        name: {{ quote . }}
      {{- end }}
    {{- end }}
{{- end }}
