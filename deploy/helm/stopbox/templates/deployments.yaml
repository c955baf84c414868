{{- $values := .Values }}
{{- range $component, $own := dict "web" $values.web "worker" $values.worker }}
{{- if or (eq $component "web") $own.replicas }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stopbox.name" $ }}-{{ $component }}
  labels:
    {{- include "stopbox.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    {{- if eq $values.database "sqlite" }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "stopbox.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "stopbox.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if or $values.metrics.annotations $values.podAnnotations }}
      annotations:
        {{- if $values.metrics.annotations }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        {{- end }}
        {{- with $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "stopbox.serviceAccount" $ | quote }}
      automountServiceAccountToken: false
      {{- /* A service named stopbox would add STOPBOX_* variables of its own. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $values.stopSeconds 20 }}
      securityContext: {{- toYaml $values.podSecurityContext | nindent 8 }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick $values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "stopbox.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $component }}
      containers:
        - name: stopbox
          image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - {{ eq $component "web" | ternary "serve" "worker" }}
            - --host=0.0.0.0
            - --port=8080
            {{- if and (eq $component "web") $values.worker.replicas }}
            - --no-worker
            {{- end }}
          env: {{- include "stopbox.environment" $ | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          {{- /* Ten minutes, since a pod may wait for another's migration of the tables. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          {{- if eq $component "web" }}
          {{- /* Webhooks keep arriving until every proxy has heard that the pod is going. */}}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext: {{- toYaml $values.securityContext | nindent 12 }}
          volumeMounts: {{- include "stopbox.volumeMounts" $ | nindent 12 }}
      volumes: {{- include "stopbox.volumes" $ | nindent 8 }}
{{- end }}
{{- end }}
