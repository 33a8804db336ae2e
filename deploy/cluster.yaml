# For Ray's cluster launcher, on AWS. Replace REGISTRY, ACCOUNT and BUCKET, then:
#   ray up cluster.yaml
#   ray exec cluster.yaml --tmux \
#     'bridgezone train speaker_listener --seeds 16 --address auto --out s3://BUCKET/runs/a --resume'
#   ray down cluster.yaml
cluster_name: bridgezone
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/bridgezone
  container_name: bridgezone

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.large
  worker:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: c6i.2xlarge
      # A lost node costs its seeds one checkpoint interval.
      InstanceMarketOptions: {MarketType: spot}
      # The launcher makes this profile for the head. It lets workers reach S3 too.
      IamInstanceProfile: {Arn: "arn:aws:iam::ACCOUNT:instance-profile/ray-autoscaler-v1"}

setup_commands: []
head_setup_commands:
  - pip install boto3
  - apt-get update && apt-get install -y tmux
