version: 1
id: upwind-ecs-fargate-to-runtime
title: Upwind on ECS, from aws-ecs-fargate to aws-ecs-runtime (incomplete)
guide: >-
  What the aws-ecs-sensor tab of Upwind's guide "Migrate to the Runtime Terraform Module" says about the Fargate path,
  and the inputs of one public caller. The Fargate tab itself was not available.
proof: Never planned. Only the translation of the five known inputs is tested.

old:
  archive: aws-ecs-fargate
new:
  archive: aws-ecs-runtime
  version: 1.5.1

requires:
  - providers: {aws: "6.0"}

other_inputs: report
inputs:
  - keep: [ecs_cluster_name, vpc_id, subnets]
  - rename:
      upwind_client_id: credentials.client_id
      upwind_client_secret: credentials.client_secret

secrets: [credentials.client_id, credentials.client_secret]

never_move_to:
  - address: module.iam
    why: >-
      The new module carries its IAM resources there with blocks of its own, so the plan fails with "Ambiguous move
      statements".

steps:
  - id: follow-the-fargate-tab
    do: >-
      This recipe is incomplete. Take the `moved` blocks, and any input that makes the new module use Fargate, from the
      Fargate tab of the vendor's guide. To complete the recipe from the vendor's two archives, run
      `stopbox recipe draft aws-ecs-fargate-0.37.0.tar.gz aws-ecs-runtime-1.5.1.tar.gz`.

unknowns:
  - Any input but `upwind_client_id`, `upwind_client_secret`, `ecs_cluster_name`, `vpc_id` and `subnets`.
  - Whether the new module must be told to use Fargate. Its cluster manager's launch type is EC2 by default.
  - Which resources are renamed. The guide's blocks for this path have no `[0]`; Stopbox suggests moves from the plan.
  - Which actions the plan should have. The stop box is enforced by resource type; a person accepts the other actions.

downtime: none for the cluster manager; unknown for the rest

after_apply:
  - Plan again. It must show no changes.
  - Run `stopbox health`, or check that each of the module's ECS services runs as many tasks as it desires.

health:
  - kind: ecs-services
    addresses: [aws_ecs_service.*]
    description: Each of the module's ECS services runs as many tasks as it desires.

examples:
  - name: the five known inputs
    before: |
      module "upwind" {
        source = "https://get.upwind.io/terraform/modules/aws-ecs-fargate/aws-ecs-fargate-0.37.0.tar.gz"

        upwind_client_id     = var.client_id
        upwind_client_secret = var.client_secret
        ecs_cluster_name     = "main"
        vpc_id               = var.vpc_id
        subnets              = var.subnets
      }
    after: |
      module "upwind" {
        source = "https://get.upwind.io/terraform/modules/aws-ecs-runtime/aws-ecs-runtime-1.5.1.tar.gz"

        ecs_cluster_name = "main"
        vpc_id           = var.vpc_id
        subnets          = var.subnets

        credentials = {
          client_id     = var.client_id
          client_secret = var.client_secret
        }
      }
    problems: [This recipe is incomplete]

# The expected plan is not known, so every action but a move is shown for a person to accept.
plan:
  stop_on_data_loss: true
  stop_box:
    - aws_secretsmanager_secret
    - aws_secretsmanager_secret_version
    - aws_cloudwatch_log_group
    - aws_service_discovery_*
    - aws_lambda_function
    - aws_security_group
    - aws_security_group_rule
    - aws_vpc_security_group_*_rule
