# docs/kubernetes.md explains these. Paddock publishes no image: build one from the Dockerfile.
image: ""
imagePullSecrets: []

replicas: 2

# s3://bucket/prefix
artifacts: ""

# Secrets that you make, whose entries become environment variables.
secrets:
  # For the servers alone: PADDOCK_DATABASE and PADDOCK_KEY, and perhaps HF_TOKEN and endpoints' keys.
  server: paddock
  # For servers, jobs and workers: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty with
  # a cloud identity.
  storage: ""

# Variables of the servers. Jobs and workers inherit AWS_ENDPOINT_URL, AWS_REGION and HF_ENDPOINT.
env: {}

# Any setting of `paddock serve`.
settings:
  max_jobs: 4
  log_format: json
  # With KEDA, to scale GPU workers on requests.
  # prometheus_url: http://prometheus-server.monitoring
  # vllm_image: registry.example.com/vllm-openai:v0.32.0

# Profiles beyond, or in place of, cpu, nvidia and amd.
hardwareProfiles: {}
#  l40s:
#    vendor: nvidia
#    gpu_type: NVIDIA-L40S
#    max_replicas: 4
#  l40s-llama:  # with an image of its own, it runs llama.cpp in place of vLLM
#    vendor: nvidia
#    image: registry.example.com/paddock:cuda

# For a cloud identity, such as eks.amazonaws.com/role-arn.
serviceAccounts:
  serverAnnotations: {}
  workerAnnotations: {}

resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []

service:
  type: ClusterIP
  port: 8470
  annotations: {}

# There is one if `host` is set.
ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}
