apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccounts.serverAnnotations | nindent 4 }}
---
# Jobs and workers open submitters' files, so they have no rights in the cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- include "paddock.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccounts.workerAnnotations | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
rules:
  - apiGroups: [serving.kserve.io]
    resources: [inferenceservices]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
  # For workers' keys and hub tokens. None is ever read back.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  # Why a pod has not started, or it or its InferenceService was not made.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
  # A job's progress.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name | quote }}
    namespace: {{ .Release.Namespace | quote }}
