version: 1
id: terraform-aws-eks-20-to-21
title: terraform-aws-modules EKS, 20 to 21
guide: The module's docs/UPGRADE-21.0.md, and its code at v20.37.2 and v21.19.0.
proof: >-
  The real v20.37.2 was applied with AWS provider 5.100.0, then migrated to v21.19.0 and planned with 6.46.0; all with
  Terraform 1.15.5 against moto, to which add-ons and access entries had to be added. That caller had two managed node
  groups, a self-managed one, a Fargate profile, two add-ons and `modules/karpenter`. A smaller one was planned from
  v20.8.5. Neither plan was applied. The OIDC thumbprint's row was read from the code, since moto serves no certificate.
  Auto Mode, EFA and the node group and Fargate sub-modules called directly were translated and validated, but never
  planned. Nothing ran against AWS.

old:
  registry: terraform-aws-modules/eks/aws
  git: terraform-aws-modules/terraform-aws-eks
  versions: "~> 20.0"
new:
  version: 21.19.0

requires:
  - {terraform: 1.5.7, providers: {aws: "6.0", tls: "4.0"}}
  - {since: 21.19.0, providers: {aws: "6.28"}}

# The sub-modules come first, because the root module is made of their rules. `modules/aws-auth` is gone from
# version 21, so its calls stay on 20.
submodules:
  modules/fargate-profile:
    inputs: &fargate_profile
      - &statements {to_list: [iam_role_policy_statements]}
      - &conditions {rename: {iam_role_policy_statements.*.conditions: iam_role_policy_statements.*.condition}}
      - to_list: [selectors]
    downtime: none
    plan:
      off_when: &switched_off {old: create, is: false}
      may_be_empty: true
      stop_box: [aws_eks_fargate_profile, aws_iam_role]
      expected:
        - &described_role
          address: aws_iam_role.this
          action: update
          attributes: [description]
          why: The role gets a default description.
        - address: aws_iam_role.this
          action: update
          attributes: [assume_role_policy, description]
          why: Coming from an early 20.x, the role now trusts only this cluster's profiles.

  modules/eks-managed-node-group:
    inputs: &managed_group
      - keep: [ami_type]
      - set: {use_latest_ami_release_version: false}
        why: the default became true, which would replace the nodes
      - set: {enable_monitoring: true}
        when: &has_template {old: use_custom_launch_template, is: true, default: true, if_unknown: true}
        why: the default became false, and a new launch template would replace the nodes
      - set: &hop_limit {metadata_options: {http_put_response_hop_limit: 2}}
        when: *has_template
        why: the default became 1, which keeps pods from the node's credentials
      - &group_version {rename: {cluster_version: kubernetes_version}}
      - *statements
      - *conditions
      - to_map: [taints]
        keys: ["{field.key}", "{field.key}-{field.effect}", "taint-{index}"]
      - &disks
        to_map: [block_device_mappings]
        keys: ["{field.device_name}", "disk-{index}"]
        when: {old: block_device_mappings.0, set: true, if_unknown: false}
      - &efa_interfaces
        set: {enable_efa_only: false}
        when: {old: enable_efa_support, is: true, if_unknown: true}
        why: the default became true
      - &platform
        drop: [platform]
        why: "`ami_type` alone decides the form of the user data"
      - &accelerators
        drop: [elastic_gpu_specifications, elastic_inference_accelerator]
        why: AWS has withdrawn it
      - drop: [create_schedule, schedules, placement_group_az, placement_group_strategy, cluster_service_ipv4_cidr]
        why: the module no longer has it
    may_add: [enable_monitoring, metadata_options, enable_efa_only, min_size]
    steps:
      - id: ami-type
        when: {not: {old: ami_type, set: true}}
        done: {new: ami_type, set: true}
        do: &read_ami_type >-
          Set `ami_type` to what the node group runs now, which `terraform state show` gives. The default became
          `AL2023_x86_64_STANDARD`, and another type replaces the group. With `ami_id`, name the family of that image.
      - &schedules
        id: schedules
        when: {old: schedules.*, set: true}
        do: &keep_schedules >-
          The module no longer makes `schedules`, and the plan destroys them. Declare them as `aws_autoscaling_schedule`
          resources of your own, with `moved` blocks.
      - &placement
        id: placement-group
        when: {any: [{old: placement_group_az, set: true}, {old: enable_efa_support, is: true}]}
        do: &pick_subnets >-
          The module no longer narrows `subnet_ids` to one zone for a placement group. Give the subnets that the nodes
          use now. With EFA, the group also gets a security group of its own.
    outputs: &group_outputs
      - {old: platform, why: Tell it from `ami_type`.}
      - {old: autoscaling_group_schedule_arns, why: The module no longer makes schedules.}
    downtime: &downtime none, unless the plan changes a launch template or a node group
    after_apply: &after_apply
      - Plan again. It must show no changes.
      - Run `stopbox health`, or check that the cluster and its node groups are active.
    plan:
      off_when: *switched_off
      may_be_empty: true
      stop_box: [aws_eks_node_group, aws_launch_template, aws_iam_role]
      expected: [*described_role]
      causes:
        - addresses: [aws_eks_node_group, aws_launch_template]
          inputs: [ami_type, use_latest_ami_release_version, enable_monitoring, metadata_options]
      costs: &costs
        - types: [aws_eks_node_group]
          outage: true
          unique_name: node_group_name
          updates:
            - attribute: version
              one_at_a_time: true
              says: A new Kubernetes version replaces every node of the group. Upgrade node groups one at a time.
            - {attribute: release_version, says: A new image replaces every node of the group.}
            - {attribute: launch_template, says: A new version of its launch template replaces every node of the group.}
        - types: [aws_eks_fargate_profile]
          replace: Its pods are deleted with it.

  modules/self-managed-node-group:
    inputs: &self_managed_group
      - set: {ami_type: AL2_x86_64, min_size: 0, enable_monitoring: true}
        why: the defaults changed
      - set: *hop_limit
        why: the default became 1, which keeps pods from the node's credentials
      - *group_version
      - *statements
      - *conditions
      - *disks
      - rename:
          delete_timeout: timeouts.delete
          mixed_instances_policy.override: mixed_instances_policy.launch_template.override
      - *efa_interfaces
      - *platform
      - *accelerators
      - drop:
          - create_schedule
          - schedules
          - placement_group_az
          - default_cooldown
          - hibernation_options
          - min_elb_capacity
          - wait_for_elb_capacity
          - wait_for_capacity_timeout
          - service_linked_role_arn
          - target_group_arns
          - warm_pool
          - force_delete_warm_pool
        why: the module no longer has it
    may_add: [enable_efa_only]
    steps:
      - *schedules
      - *placement
      - id: target-groups
        when: {old: target_group_arns.*, set: true}
        do: &attach_target_groups >-
          The module no longer takes `target_group_arns`. Attach the group with
          `aws_autoscaling_traffic_source_attachment` resources of your own.
      - id: warm-pool
        when: {old: warm_pool.*, set: true}
        do: &lose_warm_pool The module no longer makes a warm pool, so the group loses it and scales out more slowly.
    outputs: *group_outputs
    downtime: *downtime
    after_apply: *after_apply
    health:
      - &groups_are_healthy
        kind: autoscaling-groups
        addresses: [aws_autoscaling_group]
        description: Each self-managed node group has as many healthy instances as it desires.
    plan:
      off_when: *switched_off
      may_be_empty: true
      stop_box:
        [aws_autoscaling_group, aws_launch_template, aws_iam_role, aws_iam_instance_profile, aws_eks_access_entry]
      expected: [*described_role]
      causes:
        - addresses: [aws_autoscaling_group, aws_launch_template]
          inputs: [ami_type, min_size, enable_monitoring, metadata_options]

  modules/karpenter:
    inputs:
      - drop: [enable_irsa, irsa_oidc_provider_arn, irsa_namespace_service_accounts, irsa_assume_role_condition_test]
        why: the controller's role now trusts only Pod Identity
      - drop: [enable_pod_identity, enable_v1_permissions]
        why: it is always on
      - set: {create_pod_identity_association: false}
        when: {old: enable_irsa, is: false, default: false, if_unknown: false}
        why: the default became true
      - to_list: [iam_policy_statements]
      - rename: {iam_policy_statements.*.conditions: iam_policy_statements.*.condition}
    may_add: [create_pod_identity_association]
    steps:
      - id: irsa
        when: {old: enable_irsa, is: true}
        done: {new: iam_role_source_assume_policy_documents, set: true}
        do: >-
          The controller's role stops trusting IRSA. Move Karpenter to Pod Identity first, or keep the trust with a
          policy document in `iam_role_source_assume_policy_documents`.
      - id: karpenter-1
        when: {old: enable_v1_permissions, is: false, default: false}
        do: The controller gets the policy of Karpenter 1. Check that the cluster runs Karpenter 1.0 or later.
    downtime: none
    after_apply: [Plan again. It must show no changes., Check the controller's log for refused AWS calls.]
    plan:
      off_when: *switched_off
      stop_box:
        - aws_iam_role
        - aws_iam_instance_profile
        - aws_sqs_queue
        - aws_eks_access_entry
        - aws_eks_pod_identity_association
      expected:
        - {address: aws_iam_policy.controller, action: update, attributes: [policy], why: It follows Karpenter's own.}
        - address: aws_iam_role.controller
          action: update
          attributes: [assume_role_policy]
          why: It trusts only Pod Identity, in a statement that gets a name.
        - {address: aws_sqs_queue_policy.this, action: update, attributes: [policy], why: Its statements are revised.}
        - address: aws_cloudwatch_event_*.this["capacity_reservation_interruption"]
          action: create
          why: Karpenter now hears of interrupted capacity reservations.
        - address: aws_iam_role_policy_attachment.node["AmazonEC2ContainerRegistryReadOnly"]
          action: destroy
          why: &pull_only The nodes' access to ECR narrows from reading to pulling.
        - address: aws_iam_role_policy_attachment.node["AmazonEC2ContainerRegistryPullOnly"]
          action: create
          why: *pull_only
        - address: aws_eks_pod_identity_association.karpenter
          action: create
          when: {old: enable_irsa, is: true}
          why: Pod Identity takes the place of IRSA.

inputs:
  - rename:
      cluster_name: name
      cluster_version: kubernetes_version
      cluster_enabled_log_types: enabled_log_types
      cluster_force_update_version: force_update_version
      cluster_compute_config: compute_config
      cluster_upgrade_policy: upgrade_policy
      cluster_remote_network_config: remote_network_config
      cluster_zonal_shift_config: zonal_shift_config
      cluster_additional_security_group_ids: additional_security_group_ids
      cluster_endpoint_private_access: endpoint_private_access
      cluster_endpoint_public_access: endpoint_public_access
      cluster_endpoint_public_access_cidrs: endpoint_public_access_cidrs
      cluster_ip_family: ip_family
      cluster_service_ipv4_cidr: service_ipv4_cidr
      cluster_service_ipv6_cidr: service_ipv6_cidr
      cluster_encryption_config: encryption_config
      attach_cluster_encryption_policy: attach_encryption_policy
      create_cluster_primary_security_group_tags: create_primary_security_group_tags
      cluster_timeouts: timeouts
      create_cluster_security_group: create_security_group
      cluster_security_group_id: security_group_id
      cluster_security_group_name: security_group_name
      cluster_security_group_use_name_prefix: security_group_use_name_prefix
      cluster_security_group_description: security_group_description
      cluster_security_group_additional_rules: security_group_additional_rules
      cluster_security_group_tags: security_group_tags
      cluster_encryption_policy_use_name_prefix: encryption_policy_use_name_prefix
      cluster_encryption_policy_name: encryption_policy_name
      cluster_encryption_policy_description: encryption_policy_description
      cluster_encryption_policy_path: encryption_policy_path
      cluster_encryption_policy_tags: encryption_policy_tags
      cluster_addons: addons
      cluster_addons_timeouts: addons_timeouts
      cluster_identity_providers: identity_providers
  - replace:
      - cluster_encryption_config
      - cluster_compute_config
      - cluster_upgrade_policy
      - cluster_remote_network_config
      - cluster_zonal_shift_config
      - outpost_config
    from: {}
    to: null
    why: "`{}` meant off, and now means on"
  - drop: [bootstrap_self_managed_addons]
    why: it is now fixed, and has no effect on a cluster that exists
  - drop: [enable_efa_support]
    why: each node group with EFA now has rules of its own
  - drop: [enable_security_groups_for_pods]
    why: the module no longer attaches `AmazonEKSVPCResourceController`

  - in: cluster_addons.*
    edits:
      - set: {most_recent: false}
        when: {old: addon_version, set: false, if_unknown: true}
        why: the default became true, which would upgrade the add-on
      - set: {resolve_conflicts_on_create: OVERWRITE}
        when: {old: /bootstrap_self_managed_addons, is: true, default: true, if_unknown: true}
        why: the default became NONE

  - {merge: eks_managed_node_group_defaults, into: eks_managed_node_groups.*}
  - {merge: self_managed_node_group_defaults, into: self_managed_node_groups.*}
  - {merge: fargate_profile_defaults, into: fargate_profiles.*}
  - {in: eks_managed_node_groups.*, edits: *managed_group}
  - {in: self_managed_node_groups.*, edits: *self_managed_group}
  - {in: fargate_profiles.*, edits: *fargate_profile}

may_add:
  - iam_role_additional_policies
  - addons.*.most_recent
  - addons.*.resolve_conflicts_on_create
  - eks_managed_node_groups.*.enable_monitoring
  - eks_managed_node_groups.*.metadata_options
  - eks_managed_node_groups.*.enable_efa_only
  - self_managed_node_groups.*.enable_efa_only

steps:
  - id: ami-type
    each: eks_managed_node_groups.*
    when: {not: {old: eks_managed_node_groups.*.ami_type, set: true}}
    done: {new: eks_managed_node_groups.*.ami_type, set: true}
    do: *read_ami_type
  - id: issuer-url
    each: cluster_identity_providers.*
    when: {old: cluster_identity_providers.*.issuer_url, set: false}
    done: {new: identity_providers.*.issuer_url, set: true}
    do: Set `issuer_url`, which is now required. Version 20 took the cluster's own issuer, up to Kubernetes 1.29.
  - id: security-groups-for-pods
    when: {old: enable_security_groups_for_pods, is: true}
    done: {new: iam_role_additional_policies.AmazonEKSVPCResourceController, set: true}
    do: >-
      Security groups for pods need the AWS policy `AmazonEKSVPCResourceController`. Add its ARN to
      `iam_role_additional_policies` under that name, and move `aws_iam_role_policy_attachment.this` of that key to
      `aws_iam_role_policy_attachment.additional`.
  - id: schedules
    each: eks_managed_node_groups.*
    when: {old: eks_managed_node_groups.*.schedules.*, set: true}
    do: *keep_schedules
  - id: placement-group
    each: eks_managed_node_groups.*
    when:
      any:
        - {old: eks_managed_node_groups.*.placement_group_az, set: true}
        - {old: eks_managed_node_groups.*.enable_efa_support, is: true}
    do: *pick_subnets
  - id: self-managed-schedules
    each: self_managed_node_groups.*
    when: {old: self_managed_node_groups.*.schedules.*, set: true}
    do: *keep_schedules
  - id: self-managed-placement-group
    each: self_managed_node_groups.*
    when:
      any:
        - {old: self_managed_node_groups.*.placement_group_az, set: true}
        - {old: self_managed_node_groups.*.enable_efa_support, is: true}
    do: *pick_subnets
  - id: target-groups
    each: self_managed_node_groups.*
    when: {old: self_managed_node_groups.*.target_group_arns.*, set: true}
    do: *attach_target_groups
  - id: warm-pool
    each: self_managed_node_groups.*
    when: {old: self_managed_node_groups.*.warm_pool.*, set: true}
    do: *lose_warm_pool

downtime: *downtime
downtime_details:
  - The control plane only loses a tag. The changed defaults are pinned, so no node is replaced.
  - >-
    The cluster's role loses `AmazonEKSVPCResourceController`, which version 20 attached by default. If pods have
    security groups, add that policy to `iam_role_additional_policies`.

after_apply: *after_apply

health:
  - kind: eks-cluster
    addresses: [aws_eks_cluster.this]
    description: The cluster and its managed node groups are active, and report no health issue.
  - *groups_are_healthy

later:
  - name: A new Kubernetes version
    how: Raise `kubernetes_version` in an apply of its own, and then one node group at a time. It cannot be undone.
  - name: The defaults of version 21
    how: Take the pinned values out of one node group at a time. Each change replaces its nodes.

plan:
  off_when: *switched_off

  stop_box:
    - aws_eks_cluster
    - aws_eks_node_group
    - aws_eks_fargate_profile
    - aws_eks_addon
    - aws_eks_access_entry
    - aws_eks_access_policy_association
    - aws_autoscaling_group
    - aws_launch_template
    - aws_kms_key
    - aws_iam_role
    - aws_iam_openid_connect_provider
    - aws_cloudwatch_log_group
    - aws_security_group

  expected:
    - address: time_sleep.this
      action: replace
      required: true
      marked_by: [triggers]
      why: The names of its triggers change. It is only a pause.
    - address: aws_eks_cluster.this
      action: update
      attributes: [tags, tags_all, timeouts]
      why: &untagged It loses the tag `terraform-aws-modules`.
    - address: aws_iam_role.this
      action: update
      attributes: [assume_role_policy]
      why: Coming from an early 20.x, EKS may now also tag the role's sessions.
    - address: module.fargate_profile.aws_iam_role.this
      action: update
      attributes: [assume_role_policy]
      why: Coming from an early 20.x, the role now trusts only this cluster's profiles.
    - {address: module.kms.aws_kms_key.this, action: update, attributes: [tags, tags_all], why: *untagged}
    - address: aws_iam_role_policy_attachment.this["AmazonEKSVPCResourceController"]
      action: destroy
      why: Version 20 attached it by default. Only security groups for pods need it.
    - address: aws_iam_role_policy_attachment.additional["AmazonEKSVPCResourceController"]
      action: create
      why: It keeps security groups for pods working.
    - address: aws_iam_policy.custom
      action: destroy
      when: &no_auto_mode {not: {old: cluster_compute_config.enabled, is: true}}
      why: &auto_mode Only Auto Mode needs it.
    - {address: aws_iam_role_policy_attachment.custom, action: destroy, when: *no_auto_mode, why: *auto_mode}
    - address: aws_security_group_rule.node["ingress_cluster_10251_webhook"]
      action: create
      why: The recommended rules now let the control plane reach metrics-server.
    - address: aws_security_group_rule.node["ingress_all_self_efa"]
      action: destroy
      when: &had_efa {old: enable_efa_support, is: true}
      why: &efa_rules Each node group with EFA now has rules of its own.
    - {address: 'aws_security_group_rule.node["egress_all_self_efa"]', action: destroy, when: *had_efa, why: *efa_rules}
    - address: aws_eks_addon
      action: update
      attributes: [addon_version]
      why: >-
        With no `addon_version`, the version is looked up again once the cluster has changed. It is the one that version
        20 would pick.
    - address: aws_iam_openid_connect_provider.oidc_provider
      action: update
      attributes: [thumbprint_list]
      why: The certificate is read again once the cluster has changed.

  causes:
    - addresses: [aws_eks_cluster, aws_kms_key]
      inputs: [name, kubernetes_version, encryption_config, compute_config, ip_family, service_ipv4_cidr]
    - addresses: [module.eks_managed_node_group.**]
      inputs: [eks_managed_node_groups]
      hint: >-
        Pin `ami_type`, `use_latest_ami_release_version`, `enable_monitoring` and `metadata_options` to their values in
        the state.
    - addresses: [module.self_managed_node_group.**]
      inputs: [self_managed_node_groups]
    - addresses: [module.fargate_profile.**]
      inputs: [fargate_profiles]
    - addresses: [aws_eks_addon]
      inputs: [addons]
    - addresses: [aws_security_group, aws_security_group_rule]
      inputs: [name, security_group_name, security_group_description, security_group_additional_rules]

  costs: *costs

examples:
  - name: shared defaults, an add-on and no encryption
    before: |
      module "this" {
        source  = "terraform-aws-modules/eks/aws"
        version = "~> 20.31"

        cluster_name              = "shop"
        cluster_encryption_config = {}

        cluster_addons = {
          coredns = {}
        }

        eks_managed_node_group_defaults = { ami_type = "AL2023_ARM_64_STANDARD" }

        eks_managed_node_groups = {
          general = {
            max_size = 5
          }
        }
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/eks/aws"
        version = "~> 21.19"

        name              = "shop"
        encryption_config = null

        addons = {
          coredns = {
            most_recent                 = false
            resolve_conflicts_on_create = "OVERWRITE"
          }
        }

        eks_managed_node_groups = {
          general = {
            ami_type                       = "AL2023_ARM_64_STANDARD"
            max_size                       = 5
            use_latest_ami_release_version = false
            enable_monitoring              = true
            metadata_options = {
              http_put_response_hop_limit = 2
            }
          }
        }
      }
  - name: one group does not say what it runs
    before: |
      module "this" {
        source  = "terraform-aws-modules/eks/aws"
        version = "20.8.5"

        eks_managed_node_groups = {
          known   = { ami_type = "BOTTLEROCKET_x86_64" }
          unknown = { max_size = 5 }
        }
      }
    problems:
      - 'Step `ami-type`, for `eks_managed_node_groups.unknown`'
  - name: a node group keeps its cluster_name
    before: |
      module "this" {
        source  = "terraform-aws-modules/eks/aws//modules/eks-managed-node-group"
        version = "20.37.2"

        cluster_name               = var.cluster_name
        cluster_version            = "1.32"
        ami_type                   = "AL2_x86_64"
        use_custom_launch_template = false
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/eks/aws//modules/eks-managed-node-group"
        version = "21.19.0"

        cluster_name                   = var.cluster_name
        kubernetes_version             = "1.32"
        ami_type                       = "AL2_x86_64"
        use_custom_launch_template     = false
        use_latest_ami_release_version = false
      }
