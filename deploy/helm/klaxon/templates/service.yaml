apiVersion: v1
kind: Service
metadata:
  name: {{ include "klaxon.name" . }}
  labels: {{- include "klaxon.labels" . | nindent 4 }}
spec:
  selector: {{- include "klaxon.workers" . | nindent 4 }}
  ports:
    - { name: http, port: 8470, targetPort: http }
