# For KubeRay. Replace REGISTRY and BUCKET, make the secret, then: kubectl apply -f rayjob.yaml
#   kubectl create secret generic s3 --from-literal=AWS_ACCESS_KEY_ID=… \
#     --from-literal=AWS_SECRET_ACCESS_KEY=… --from-literal=AWS_DEFAULT_REGION=…
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: bridgezone
spec:
  # With --resume, a retry on a new cluster goes on from the checkpoints.
  entrypoint: bridgezone train speaker_listener --seeds 16 --out s3://BUCKET/runs/a --resume
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: REGISTRY/bridgezone
              envFrom: [{secretRef: {name: s3}}]
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: REGISTRY/bridgezone
                envFrom: [{secretRef: {name: s3}}]
                resources:
                  # For GPUs, add nvidia.com/gpu: "1" here and resources.gpus=0.25 above.
                  limits: {cpu: "4", memory: 8Gi}
