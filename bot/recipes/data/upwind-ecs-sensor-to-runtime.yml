version: 1
id: upwind-ecs-sensor-to-runtime
title: Upwind on ECS, from aws-ecs-sensor to aws-ecs-runtime
guide: Upwind's guide "Migrate to the Runtime Terraform Module", the aws-ecs-sensor tab.
proof: >-
  Planned and applied with Terraform and the AWS provider against moto, on stand-in modules written from the guide.
  The vendor's own modules were not available, so nothing here depends on an input's type or default.

old:
  archive: aws-ecs-sensor
  local: aws-ecs-sensor
new:
  archive: aws-ecs-runtime
  local: aws-ecs-runtime
  version: 1.5.1

requires:
  - providers: {aws: "6.0"}

other_inputs: report
inputs:
  - keep: [create, tags, ecs_cluster_name, subnets, vpc_id, lambda_archive_output_path]

  - drop: [upwind_client_id, upwind_client_secret]
    when:
      all:
        - {old: create_secret, is: false}
        - {old: secret_arn, set: true}
    why: the call uses an existing secret, and the new module refuses client credentials beside one
  - drop: [secret_arn]
    when:
      all:
        - {old: create_secret, is: true, if_unknown: false}
        - {old: secret_arn, set: true}
    why: the old module made a secret of its own and did not use this one, and the new module would delete that secret
  - drop: [create_secret]
    why: the new module works it out from `credentials`
  - drop: [upwind_region]
    when: {old: region, set: true}
    why: the old module used `region` when both were set
  - drop: [region]
    when:
      all:
        - {old: region, set: false}
        - {old: upwind_region, set: true}
    why: it is null, so the old module used `upwind_region`
  - drop: [upwind_domain]
    why: the new module does not need it
  - drop: [multi_cluster]
    why: its counterpart is deprecated and does nothing

  - rename:
      upwind_client_id: credentials.client_id
      upwind_client_secret: credentials.client_secret
      secret_arn: credentials.secret_arn
      registry_secret_arn: credentials.registry_secret_arn
      registry_credentials: credentials.registry_auth_enabled
      upwind_region: upwind.region
      region: upwind.region
      image_sensor: sensor.image
      resources_sensor: sensor.resources
      sensor_extra_env: sensor.extra_env
      docker_security_options: sensor.docker_security_options
      create_scanner: scanner.enabled
      resources_scanner: scanner.resources
      scanner_extra_env: scanner.extra_env
      scanner_tmpfs_size: scanner.tmpfs_size
      image_cluster_manager: cluster_manager.image
      resources_cluster_manager: cluster_manager.resources
      cluster_manager_extra_env: cluster_manager.extra_env
      cluster_manager_replicas: cluster_manager.replicas
      cluster_manager_service_discovery: cluster_manager.service_discovery
      security_groups_cluster_manager: cluster_manager.security_groups
      cloudwatch_log_group: logging.cloudwatch_log_group
      log_configuration: logging.log_configuration
      proxy_configuration: proxy

may_add: [cluster_manager.multi_cluster]

rejects:
  - when:
      all:
        - {new: credentials.secret_arn, set: true}
        - any:
            - {new: credentials.client_id, set: true}
            - {new: credentials.client_secret, set: true}
    why: >-
      The new module refuses `credentials.secret_arn` together with `client_id` or `client_secret`. Keep the client
      credentials if the module created the secret, and `secret_arn` if it did not.
  - when:
      all:
        - {new: credentials.secret_arn, set: false}
        - any:
            - {new: credentials.client_id, set: false}
            - {new: credentials.client_secret, set: false}
    why: The new module needs `credentials.client_id` with `credentials.client_secret`, or else `credentials.secret_arn`.
  - when:
      all:
        - {new: credentials.registry_secret_arn, set: true}
        - {new: credentials.registry_auth_enabled, is: false}
    why: The new module refuses `credentials.registry_secret_arn` when `credentials.registry_auth_enabled` is false.

steps:
  - id: choose-the-secret
    when:
      all:
        - {old: create_secret, is: false}
        - {old: secret_arn, set: false}
        - {old: upwind_client_id, set: true}
    done: {new: credentials.secret_arn, set: true}
    do: >-
      The old call turned `create_secret` off and named no secret, but the new module creates one whenever it gets
      client credentials. Pass `credentials.secret_arn` in their place, or accept the new secret.

secrets: [credentials.client_id, credentials.client_secret]

moves:
  - from: aws_iam_role.upwind_sensor[0]
    to: aws_iam_role.task_execution[0]
  - from: aws_iam_role_policy.sensor_credentials[0]
    to: aws_iam_role_policy.task_execution_credentials[0]
  - from: aws_iam_role_policy_attachment.upwind_sensor_task_execution[0]
    to: aws_iam_role_policy_attachment.task_execution[0]
  - from: aws_iam_role.upwind_cluster_manager_task[0]
    to: aws_iam_role.cluster_manager_task[0]
  - from: aws_ecs_task_definition.upwind_cluster_manager[0]
    to: aws_ecs_task_definition.cluster_manager[0]
  - from: aws_ecs_service.upwind_cluster_manager[0]
    to: aws_ecs_service.cluster_manager[0]

never_move_to:
  - address: module.iam
    why: >-
      The new module carries its IAM resources there with blocks of its own, so the plan fails with "Ambiguous move
      statements".

downtime: about 2 minutes
downtime_details:
  - >-
    The cluster manager is down for about 2 minutes, because its service is recreated. Draining the old one takes about
    77 seconds of that.
  - The sensor and the scanner each have no task for 4 to 5 seconds.
  - The vendor measured this with one EC2 instance. Book a maintenance window.

after_apply:
  - Plan again. It must show no changes.
  - >-
    Run `stopbox health`, or check with `aws ecs describe-services` that `upwind-sensor`, `upwind-scanner` and
    `upwind-cluster-manager` run as many tasks as they desire. The cluster manager needs a few minutes.
  - Keep the `moved` blocks until every workspace has applied and no branch has the old module.

health:
  - kind: ecs-services
    addresses: [aws_ecs_service.sensor, aws_ecs_service.scanner, aws_ecs_service.cluster_manager]
    description: Each of the module's ECS services runs as many tasks as it desires.

later:
  - name: An internal load balancer for the cluster manager
    how: Set `cluster_manager.service_discovery.use_internal_lb = true`.
    when: {new: cluster_manager.service_discovery.use_internal_lb, is: true}
  - name: Sensor and scanner daemons on ECS managed instances
    how: List capacity providers in `managed_instances_capacity_provider_names`.
    when:
      not: {new: managed_instances_capacity_provider_names, is: [], default: []}
  - name: An external cluster manager
    how: Set `cluster_manager.create = false` and `cluster_manager.domain`.
    when:
      any:
        - {new: cluster_manager.create, is: false}
        - {new: cluster_manager.domain, set: true}
  - name: PrivateLink for access across accounts
    how: Follow the vendor's PrivateLink page.

examples:
  - name: client credentials and a scanner
    before: |
      module "upwind" {
        source = "https://get.upwind.io/terraform/modules/aws-ecs-sensor/aws-ecs-sensor-1.0.0.tar.gz"

        ecs_cluster_name     = "main"
        upwind_client_id     = var.client_id
        upwind_client_secret = var.client_secret
        create_scanner       = true
      }
    after: |
      module "upwind" {
        source = "https://get.upwind.io/terraform/modules/aws-ecs-runtime/aws-ecs-runtime-1.5.1.tar.gz"

        ecs_cluster_name = "main"

        credentials = {
          client_id     = var.client_id
          client_secret = var.client_secret
        }

        scanner = {
          enabled = true
        }
      }
  - name: an existing secret and both regions, from a mirror
    before: |
      module "upwind" {
        source = "https://mirror.example/aws-ecs-sensor-1.0.0.zip"

        create_secret = false
        secret_arn    = var.secret_arn
        upwind_region = "us"
        region        = "eu"
      }
    after: |
      module "upwind" {
        source = "https://mirror.example/aws-ecs-runtime-1.5.1.zip"

        credentials = {
          secret_arn = var.secret_arn
        }

        upwind = {
          region = "eu"
        }
      }
  - name: a registry secret with registry credentials off
    before: |
      module "upwind" {
        source = "https://mirror.example/aws-ecs-sensor-1.0.0.zip"

        secret_arn           = var.secret_arn
        registry_secret_arn  = var.registry_secret_arn
        registry_credentials = false
      }
    problems: ["refuses `credentials.registry_secret_arn`"]

plan:
  off_when: {old: create, is: false}

  stop_box:
    - aws_secretsmanager_secret
    - aws_secretsmanager_secret_version
    - aws_cloudwatch_log_group
    - aws_service_discovery_*
    - aws_lambda_function
    - aws_security_group
    - aws_security_group_rule
    - aws_vpc_security_group_*_rule

  exceptions:
    - when: {old: registry_credentials, is: false}
      why: The old call set `registry_credentials = false`, and the new module then leaves out the credentials loader.
      destroys: &loader
        - aws_secretsmanager_secret.upwind_registry_credentials
        - aws_lambda_function.registry_credentials_loader
        - aws_lambda_invocation.generate_registry_credentials
        - aws_lambda_permission.allow_eventbridge
        - aws_cloudwatch_event_rule.regenerate_registry_credentials
        - aws_cloudwatch_event_target.regenerate_registry_credentials_target
        - "**.aws_iam_role.lambda"
        - "**.aws_iam_role_policy.manage_registry_credentials"
        - "**.aws_iam_role_policy_attachment.lambda_execution"
        - archive_file.lambda # Not in the guide's list, but it is the function's package.

  expected:
    - address: module.iam.aws_iam_role.task_execution
      was: [aws_iam_role.upwind_sensor, aws_iam_role.task_execution]
      action: replace
      marked_by: [name_prefix]
      why: It gets another name prefix, and a role cannot be renamed.
    - address: module.iam.aws_iam_role_policy.task_execution_credentials
      was: [aws_iam_role_policy.sensor_credentials, aws_iam_role_policy.task_execution_credentials]
      action: replace
      marked_by: [role]
      why: The same policy goes on the new role.
    - address: module.iam.aws_iam_role_policy_attachment.task_execution
      was: [aws_iam_role_policy_attachment.upwind_sensor_task_execution, aws_iam_role_policy_attachment.task_execution]
      action: replace
      marked_by: [role]
      why: It attaches to the new role.
    - address: aws_ecs_task_definition.cluster_manager
      was: [aws_ecs_task_definition.upwind_cluster_manager]
      action: replace
      marked_by: [execution_role_arn, requires_compatibilities]
      why: It takes the new role and image, names EC2 as its platform, and sets CPU and memory for the whole task.
    - address: aws_ecs_task_definition.sensor
      action: replace
      required: true
      marked_by: [execution_role_arn]
      why: It takes the new role.
    - address: aws_ecs_task_definition.scanner
      action: replace
      when: &scanner {not: {old: create_scanner, is: false}}
      marked_by: [execution_role_arn]
      why: It takes the new role.
    - address: aws_ecs_service.cluster_manager
      was: [aws_ecs_service.upwind_cluster_manager]
      action: replace
      marked_by: [launch_type]
      why: The launch type EC2 takes the place of its capacity provider strategy.
    - address: aws_ecs_service.sensor
      action: update
      required: true
      marked_by: [placement_constraints]
      why: It gets the new task definition and a placement constraint.
    - address: aws_ecs_service.scanner
      action: update
      when: *scanner
      marked_by: [placement_constraints]
      why: It gets the new task definition and a placement constraint.
    - address: module.iam.aws_iam_role_policy.describe_tasks
      was: [aws_iam_role_policy.describe_tasks]
      action: update
      why: Its `Resource` widens from this cluster's tasks to `*`.
    - address: module.iam.aws_iam_role_policy.manage_registry_credentials
      was: [aws_iam_role_policy.manage_registry_credentials]
      action: update
      why: The policy becomes sensitive, with the same value.
    - address: aws_lambda_function.registry_credentials_loader
      action: update
      why: An environment variable becomes sensitive, with the same value.
    - address: module.iam.aws_iam_role.cluster_manager_task
      was: [aws_iam_role.upwind_cluster_manager_task, aws_iam_role.cluster_manager_task]
      action: move
      why: It goes into the nested module unchanged.
    - address: module.iam.aws_iam_role.lambda
      was: [aws_iam_role.lambda]
      action: move
      why: It goes into the nested module unchanged.
    - address: module.iam.aws_iam_role_policy_attachment.lambda_execution
      was: [aws_iam_role_policy_attachment.lambda_execution]
      action: move
      why: It goes into the nested module unchanged.

  causes:
    - addresses: [aws_cloudwatch_log_group]
      inputs: [logging.cloudwatch_log_group, logging.log_configuration]
    - addresses: [aws_secretsmanager_secret.this, aws_secretsmanager_secret_version.this]
      inputs: [credentials.client_id, credentials.client_secret, credentials.secret_arn]
      hint: The module keeps its own secret only while `credentials.secret_arn` is not set.
    - addresses: *loader
      inputs: [credentials.registry_auth_enabled, credentials.registry_secret_arn]
    - addresses: [aws_service_discovery_*, aws_lb*]
      inputs: [cluster_manager.service_discovery, cluster_manager.create, vpc_id, ecs_cluster_name]
    - addresses: [aws_security_group, aws_security_group_rule, aws_vpc_security_group_*_rule]
      inputs: [cluster_manager.security_groups, cluster_manager.create, vpc_id]
    - addresses: [aws_ecs_*.scanner]
      inputs: [scanner.enabled]
    - addresses: [aws_ecs_service]
      inputs: [ecs_cluster_name]
