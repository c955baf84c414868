version: 1
id: terraform-aws-ecs-5-to-6
title: terraform-aws-modules ECS, 5 to 6
guide: The module's docs/UPGRADE-6.0.md, and its code at v5.12.1 and v6.12.0.
proof: >-
  The real v5.12.1 was applied with AWS provider 5.100.0, then migrated to v6.12.0, planned, applied and planned again
  to no changes with 6.46.0; all with Terraform 1.15.5 against moto. That covered the root module with one service, and
  `modules/cluster` and `modules/service` called directly. A second caller, with a load balancer, a volume, ECS Exec and
  an Auto Scaling capacity provider, was planned. Service autoscaling was off, since moto cannot list its tags. Service
  Connect was translated and validated, but never planned; `modules/container-definition` called directly was only
  translated. Nothing ran against AWS.

old:
  registry: terraform-aws-modules/ecs/aws
  git: terraform-aws-modules/terraform-aws-ecs
  versions: "~> 5.0"
new:
  version: 6.12.0

requires:
  - {terraform: 1.5.7, providers: {aws: "6.0"}}
  - {since: 6.12.0, providers: {aws: "6.28"}}

# The sub-modules come first, because the root module is made of their rules.
submodules:
  modules/container-definition:
    inputs:
      - &container_keys
        rename:
          dependencies: dependsOn
          disable_networking: disableNetworking
          dns_search_domains: dnsSearchDomains
          dns_servers: dnsServers
          docker_labels: dockerLabels
          docker_security_options: dockerSecurityOptions
          environment_files: environmentFiles
          extra_hosts: extraHosts
          firelens_configuration: firelensConfiguration
          health_check: healthCheck
          linux_parameters: linuxParameters
          log_configuration: logConfiguration
          memory_reservation: memoryReservation
          mount_points: mountPoints
          port_mappings: portMappings
          pseudo_terminal: pseudoTerminal
          readonly_root_filesystem: readonlyRootFilesystem
          repository_credentials: repositoryCredentials
          resource_requirements: resourceRequirements
          start_timeout: startTimeout
          stop_timeout: stopTimeout
          system_controls: systemControls
          volumes_from: volumesFrom
          working_directory: workingDirectory
      - &container_off_values
        replace: [firelens_configuration, health_check, repository_credentials]
        from: {}
        to: null
      - &container_defaults
        set: {restartPolicy: {enabled: false}, versionConsistency: enabled}
        why: version 6 restarts containers in place and no longer resolves image tags to digests
      - &container_without_logs
        set: {create_cloudwatch_log_group: false}
        when: {old: enable_cloudwatch_logging, is: false}
        why: "`enable_cloudwatch_logging` is false, since this flag now decides the log driver"
      - set: {cloudwatch_log_group_retention_in_days: 30}
        why: the default became 14 days
    downtime: none
    plan:
      may_be_empty: true
      stop_box: [aws_cloudwatch_log_group]
      causes:
        - addresses: [aws_cloudwatch_log_group]
          inputs: [cloudwatch_log_group_retention_in_days, cloudwatch_log_group_name, service, name]

  modules/cluster:
    inputs:
      - rename:
          cluster_name: name
          cluster_settings: setting
          cluster_configuration: configuration
          cluster_service_connect_defaults: service_connect_defaults
      - set: {configuration: &default_logging {execute_command_configuration: {logging: DEFAULT}}}
        when: &has_log_group {old: create_cloudwatch_log_group, is: true, default: true, if_unknown: true}
        why: version 6 sends the output of ECS Exec to a log group by default
      - set: {configuration: null}
        when: {not: *has_log_group}
      - &cluster_settings
        wrap: [cluster_settings]
        when: {old: cluster_settings.name, set: true}
        why: it is a single setting, since only a list will do now
      - &cluster_off_values {replace: [cluster_service_connect_defaults], from: {}, to: null}
      - &strategy_flag
        drop: [default_capacity_provider_use_fargate]
        why: "`default_capacity_provider_strategy` now lists the providers that it chose"
      - &fargate_strategy
        rename: {fargate_capacity_providers: default_capacity_provider_strategy}
        when: &uses_fargate {old: default_capacity_provider_use_fargate, is: true, default: true}
      - &fargate_weights
        in: fargate_capacity_providers.*
        when: *uses_fargate
        edits:
          - rename: {default_capacity_provider_strategy.base: base, default_capacity_provider_strategy.weight: weight}
          - drop: [default_capacity_provider_strategy]
      - &unused_fargate
        drop: [fargate_capacity_providers]
        when: {not: *uses_fargate}
        why: they were not in the default strategy
      - &autoscaling_strategy
        rename:
          autoscaling_capacity_providers.*.default_capacity_provider_strategy:
            default_capacity_provider_strategy.{field.name|key}
        when: {not: *uses_fargate}
      - &unused_autoscaling_strategy
        drop: [autoscaling_capacity_providers.*.default_capacity_provider_strategy]
        when: *uses_fargate
        why: it had no effect while the default strategy was Fargate's
      - &cluster_secrets
        set: &every_secret
          task_exec_ssm_param_arns: ["arn:aws:ssm:*:*:parameter/*"]
          task_exec_secret_arns: ["arn:aws:secretsmanager:*:*:secret:*"]
        when: {old: create_task_exec_iam_role, is: true, if_unknown: true}
        why: the execution role would lose its access to secrets
      - &cluster_statements {to_map: [task_exec_iam_statements], keys: ["{field.sid}", "Statement{index}"]}
      - &cluster_conditions {rename: {task_exec_iam_statements.*.conditions: task_exec_iam_statements.*.condition}}
    may_add: [configuration, task_exec_ssm_param_arns, task_exec_secret_arns]
    steps:
      - &unlisted_fargate
        id: fargate-outside-the-strategy
        when: {all: [{not: *uses_fargate}, {old: fargate_capacity_providers.*, set: true}]}
        do: >-
          Version 6 attaches a Fargate capacity provider only if it is in `default_capacity_provider_strategy`. If a
          service uses one, add it there with `weight = 0`.
        done:
          any:
            - {new: default_capacity_provider_strategy.FARGATE, set: true}
            - {new: default_capacity_provider_strategy.FARGATE_SPOT, set: true}
    downtime: none
    after_apply: [Plan again. It must show no changes.]
    plan:
      off_when: &switched_off {old: create, is: false}
      stop_box: &stop_box
        - aws_ecs_cluster
        - aws_ecs_service
        - aws_ecs_capacity_provider
        - aws_cloudwatch_log_group
        - aws_iam_role
        - aws_security_group
      expected:
        - &named_log_group
          address: "**.aws_cloudwatch_log_group.this"
          action: update
          attributes: &tags [tags, tags_all]
          marked_by: [tags]
          why: The cluster's log group gains the tag `Name`.
        - &empty_providers
          address: "**.aws_ecs_cluster_capacity_providers.this"
          action: create
          when:
            all: [{old: fargate_capacity_providers.*, set: false}, {old: autoscaling_capacity_providers.*, set: false}]
          why: >-
            Version 6 manages the cluster's list of capacity providers even when it is empty. Nothing else may manage it
            too.
        - &draining
          address: aws_ecs_capacity_provider
          action: update
          attributes: [auto_scaling_group_provider]
          why: Managed draining is switched on, where it was not yet.
      causes:
        - &cluster_cause
          addresses: [aws_ecs_cluster]
          inputs: [name, cluster_name, setting, cluster_setting, configuration, cluster_configuration]
          hint: >-
            With `create_cloudwatch_log_group`, ECS Exec now logs to the module's own group, whichever the call names.
        - &providers_cause
          addresses: [aws_ecs_cluster_capacity_providers, aws_ecs_capacity_provider]
          inputs: [default_capacity_provider_strategy, autoscaling_capacity_providers]
        - &secrets_cause
          addresses: ["**.aws_iam_policy.task_exec"]
          inputs: [task_exec_ssm_param_arns, task_exec_secret_arns, task_exec_iam_statements, services]
          hint: Tasks cannot start if this policy loses access to their secrets.

  modules/service:
    inputs: &service
      - merge: container_definition_defaults
        into: container_definitions.*
      - in: container_definitions.*
        edits:
          - *container_keys
          - *container_off_values
          - *container_defaults
          - *container_without_logs
          - set: {user: "0"}
            why: the default was root, and is now the image's own user
          - rename: {enable_execute_command: linuxParameters.initProcessEnabled}
      - set: *every_secret
        when: {old: create_task_exec_iam_role, is: true, default: true, if_unknown: true}
        why: the execution role would lose its access to secrets
      - drop: [inference_accelerator]
        why: AWS has withdrawn Elastic Inference
      - replace: [alarms, ephemeral_storage, proxy_configuration, service_connect_configuration, service_registries]
        from: {}
        to: null
      - wrap: [service_connect_configuration.service]
      - to_map:
          [load_balancer, ordered_placement_strategy, placement_constraints, task_definition_placement_constraints]
        keys: ["{index}"]
      - to_map: [volume]
        keys: ["{field.name}", "{index}"]
      - to_map: [capacity_provider_strategy]
        keys: ["{field.capacity_provider}", "{index}"]
      - to_list: [iam_role_statements, task_exec_iam_statements, tasks_iam_role_statements]
      - rename:
          iam_role_statements.*.conditions: iam_role_statements.*.condition
          task_exec_iam_statements.*.conditions: task_exec_iam_statements.*.condition
          tasks_iam_role_statements.*.conditions: tasks_iam_role_statements.*.condition
      - split: security_group_rules.*
        by: [cidr_blocks, ipv6_cidr_blocks, prefix_list_ids]
      - rename: {security_group_rules.*: security_group_ingress_rules.*}
        when: {old: security_group_rules.*.type, is: ingress}
      - rename: {security_group_rules.*: security_group_egress_rules.*}
        when: {old: security_group_rules.*.type, is: egress}
      - in: security_group_rules.*
        edits:
          - drop: [type]
            why: each direction has an input of its own
          - drop: [self]
          - drop: [from_port, to_port]
            when: {any: [{old: protocol, is: "-1"}, {old: protocol, is: all}], if_unknown: false}
            why: a rule for every protocol takes no ports
          - replace: [protocol]
            from: all
            to: "-1"
            when: {old: protocol, is: all, if_unknown: false}
          - unwrap: [cidr_blocks, ipv6_cidr_blocks, prefix_list_ids]
            why: a rule now has one source, so write a rule for each
          - rename:
              protocol: ip_protocol
              cidr_blocks: cidr_ipv4
              ipv6_cidr_blocks: cidr_ipv6
              prefix_list_ids: prefix_list_id
              source_security_group_id: referenced_security_group_id
    may_add: [task_exec_ssm_param_arns, task_exec_secret_arns, track_latest, vpc_id]
    outputs:
      - old: task_definition_family_revision
        why: Join `task_definition_family` and `task_definition_revision` with a colon.
    # A rule's destroy and its twin's create would race: the create can fail as a duplicate and leave the port shut.
    forget:
      - address: aws_security_group_rule.this
        when: {old: security_group_rules.*, set: true, if_unknown: true}
    imports:
      - each: security_group_rules.*
        when: {old: security_group_rules.*.type, is: ingress}
        to: aws_vpc_security_group_ingress_rule.this["{key}"]
        find: &rule_id >-
          It starts with `sgr-`, and `aws ec2 describe-security-group-rules` lists it.
      - each: security_group_rules.*
        when: {old: security_group_rules.*.type, is: egress}
        to: aws_vpc_security_group_egress_rule.this["{key}"]
        find: *rule_id
    steps:
      - id: rule-from-itself
        each: security_group_rules.*
        when: {old: security_group_rules.*.self, is: true}
        do: &from_itself >-
          The rule had `self = true`, which is gone. Set its `referenced_security_group_id` to the service's own output
          `security_group_id`.
        done:
          any:
            - {new: security_group_ingress_rules.*.referenced_security_group_id, set: true}
            - {new: security_group_egress_rules.*.referenced_security_group_id, set: true}
    downtime: &downtime none, if the service survives a rolling deployment
    downtime_details: &downtime_details
      - Each service gets a new revision of its task definition, so its tasks are replaced as in any deployment.
      - >-
        A task role's inline policy gives way to a managed one. For a few seconds of the apply, running tasks may be
        refused what it allows.
    after_apply: &after_apply
      - Plan again. It must show no changes.
      - Run `stopbox health`, or check that each service runs as many tasks as it desires.
    health: &health
      - kind: ecs-services
        addresses: [aws_ecs_service]
        description: Each service runs as many tasks as it desires.
    later: &later
      - name: The safer defaults of version 6
        how: >-
          Narrow `task_exec_ssm_param_arns` and `task_exec_secret_arns` to what the tasks read, and take out `user =
          "0"`.
    plan:
      off_when: *switched_off
      stop_box: *stop_box
      expected:
        - &new_revision
          address: "**.aws_ecs_task_definition.this"
          action: [replace, update]
          attributes: [container_definitions, track_latest]
          marked_by: [track_latest]
          why: The containers' JSON is written differently, and the definition now tracks its latest revision.
        - &deployment
          address: aws_ecs_service
          action: update
          attributes: [task_definition, timeouts]
          why: It takes the new revision.
        - &inline_policy
          address: "**.aws_iam_role_policy.tasks"
          action: destroy
          why: The task role's inline policy becomes a managed one.
        - &managed_policy
          address: "**.aws_iam_policy.tasks"
          was: ["**.aws_iam_role_policy.tasks"]
          action: create
          why: It takes the place of the inline policy.
        - &managed_policy_attachment
          address: "**.aws_iam_role_policy_attachment.tasks_internal"
          action: create
          why: It attaches that policy.
        - &imported_rules
          address: "**.aws_vpc_security_group_*_rule.this"
          was: ["**.aws_security_group_rule.this"]
          action: [import, update]
          attributes: *tags
          why: The rule exists already. It comes back into the state under another type, and gets tags.
      causes:
        - *secrets_cause
        - &rules_cause
          addresses: [aws_security_group_rule, aws_vpc_security_group_*_rule]
          hint: >-
            Forget the old rules with a `removed` block and import the new ones. Otherwise a create can fail as a
            duplicate and leave the port shut.
        - addresses: [aws_cloudwatch_log_group, aws_ecs_task_definition]
          inputs: [container_definitions]

inputs:
  - rename: {cluster_settings: cluster_setting}
  - set: {cluster_configuration: *default_logging}
    when: *has_log_group
    why: version 6 sends the output of ECS Exec to a log group by default
  - set: {cluster_configuration: null}
    when: {not: *has_log_group}
  - *cluster_settings
  - *cluster_off_values
  - *strategy_flag
  - *fargate_strategy
  - *fargate_weights
  - *unused_fargate
  - *autoscaling_strategy
  - *unused_autoscaling_strategy
  - *cluster_secrets
  - *cluster_statements
  - *cluster_conditions
  - {in: services.*, edits: *service}

may_add:
  - cluster_configuration
  - task_exec_ssm_param_arns
  - task_exec_secret_arns
  - services.*.task_exec_ssm_param_arns
  - services.*.task_exec_secret_arns
  - services.*.track_latest
  - services.*.vpc_id

forget:
  - address: module.service.aws_security_group_rule.this
    when: {old: services.*.security_group_rules.*, set: true, if_unknown: true}
imports:
  - each: services.*.security_group_rules.*
    when: {old: services.*.security_group_rules.*.type, is: ingress}
    to: module.service["{parent.key}"].aws_vpc_security_group_ingress_rule.this["{key}"]
    find: *rule_id
  - each: services.*.security_group_rules.*
    when: {old: services.*.security_group_rules.*.type, is: egress}
    to: module.service["{parent.key}"].aws_vpc_security_group_egress_rule.this["{key}"]
    find: *rule_id

steps:
  - *unlisted_fargate
  - id: rule-from-itself
    each: services.*.security_group_rules.*
    when: {old: services.*.security_group_rules.*.self, is: true}
    do: *from_itself
    done:
      any:
        - {new: services.*.security_group_ingress_rules.*.referenced_security_group_id, set: true}
        - {new: services.*.security_group_egress_rules.*.referenced_security_group_id, set: true}

downtime: *downtime
downtime_details: *downtime_details
after_apply: *after_apply
health: *health
later: *later

plan:
  off_when: *switched_off
  stop_box: *stop_box
  expected:
    - *named_log_group
    - *empty_providers
    - *draining
    - *new_revision
    - *deployment
    - *inline_policy
    - *managed_policy
    - *managed_policy_attachment
    - *imported_rules
  causes:
    - *cluster_cause
    - *providers_cause
    - *secrets_cause
    - *rules_cause
    - addresses: [module.service.**]
      inputs: [services]

examples:
  - name: a service with shared container defaults
    before: |
      module "this" {
        source  = "terraform-aws-modules/ecs/aws//modules/service"
        version = "~> 5.12"

        container_definition_defaults = { readonly_root_filesystem = false }

        container_definitions = {
          app = {
            image         = var.image
            port_mappings = [{ containerPort = 8080 }]
          }
        }
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/ecs/aws//modules/service"
        version = "~> 6.12"

        container_definitions = {
          app = {
            readonlyRootFilesystem = false
            image                  = var.image
            portMappings           = [{ containerPort = 8080 }]
            restartPolicy = {
              enabled = false
            }
            versionConsistency = "enabled"
            user               = "0"
          }
        }

        task_exec_ssm_param_arns = ["arn:aws:ssm:*:*:parameter/*"]
        task_exec_secret_arns    = ["arn:aws:secretsmanager:*:*:secret:*"]
      }
  - name: a cluster on an Auto Scaling group
    before: |
      module "this" {
        source  = "terraform-aws-modules/ecs/aws//modules/cluster"
        version = "5.11.4"

        cluster_name                          = "batch"
        default_capacity_provider_use_fargate = false

        autoscaling_capacity_providers = {
          spot = {
            auto_scaling_group_arn             = var.group_arn
            default_capacity_provider_strategy = { weight = 100 }
          }
        }
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/ecs/aws//modules/cluster"
        version = "6.12.0"

        name = "batch"

        autoscaling_capacity_providers = {
          spot = {
            auto_scaling_group_arn = var.group_arn
          }
        }

        default_capacity_provider_strategy = {
          spot = { weight = 100 }
        }

        configuration = {
          execute_command_configuration = {
            logging = "DEFAULT"
          }
        }
      }
  - name: services from a variable
    before: |
      module "this" {
        source  = "terraform-aws-modules/ecs/aws"
        version = "~> 5.0"

        services = var.services
      }
    problems:
      - '`services` is built by an expression, so Stopbox cannot edit inside it'
      - cannot tell how to import
