version: 1
id: terraform-aws-iam-5-to-6
title: terraform-aws-modules IAM, 5 to 6
guide: The module's docs/UPGRADE-6.0.md, and its code at v5.60.0 and v6.5.0.
proof: >-
  One or more callers of each sub-module were applied with the real v5.60.0, then migrated to v6.5.0, planned, applied
  and planned again to no changes; all with Terraform 1.15.5 and AWS provider 6.46.0 against moto. Each trust policy was
  compared before and after. Of the service accounts' own policies, only External DNS was planned, and the rest were
  compared as code. The `oidc_providers` for `iam-eks-role` were not written by Stopbox. Other releases of 5 and 6 were only
  read. Nothing ran against AWS.

old:
  registry: terraform-aws-modules/iam/aws
  git: terraform-aws-modules/terraform-aws-iam
  versions: "~> 5.0"
new:
  version: 6.5.0

requires:
  - {terraform: 1.5.7, providers: {aws: "6.0"}}
  - {since: 6.3.0, providers: {aws: "6.28"}}

submodules:
  modules/iam-assumable-role:
    becomes: modules/iam-role
    inputs:
      - keep: [tags, max_session_duration, create_instance_profile]
      - &role_keys
        rename:
          create_role: create
          role_path: path
          role_description: description
          role_permissions_boundary_arn: permissions_boundary
      - &off_by_default {set: {create: false}, why: the default became true}
      - &name {rename: {role_name: name}, when: &no_prefix {old: role_name_prefix, set: false}}
      - &exact_name {set: {use_name_prefix: false}, when: *no_prefix, why: a prefix would replace the role}
      - &null_prefix {drop: [role_name_prefix], when: *no_prefix}
      - &prefix {rename: {role_name_prefix: name}, when: &has_prefix {old: role_name_prefix, set: true}}
      - &null_name {drop: [role_name], when: *has_prefix}
      - &dash {trim: {role_name_prefix: "-"}}
      - &no_dash
        by_hand: [role_name_prefix]
        when: {all: [*has_prefix, {not: {old: role_name_prefix, like: "*-", if_unknown: true}}]}
        why: &adds_a_dash >-
          version 6 ends every prefix with `-`, which would replace the role. Set `name` to the whole name that the role
          has now, and `use_name_prefix = false`
      - &detach {drop: [force_detach_policies], why: it is now always true}
      - &itself
        by_hand: [allow_self_assume_role]
        when: {old: allow_self_assume_role, is: true}
        why: >-
          version 6 has no statement that lets the role assume itself. If it still does, add one to
          `trust_policy_permissions`, with the condition `ArnLike` on `aws:PrincipalArn`
      - &not_itself {drop: [allow_self_assume_role]}

      # The trust policy is now one statement that the caller writes. Half of one would let more in, so it is written
      # whole or not at all, and what stays behind is refused by version 6.
      - by_hand: &trust_inputs [
          custom_role_trust_policy, create_custom_role_trust_policy, trusted_role_arns, trusted_role_services,
          trusted_role_actions, role_requires_mfa, mfa_age, role_sts_externalid, role_requires_session_name,
          role_session_name, trust_policy_conditions]
        when: &custom
          if_unknown: true
          any:
            - {old: create_custom_role_trust_policy, is: true}
            - {not: {old: custom_role_trust_policy, is: "", default: ""}}
        why: version 6 takes no trust policy as JSON, so write the role's present statements in `trust_policy_permissions`
      - by_hand: *trust_inputs
        when:
          all:
            - {not: *custom}
            # Each of these is true when the code tells, and unknown when it does not.
            - not: &told
                if_unknown: false
                all:
                  - any: [&needs_mfa {old: role_requires_mfa, is: true, default: true}, {not: *needs_mfa}]
                  - any: [&needs_name {old: role_requires_session_name, is: true}, {not: *needs_name}]
                  - any: [&assumes {old: trusted_role_actions.*, is: "sts:AssumeRole"}, {not: *assumes}]
                  - any:
                      - &needs_id {any: [{old: role_sts_externalid.0, set: true}, {not: {old: role_sts_externalid, is: [], default: []}}]}
                      - {not: *needs_id}
                  - any:
                      - &own_conditions {old: trust_policy_conditions.*, set: true}
                      - {not: *own_conditions}
                      - {not: {any: [*needs_mfa, *needs_name, *needs_id]}}
        why: >-
          the trust policy depends on a value that the code does not show, so write it in `trust_policy_permissions`, with
          `sts:AssumeRole` and with the conditions for MFA (on by default), an external id and a session name that it has now
      - rename: {trusted_role_arns: trust_policy_permissions.Assume.principals.+.identifiers}
        with: {type: AWS}
        when: &trusts
          all:
            - any: [{old: trusted_role_arns, set: true, if_unknown: true}, {old: trusted_role_services, set: true, if_unknown: true}]
            - {not: *custom}
            - *told
      - rename: {trusted_role_services: trust_policy_permissions.Assume.principals.+.identifiers}
        with: {type: Service}
        when: *trusts
      - rename:
          trusted_role_actions: trust_policy_permissions.Assume.actions
          # Version 6 has this name too, but leaves it out of the statements in `trust_policy_permissions`.
          trust_policy_conditions: trust_policy_permissions.Assume.condition
        when: *trusts
      - set: {trust_policy_permissions.Assume.actions: ["sts:AssumeRole", "sts:TagSession"]}
        when: *trusts
      - set: {trust_policy_permissions.Assume.actions.+: "sts:AssumeRole"}
        when: {all: [*trusts, {old: trusted_role_actions, set: true}, {not: *assumes}]}
        why: the list lacks `sts:AssumeRole`, which version 5 added
      - set: {trust_policy_permissions.Assume.condition.+: {test: Bool, variable: "aws:MultiFactorAuthPresent", values: ["true"]}}
        when: &mfa {all: [*trusts, *needs_mfa]}
        why: the role requires MFA
      - set: {trust_policy_permissions.Assume.condition.+: {test: NumericLessThan, variable: "aws:MultiFactorAuthAge", values: [86400]}}
        when: {all: [*mfa, {old: mfa_age, set: false, if_unknown: false}]}
        why: the role requires MFA
      - {wrap: [mfa_age], when: *mfa}
      - rename: {mfa_age: trust_policy_permissions.Assume.condition.+.values}
        with: {test: NumericLessThan, variable: "aws:MultiFactorAuthAge"}
        when: *mfa
      - {drop: [mfa_age], when: {not: *mfa}, why: the role does not require MFA}
      - {wrap: [role_sts_externalid], when: &external_id {all: [*trusts, *needs_id]}}
      - rename: {role_sts_externalid: trust_policy_permissions.Assume.condition.+.values}
        with: {test: StringEquals, variable: "sts:ExternalId"}
        when: *external_id
      - {drop: [role_sts_externalid], when: {not: *external_id}, why: it had no effect}
      - rename: {role_session_name: trust_policy_permissions.Assume.condition.+.values}
        with: {test: StringEquals, variable: "sts:RoleSessionName"}
        when: &session {all: [*trusts, *needs_name]}
      - set: {trust_policy_permissions.Assume.condition.+: {test: StringEquals, variable: "sts:RoleSessionName", values: ["${aws:username}"]}}
        when: {all: [*session, {old: role_session_name, set: false, if_unknown: false}]}
        why: the role requires a session name
      - {drop: [role_session_name], when: {not: *session}, why: the role does not require one}
      - drop: [role_requires_mfa, role_requires_session_name]
        why: it is now a condition in `trust_policy_permissions`, or the lack of one
      - {drop: [custom_role_trust_policy, create_custom_role_trust_policy], why: it had no effect}

      - {to_map: [custom_role_policy_arns], keys: &policy_keys ["{name}", "{name}-{index}", "policy-{index}"]}
      - rename: {custom_role_policy_arns: policies}
      - by_hand: [number_of_custom_role_policy_arns]
        when: {not: {old: number_of_custom_role_policy_arns, counts: custom_role_policy_arns}}
        why: &attaches_all version 6 attaches every one of `policies`. Take out those that this number left out, then delete it
      - {drop: [number_of_custom_role_policy_arns], why: a map needs no count}
      - {rename: {admin_role_policy_arn: policies.AdministratorAccess}, when: &admin {old: attach_admin_policy, is: true, if_unknown: false}}
      - {rename: {poweruser_role_policy_arn: policies.PowerUserAccess}, when: &power {old: attach_poweruser_policy, is: true, if_unknown: false}}
      - {rename: {readonly_role_policy_arn: policies.ReadOnlyAccess}, when: &read {old: attach_readonly_policy, is: true, if_unknown: false}}
      - {set: {policies.AdministratorAccess: "arn:aws:iam::aws:policy/AdministratorAccess"}, when: *admin}
      - {set: {policies.PowerUserAccess: "arn:aws:iam::aws:policy/PowerUserAccess"}, when: *power}
      - {set: {policies.ReadOnlyAccess: "arn:aws:iam::aws:policy/ReadOnlyAccess"}, when: *read}
      - {drop: [admin_role_policy_arn], when: {not: *admin}}
      - {drop: [poweruser_role_policy_arn], when: {not: *power}}
      - {drop: [readonly_role_policy_arn], when: {not: *read}}
      - by_hand: [attach_admin_policy, admin_role_policy_arn]
        when: {not: {any: [{old: attach_admin_policy, is: true}, {old: attach_admin_policy, is: false, default: false}], if_unknown: false}}
        why: &a_flag >-
          the code does not show whether it is on, so where it is, put the policy in `policies` and move its attachment
      - by_hand: [attach_poweruser_policy, poweruser_role_policy_arn]
        when: {not: {any: [{old: attach_poweruser_policy, is: true}, {old: attach_poweruser_policy, is: false, default: false}], if_unknown: false}}
        why: *a_flag
      - by_hand: [attach_readonly_policy, readonly_role_policy_arn]
        when: {not: {any: [{old: attach_readonly_policy, is: true}, {old: attach_readonly_policy, is: false, default: false}], if_unknown: false}}
        why: *a_flag
      - drop: [attach_admin_policy, attach_poweruser_policy, attach_readonly_policy]
        why: the policy is now an entry of `policies`, or the lack of one

      - &inline_map {to_map: [inline_policy_statements], keys: ["{field.sid}", "Statement{index}"]}
      - &inline_keys
        rename: {inline_policy_statements: inline_policy_permissions}
      - &inline_conditions {in: inline_policy_statements.*, edits: [{rename: {conditions: condition}}]}
      - &inline_on {set: {create_inline_policy: true}, when: &inline {old: inline_policy_statements.*, set: true}}
    free_keys: [trust_policy_permissions, policies]
    moves:
      - each: custom_role_policy_arns.*
        from: aws_iam_role_policy_attachment.custom[{index}]
        to: &attachment aws_iam_role_policy_attachment.this["{key}"]
      - {from: "aws_iam_role_policy_attachment.admin[0]", to: 'aws_iam_role_policy_attachment.this["AdministratorAccess"]', when: *admin}
      - {from: "aws_iam_role_policy_attachment.poweruser[0]", to: 'aws_iam_role_policy_attachment.this["PowerUserAccess"]', when: *power}
      - {from: "aws_iam_role_policy_attachment.readonly[0]", to: 'aws_iam_role_policy_attachment.this["ReadOnlyAccess"]', when: *read}
    outputs:
      - &arn {old: iam_role_arn, new: arn}
      - &role_name {old: iam_role_name, new: name}
      - &unique_id {old: iam_role_unique_id, new: unique_id}
      - &path {old: iam_role_path, why: &as_passed Use the value that you pass to the module.}
      - {old: iam_instance_profile_arn, new: instance_profile_arn}
      - {old: iam_instance_profile_id, new: instance_profile_id}
      - {old: iam_instance_profile_name, new: instance_profile_name}
      - {old: iam_instance_profile_path, why: *as_passed}
      - {old: role_requires_mfa, why: *as_passed}
      - {old: role_sts_externalid, why: *as_passed}
    steps:
      - id: session-tags
        before: 5.23.0
        when: {all: [*trusts, {not: *assumes}]}
        do: >-
          Before 5.23 the role allowed only `trusted_role_actions`, by default `sts:AssumeRole`. The new statement allows
          more: take what is new out of its `actions`, or accept it.
      - id: session-name
        before: 5.29.1
        when: *session
        do: Before 5.29.1 some roles ignored `role_requires_session_name`. Check that those who assume this one give the name.
      - id: instance-profile-name
        when: {all: [*has_prefix, {old: create_instance_profile, is: true}]}
        do: >-
          Version 6 gives the instance profile the role's prefix, which replaces it. Move it out of the module, to an
          `aws_iam_instance_profile` of your own.
      - &statement_ids
        id: statement-id
        each: inline_policy_statements.*
        when: {all: [{old: inline_policy_statements.0, set: false}, {old: inline_policy_statements.*.sid, set: false}]}
        done: {new: inline_policy_permissions.*.sid, set: true}
        do: Its key becomes its `Sid`, which IAM refuses unless it has only letters and digits. Give it a `sid`.
    plan:
      stop_box: &role_stop_box [aws_iam_role, aws_iam_instance_profile, aws_iam_role_policy_attachment]
      off_when: &not_created {old: create_role, is: false, default: false}
      expected:
        - address: aws_iam_role.this
          action: update
          attributes: [assume_role_policy, force_detach_policies]
          marked_by: [force_detach_policies]
          why: The trust policy's statement gains a `Sid`, and `force_detach_policies` becomes true.
          # Only where the recipe wrote the whole statement. One that a person wrote is for a person to accept.
          when: {all: [*trusts, {not: {old: allow_self_assume_role, is: true}}], if_unknown: false}
        - &detaches {address: aws_iam_role.this, action: update, attributes: [force_detach_policies], why: It is now always true.}
        - &inline_renamed
          address: aws_iam_role_policy.inline
          action: replace
          attributes: [name, name_prefix]
          when: *inline
          why: The inline policy takes the role's name.
      may_be_empty: true
      causes:
        - &role_cause {addresses: [aws_iam_role, aws_iam_instance_profile], inputs: [name, use_name_prefix, path, create]}
        - &attachment_cause
          addresses: [aws_iam_role_policy_attachment]
          inputs: [policies]
          hint: Destroying and creating the same attachment in one apply can leave the policy detached. Move it instead.
    downtime: &role_downtime none, except that an inline policy is missing for some seconds while it is replaced

  modules/iam-assumable-role-with-oidc:
    becomes: modules/iam-role
    inputs:
      - keep: [tags, max_session_duration]
      - *role_keys
      - *off_by_default
      - *name
      - *exact_name
      - *null_prefix
      - *prefix
      - *null_name
      - *dash
      - *no_dash
      - *detach
      - *itself
      - *not_itself
      - set: {enable_oidc: true}
      - rename:
          provider_urls: oidc_provider_urls
          provider_url: oidc_provider_urls.+
          aws_account_id: oidc_account_id
          oidc_fully_qualified_subjects: oidc_subjects
          oidc_subjects_with_wildcards: oidc_wildcard_subjects
          oidc_fully_qualified_audiences: oidc_audiences
          provider_trust_policy_conditions: trust_policy_conditions
          role_policy_arns: policies
      - {drop: [provider_url], when: {old: provider_url, is: "", if_unknown: false}}
      - by_hand: [oidc_fully_qualified_audiences]
        when: &wildcard_audience {old: oidc_fully_qualified_audiences.*, like: "*[*?]*"}
        why: >-
          version 6 matches `oidc_audiences` exactly, where 5 took `*` and `?` as wildcards. Put an audience that has
          one in `trust_policy_conditions`, with `StringLike`
      - {to_map: [role_policy_arns], keys: *policy_keys}
      - by_hand: [number_of_role_policy_arns]
        when: {not: {old: number_of_role_policy_arns, counts: role_policy_arns}}
        why: *attaches_all
      - {drop: [number_of_role_policy_arns], why: a map needs no count}
      - *inline_map
      - *inline_keys
      - *inline_conditions
      - *inline_on
    moves:
      - {each: role_policy_arns.*, from: "aws_iam_role_policy_attachment.custom[{index}]", to: *attachment}
    outputs: [*arn, *role_name, *unique_id, *path]
    steps:
      - id: session-tags
        before: 5.44.0
        do: Version 6 also allows `sts:TagSession`, which the role did not before 5.44. No input turns that off; accept it.
      - *statement_ids
    plan:
      stop_box: *role_stop_box
      off_when: *not_created
      expected:
        - address: aws_iam_role.this
          action: update
          attributes: [assume_role_policy, force_detach_policies]
          why: An audience with no wildcard is matched by `StringEquals`, and `force_detach_policies` becomes true.
          when:
            if_unknown: false
            all:
              - {old: oidc_fully_qualified_audiences.*, set: true}
              - not: {any: [*wildcard_audience, {old: allow_self_assume_role, is: true}]}
        - *detaches
        - *inline_renamed
      may_be_empty: true
      causes: [*role_cause, *attachment_cause]
    downtime: *role_downtime

  modules/iam-github-oidc-role:
    becomes: modules/iam-role
    inputs:
      - keep: [create, name, path, description, policies, tags, max_session_duration]
      - rename:
          permissions_boundary_arn: permissions_boundary
          provider_url: github_provider
          audience: oidc_audiences
          additional_trust_policy_conditions: trust_policy_conditions
      - wrap: [audience]
      - {set: {use_name_prefix: false}, when: &unprefixed {old: name_prefix, set: false}, why: a prefix would replace the role}
      - {drop: [name_prefix], when: *unprefixed}
      - rename: {name_prefix: name}
      - trim: {name_prefix: "-"}
      - by_hand: [name_prefix]
        when: {all: [{not: *unprefixed}, {not: {old: name_prefix, like: "*-", if_unknown: true}}]}
        why: *adds_a_dash
      - *detach
      - by_hand: [provider_url]
        when: {old: provider_url, like: "https://*"}
        why: it becomes `github_provider`, which must not start with `https://`
      - {set: {enable_github_oidc: true}, when: {old: subjects.*, set: true, if_unknown: true}}
      - {rename: {subjects: oidc_subjects}, when: &exactly {old: subject_condition, is: StringEquals}}
      - {rename: {subjects: oidc_wildcard_subjects}, when: &loosely {old: subject_condition, is: StringLike, default: StringLike}}
      - by_hand: [subjects, subject_condition]
        when: {not: {any: [*exactly, *loosely]}}
        why: version 6 has only `oidc_subjects` and `oidc_wildcard_subjects`. Write any other test in `trust_policy_conditions`
      - {drop: [subject_condition], why: the input that has the subjects now says how they match}
      - by_hand: [subjects]
        when: {old: subjects.*, set: false}
        why: >-
          with no subjects, version 6 lets every repository on GitHub assume the role, where 5 let none. Rename it to
          `oidc_wildcard_subjects` only if it is never empty
    outputs: [{old: path, why: *as_passed}]
    steps:
      - {id: no-subjects, when: {old: subjects, set: false}, do: "Name the subjects before you set `enable_github_oidc`: with none, every repository on GitHub could assume the role."}
      - id: issuer
        before: 5.39.1
        do: The condition on the issuer changes from `http://` to `https://`. No input keeps the old one; accept it.
    plan:
      stop_box: [aws_iam_role, aws_iam_role_policy_attachment]
      off_when: {old: create, is: false}
      expected: [*detaches]
      may_be_empty: true
      causes: [*role_cause, *attachment_cause]
    downtime: none

  modules/iam-role-for-service-accounts-eks:
    becomes: modules/iam-role-for-service-accounts
    inputs:
      - keep: [
          tags, max_session_duration, oidc_providers, attach_cloudwatch_observability_policy, vpc_cni_enable_ipv4,
          vpc_cni_enable_ipv6, vpc_cni_enable_cloudwatch_logs, mountpoint_s3_csi_bucket_arns, mountpoint_s3_csi_kms_arns,
          mountpoint_s3_csi_path_arns, external_secrets_secrets_manager_create_permission,
          fsx_lustre_csi_service_role_arns, fsx_openzfs_csi_service_role_arns]
      - *role_keys
      - *name
      - *exact_name
      - *null_prefix
      - *prefix
      - *null_name
      - *dash
      - *no_dash
      - &generated_name {set: {name: null}, when: *no_prefix, why: the role has a generated name}
      - *detach
      - &never_itself
        by_hand: [allow_self_assume_role]
        when: {old: allow_self_assume_role, is: true}
        why: version 6 has no statement that lets the role assume itself. Delete it only if the role never does
      - *not_itself
      - rename:
          role_policy_arns: policies
          assume_role_condition_test: trust_condition_test
          ebs_csi_kms_cmk_ids: ebs_csi_kms_cmk_arns
          cluster_autoscaler_cluster_ids: cluster_autoscaler_cluster_names
      - {drop: [policy_name_prefix], why: the policy is now named like the role}
      - copy: {role_name: policy_name}
        why: the default, such as `EBS_CSI`, would clash with another role's policy
        when: &own_policy
          if_unknown: true
          any:
            - {old: attach_aws_gateway_controller_policy, is: true}
            - &cert_manager {old: attach_cert_manager_policy, is: true, if_unknown: true}
            - {old: attach_cluster_autoscaler_policy, is: true}
            - {old: attach_ebs_csi_policy, is: true}
            - {old: attach_efs_csi_policy, is: true}
            - {old: attach_mountpoint_s3_csi_policy, is: true}
            - &external_dns {old: attach_external_dns_policy, is: true, if_unknown: true}
            - &external_secrets {old: attach_external_secrets_policy, is: true, if_unknown: true}
            - {old: attach_fsx_lustre_csi_policy, is: true}
            - {old: attach_fsx_openzfs_csi_policy, is: true}
            - {old: attach_load_balancer_controller_policy, is: true}
            - &binding {old: attach_load_balancer_controller_targetgroup_binding_only_policy, is: true, if_unknown: true}
            - &prometheus {old: attach_amazon_managed_service_prometheus_policy, is: true, if_unknown: true}
            - &termination {old: attach_node_termination_handler_policy, is: true, if_unknown: true}
            - &velero {old: attach_velero_policy, is: true, if_unknown: true}
            - {old: attach_vpc_cni_policy, is: true}
      # These defaults became empty, which would leave the policy's statements with no resources.
      - {set: {cert_manager_hosted_zone_arns: ["arn:aws:route53:::hostedzone/*"]}, when: *cert_manager}
      - {set: {external_dns_hosted_zone_arns: ["arn:aws:route53:::hostedzone/*"]}, when: *external_dns}
      - set:
          external_secrets_ssm_parameter_arns: ["arn:aws:ssm:*:*:parameter/*"]
          external_secrets_secrets_manager_arns: ["arn:aws:secretsmanager:*:*:secret:*"]
          external_secrets_kms_key_arns: ["arn:aws:kms:*:*:key/*"]
        when: *external_secrets
      - {set: {load_balancer_controller_targetgroup_arns: ["arn:aws:elasticloadbalancing:*:*:targetgroup/*/*"]}, when: *binding}
      - {set: {amazon_managed_service_prometheus_workspace_arns: ["*"]}, when: *prometheus}
      - {set: {node_termination_handler_sqs_queue_arns: ["*"]}, when: *termination}
      - {set: {velero_s3_bucket_arns: ["*"]}, when: *velero}
      - by_hand: &karpenter [
          attach_karpenter_controller_policy, karpenter_controller_cluster_id, karpenter_controller_cluster_name,
          karpenter_tag_key, karpenter_controller_ssm_parameter_arns, karpenter_controller_node_iam_role_arns,
          karpenter_subnet_account_id, karpenter_sqs_queue_arn, enable_karpenter_instance_profile_creation]
        when: {old: attach_karpenter_controller_policy, is: true}
        why: version 6 has no policy for Karpenter. Use the EKS module's `karpenter` sub-module, or a policy of your own
      - by_hand: &app_mesh [attach_appmesh_controller_policy, attach_appmesh_envoy_proxy_policy]
        when: {any: [{old: attach_appmesh_controller_policy, is: true}, {old: attach_appmesh_envoy_proxy_policy, is: true}]}
        why: version 6 has no policies for App Mesh. Pass a policy of your own in `policies`
      - {drop: *karpenter, why: it had no effect}
      - {drop: *app_mesh, why: it had no effect}
    may_add: [
      policy_name, cert_manager_hosted_zone_arns, external_dns_hosted_zone_arns, external_secrets_ssm_parameter_arns,
      external_secrets_secrets_manager_arns, external_secrets_kms_key_arns, load_balancer_controller_targetgroup_arns,
      amazon_managed_service_prometheus_workspace_arns, node_termination_handler_sqs_queue_arns, velero_s3_bucket_arns]
    moves: &additional
      - each: role_policy_arns.*
        from: aws_iam_role_policy_attachment.this["{index}"]
        to: aws_iam_role_policy_attachment.additional["{key}"]
    outputs: &service_outputs [*arn, *role_name, *unique_id, {old: iam_role_path, new: path}]
    plan:
      stop_box: [
        aws_iam_role, aws_iam_role_policy_attachment.this, aws_iam_role_policy_attachment.additional,
        aws_iam_role_policy_attachment.amazon_cloudwatch_observability]
      off_when: {old: create_role, is: false}
      expected:
        - *detaches
        - {address: aws_iam_policy.this, action: create, when: *own_policy, why: &one_policy The module's own policies become one.}
        - {address: aws_iam_role_policy_attachment.this, action: create, when: *own_policy, why: *one_policy}
        - {address: aws_iam_policy.*, action: destroy, when: *own_policy, why: *one_policy}
        - {address: aws_iam_role_policy_attachment.*, action: destroy, when: *own_policy, why: *one_policy}
      may_be_empty: true
      causes: [*role_cause, *attachment_cause]
    downtime: none, except that a policy from an `attach_*_policy` flag can be missing for some seconds while it is replaced
    downtime_details:
      - The new policy takes the role's name. If the account has a policy of that name, set `policy_name` before you apply.
      - Several flags now share one policy, which IAM limits to 6,144 characters. If they pass that, the apply fails half way.
    after_apply:
      - Narrow each `*_arns` that was pinned to the wildcard of version 5.
      - The EBS CSI policy also allows `ec2:DescribeInstanceTypes` now, and the gateway controller's allows tagging.

  modules/iam-eks-role:
    becomes: modules/iam-role-for-service-accounts
    inputs:
      - keep: [tags, max_session_duration]
      - *role_keys
      - *name
      - *exact_name
      - *null_prefix
      - *prefix
      - *null_name
      - *dash
      - *no_dash
      - *generated_name
      - *detach
      - *never_itself
      - *not_itself
      - rename: {role_policy_arns: policies, assume_role_condition_test: trust_condition_test}
      - {set: {max_session_duration: 43200}, why: the default became one hour}
      - by_hand: [cluster_service_accounts]
        why: >-
          version 6 looks no cluster up, so give each one an entry in `oidc_providers`, with its `provider_arn` and this
          list as `namespace_service_accounts`; the role then also requires the audience `sts.amazonaws.com`
    may_add: [oidc_providers]
    moves: *additional
    outputs: *service_outputs
    plan:
      stop_box: [aws_iam_role, aws_iam_role_policy_attachment]
      off_when: {old: create_role, is: false}
      expected: [*detaches]
      may_be_empty: true
      causes:
        - addresses: [aws_iam_role]
          inputs: [name, use_name_prefix, path, create, oidc_providers]
          hint: Each statement of the trust policy gains a condition on the audience. Accept that if nothing else in it changes.
        - *attachment_cause
    downtime: none

  modules/iam-policy:
    inputs:
      - keep: [name, name_prefix, path, policy, tags]
      - rename: {create_policy: create}
      - {set: {description: IAM Policy}, why: another description replaces the policy}
    outputs: [{old: description, why: *as_passed}, {old: path, why: *as_passed}]
    plan:
      stop_box: [aws_iam_policy]
      off_when: {old: create_policy, is: false}
      may_be_empty: true
      causes: [{addresses: [aws_iam_policy], inputs: [description, name, name_prefix, path, create]}]
    downtime: none

  modules/iam-user:
    inputs:
      - keep: [
          name, path, force_destroy, pgp_key, password_reset_required, password_length, ssh_key_encoding, ssh_public_key,
          permissions_boundary, tags]
      - rename:
          create_user: create
          create_iam_user_login_profile: create_login_profile
          create_iam_access_key: create_access_key
          iam_access_key_status: access_key_status
          upload_iam_user_ssh_key: create_ssh_key
          policy_arns: policies
      - {to_map: [policy_arns], keys: *policy_keys}
    moves:
      - each: policy_arns.*
        from: aws_iam_user_policy_attachment.this["{index}"]
        to: aws_iam_user_policy_attachment.additional["{key}"]
    outputs:
      - {old: iam_user_arn, new: arn}
      - {old: iam_user_name, new: name}
      - {old: iam_user_unique_id, new: unique_id}
      - {old: iam_user_login_profile_password, new: login_profile_password}
      - {old: iam_user_login_profile_key_fingerprint, new: login_profile_key_fingerprint}
      - {old: iam_user_login_profile_encrypted_password, new: login_profile_encrypted_password}
      - {old: iam_access_key_id, new: access_key_id}
      - {old: iam_access_key_secret, new: access_key_secret}
      - {old: iam_access_key_key_fingerprint, new: access_key_fingerprint}
      - {old: iam_access_key_encrypted_secret, new: access_key_encrypted_secret}
      - {old: iam_access_key_ses_smtp_password_v4, new: access_key_ses_smtp_password_v4}
      - {old: iam_access_key_encrypted_ses_smtp_password_v4, new: access_key_encrypted_ses_smtp_password_v4}
      - {old: iam_access_key_status, new: access_key_status}
      - {old: iam_user_ssh_key_ssh_public_key_id, new: ssh_key_public_key_id}
      - {old: iam_user_ssh_key_fingerprint, new: ssh_key_fingerprint}
      - {old: pgp_key, why: *as_passed}
      - {old: policy_arns, why: *as_passed}
      - {old: keybase_password_decrypt_command, why: &decrypt Build it from the output that has the encrypted value.}
      - {old: keybase_password_pgp_message, why: *decrypt}
      - {old: keybase_secret_key_decrypt_command, why: *decrypt}
      - {old: keybase_secret_key_pgp_message, why: *decrypt}
      - {old: keybase_ses_smtp_password_v4_decrypt_command, why: *decrypt}
      - {old: keybase_ses_smtp_password_v4_pgp_message, why: *decrypt}
    plan:
      stop_box: [aws_iam_user, aws_iam_access_key, aws_iam_user_login_profile, aws_iam_user_ssh_key, aws_iam_user_policy_attachment]
      off_when: {old: create_user, is: false}
      may_be_empty: true
      causes:
        - addresses: [aws_iam_user_login_profile]
          inputs: [create_login_profile, pgp_key, password_length, password_reset_required]
          hint: Version 6 no longer ignores a change of `password_reset_required`. Set it to the value in the state.
        - {addresses: [aws_iam_access_key], inputs: [create_access_key, pgp_key]}
        - {addresses: [aws_iam_user_policy_attachment], inputs: [policies]}
    downtime: none

  modules/iam-group-with-policies:
    becomes: modules/iam-group
    inputs:
      - keep: [name, path, tags, enable_mfa_enforcement]
      - rename:
          create_group: create
          group_users: users
          custom_group_policy_arns: policies
          attach_iam_self_management_policy: enable_self_management_permissions
          iam_self_management_policy_name_prefix: policy_name
          aws_account_id: users_account_id
      - {to_map: [custom_group_policy_arns], keys: *policy_keys}
      - trim: {iam_self_management_policy_name_prefix: "-"}
      - set: {policy_name: IAMSelfManagement}
        when: &self_management {old: attach_iam_self_management_policy, is: true, default: true, if_unknown: true}
        why: another name replaces the policy
      - {set: {policy_path: /}, when: {all: [*self_management, {old: path, set: true, if_unknown: true}]}, why: another path replaces the policy}
      - by_hand: [iam_self_management_policy_name_prefix]
        when: {not: {old: iam_self_management_policy_name_prefix, like: "*-", if_unknown: true}}
        why: >-
          version 6 ends every prefix with `-`, which would replace the policy. Set `policy_name` to the whole name that
          it has now, and `policy_use_name_prefix = false`
      - by_hand: [create_group]
        when: {old: create_group, is: false}
        why: with `create = false`, version 6 also drops the members and the policies, which 5 gave to an existing group
      - by_hand: [custom_group_policies]
        when: {old: custom_group_policies.*, set: true}
        why: version 6 does not create them. Move each to an `aws_iam_policy` of your own, and pass its ARN in `policies`
      - {drop: [custom_group_policies], why: it is empty}
    may_add: [policy_name, policy_path]
    moves:
      - each: custom_group_policy_arns.*
        from: aws_iam_group_policy_attachment.custom_arns[{index}]
        to: aws_iam_group_policy_attachment.additional["{key}"]
    outputs:
      - {old: group_arn, new: arn}
      - {old: group_name, new: name}
      - {old: group_users, new: users}
      - {old: aws_account_id, why: Use the data source `aws_caller_identity`.}
    plan:
      stop_box: [aws_iam_group, aws_iam_group_membership, aws_iam_group_policy_attachment, aws_iam_policy]
      expected:
        - address: aws_iam_policy.this
          action: update
          attributes: [policy]
          was: [aws_iam_policy.iam_self_management]
          why: The statements of the self-management policy get other names.
      may_be_empty: true
      causes:
        - {addresses: [aws_iam_policy], inputs: [policy_name, policy_path, enable_self_management_permissions]}
        - {addresses: [aws_iam_group_policy_attachment], inputs: [policies]}
    downtime: none

examples:
  - name: a role that needs MFA and an external id
    before: |
      module "audit" {
        source  = "terraform-aws-modules/iam/aws//modules/iam-assumable-role"
        version = "~> 5.60"

        create_role             = true
        role_name               = "audit"
        trusted_role_arns       = var.auditors
        role_sts_externalid     = "audit"
        custom_role_policy_arns = [module.reports.arn]
      }
  - name: a GitHub role that may have no subjects
    before: |
      module "ci" {
        source  = "terraform-aws-modules/iam/aws//modules/iam-github-oidc-role"
        version = "5.60.0"

        name     = "ci"
        subjects = var.subjects
      }
    problems: [every repository on GitHub]
