version: 1
id: terraform-aws-alb-8-to-9
title: terraform-aws-modules ALB, 8 to 9
guide: The module's docs/UPGRADE-9.0.md, and its code at v8.7.0 and v9.17.0.
proof: >-
  The real v8.7.0 was applied, migrated to v9.17.0, planned, applied and planned again to no changes, with Terraform
  1.15.5 and AWS provider 5.100.0 against moto. That caller had HTTP and HTTPS listeners, a redirect, a rule, a second
  certificate, IP targets and security group rules. A second one, with a network load balancer under `for_each`, a
  weighted rule and a rule with three sources, was planned with provider 6.46.0; there the plan also filled in
  `health_check_logs`, which moto does not return and the recipe does not expect. Lambda targets and authenticating
  actions were translated and validated, but never planned; the web ACL was only translated. Nothing ran against AWS.

old:
  registry: terraform-aws-modules/alb/aws
  git: terraform-aws-modules/terraform-aws-alb
  versions: "~> 8.0"
new:
  version: 9.17.0

requires:
  - {terraform: "1.0", providers: {aws: "5.13"}}
  - {since: 9.17.0, providers: {aws: "5.99"}}

inputs:
  - rename:
      create_lb: create
      load_balancer_create_timeout: timeouts.create
      load_balancer_update_timeout: timeouts.update
      load_balancer_delete_timeout: timeouts.delete

  # Changed defaults. Those that became null need no pin: the provider's own default is the old value.
  - set: {enable_deletion_protection: false}
    why: the default became true
  - set: {drop_invalid_header_fields: false, enable_xff_client_port: true}
    when: {old: load_balancer_type, is: application, default: application, if_unknown: true}
    why: the defaults changed
  - set: {enable_cross_zone_load_balancing: false}
    when: {not: &application {old: load_balancer_type, is: application, default: application}, if_unknown: true}
    why: the default became true
  - set: {associate_web_acl: true}
    when: {old: web_acl_arn, set: true}
    why: "`web_acl_arn` is not null"

  # The security group
  - set: {security_group_description: Managed by Terraform}
    when:
      all: [*application, &wants_group {old: create_security_group, is: true, default: true}]
      if_unknown: true
    why: another description would replace the group
  - set: {create_security_group: false}
    when: {all: [{not: *application}, {old: create_security_group, set: false}]}
    why: this is not an application load balancer, for which alone version 8 made a group
  - replace: [create_security_group]
    from: true
    to: false
    when: {all: [{not: *application}, *wants_group]}
    why: this is not an application load balancer, for which alone version 8 made a group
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

  # Target groups
  - to_map: [target_groups]
    keys: ["{field.name}", "{field.name_prefix}", "group-{index}"]
  - rename:
      target_groups.*.backend_port: target_groups.*.port
      target_groups.*.backend_protocol: target_groups.*.protocol
    # Many calls of version 9 carry these keys unused. Renaming them there would replace the group.
    when: &still_a_list {old: target_groups.0, set: true, if_unknown: true}
  - in: target_groups.* # Version 8 put these in capitals.
    edits:
      - {replace: [backend_protocol], from: http, to: HTTP, when: {old: backend_protocol, is: http, if_unknown: false}}
      - replace: [backend_protocol]
        from: https
        to: HTTPS
        when: {old: backend_protocol, is: https, if_unknown: false}
      - {replace: [backend_protocol], from: tcp, to: TCP, when: {old: backend_protocol, is: tcp, if_unknown: false}}
      - {replace: [backend_protocol], from: tls, to: TLS, when: {old: backend_protocol, is: tls, if_unknown: false}}
      - {replace: [backend_protocol], from: udp, to: UDP, when: {old: backend_protocol, is: udp, if_unknown: false}}
      - {replace: [protocol_version], from: gRPC, to: GRPC, when: {old: protocol_version, is: gRPC, if_unknown: false}}
      - {replace: [protocol_version], from: grpc, to: GRPC, when: {old: protocol_version, is: grpc, if_unknown: false}}
      - replace: [protocol_version]
        from: http1
        to: HTTP1
        when: {old: protocol_version, is: http1, if_unknown: false}
      - replace: [protocol_version]
        from: http2
        to: HTTP2
        when: {old: protocol_version, is: http2, if_unknown: false}
  - rename: {target_groups.*.targets.*: "additional_target_group_attachments.{parent.key}-{key}"}
    when:
      all: [*still_a_list, {not: &invokes_lambda {old: target_groups.*.targets.*.attach_lambda_permission, is: true}}]
  - in: target_groups.*
    when: {not: *invokes_lambda, if_unknown: true}
    edits:
      - set: {create_attachment: false}
      - in: targets.*
        edits:
          - set: {target_group_key: "{parent.key}", port: null}
  # Only a group's own target can have a Lambda permission, and a Lambda group has one target.
  - rename:
      target_groups.*.targets.*.target_id: target_groups.*.target_id
      target_groups.*.targets.*.attach_lambda_permission: target_groups.*.attach_lambda_permission
      target_groups.*.targets.*.lambda_qualifier: target_groups.*.lambda_qualifier
      target_groups.*.targets.*.lambda_statement_id: target_groups.*.lambda_statement_id
      target_groups.*.targets.*.lambda_action: target_groups.*.lambda_action
      target_groups.*.targets.*.lambda_principal: target_groups.*.lambda_principal
      target_groups.*.targets.*.lambda_source_account: target_groups.*.lambda_source_account
      target_groups.*.targets.*.lambda_event_source_token: target_groups.*.lambda_event_source_token
    when: *invokes_lambda
  - drop: [target_groups.*.targets]
    when: *invokes_lambda
    why: the function is now the group's own target

  # Listeners
  - to_map: [http_tcp_listeners]
    keys: ["port-{field.port}", "listener-{index}"]
  - to_map: [https_listeners]
    keys: ["port-{field.port}", "tls-listener-{index}"]
  - rename: {http_tcp_listeners.*: listeners.*, https_listeners.*: listeners.*}
  - merge: listener_ssl_policy_default
    into: https_listeners.*
    as: ssl_policy
  - in: http_tcp_listeners.*
    edits: &listener
      - drop: [action_type]
        why: the action is whichever key the listener has
      - drop: [target_group_index]
        why: &by_key a target group is now named by its key
      - set: {forward.target_group_key: "{field.target_group_index|index@target_groups}"}
        when:
          not:
            any:
              - {old: action_type, is: redirect}
              - {old: action_type, is: fixed-response}
              - {old: forward, set: true}
      - in: forward.target_groups.*
        edits: &weight
          - key_of: {target_group_index: target_groups}
          - rename: {target_group_index: target_group_key}
      - rename:
          forward.target_groups: weighted_forward.target_groups
          forward.stickiness: weighted_forward.stickiness
          authenticate_cognito.on_authenticated_request: authenticate_cognito.on_unauthenticated_request
          authenticate_oidc.on_authenticated_request: authenticate_oidc.on_unauthenticated_request
      - drop: [forward]
  - in: https_listeners.*
    edits: *listener
  - in: https_listeners.*
    edits:
      - set: {protocol: HTTPS, ssl_policy: ELBSecurityPolicy-2016-08}
  - rename:
      extra_ssl_certs.*.certificate_arn:
        listeners.{field.https_listener_index@https_listeners}.additional_certificate_arns.+
  - drop: [extra_ssl_certs]
    why: each listener now lists its own certificates

  # Listener rules
  - to_map: [http_tcp_listener_rules, https_listener_rules]
    keys: ["priority-{field.priority}", "rule-{index}"]
  - rename:
      http_tcp_listener_rules.*: listeners.{field.http_tcp_listener_index|index@http_tcp_listeners}.rules.*
      https_listener_rules.*: listeners.{field.https_listener_index|index@https_listeners}.rules.*
  - drop: [http_tcp_listener_rules.*.http_tcp_listener_index, https_listener_rules.*.https_listener_index]
    why: a rule now stands inside its listener
  - in: http_tcp_listener_rules.*
    edits: &rule
      - in: actions.*
        edits:
          - {drop: [target_group_index], why: *by_key}
          - set: {target_group_key: "{field.target_group_index|parent.index@target_groups}"}
            when: {old: type, is: forward}
          - {in: target_groups.*, edits: *weight}
          - set: {stickiness.enabled: false, stickiness.duration: 1}
            when: {old: type, is: weighted-forward}
          - rename: {on_authenticated_request: on_unauthenticated_request}
      - in: conditions.*
        edits:
          - unwrap: [http_headers]
            why: a condition now has one header, so write a condition for each
          - rename:
              host_headers: host_header.values
              path_patterns: path_pattern.values
              http_request_methods: http_request_method.values
              source_ips: source_ip.values
              http_headers: http_header
              query_strings: query_string
  - in: https_listener_rules.*
    edits: *rule

  # Tags for one kind of resource go into the `tags` of each, whether it has that key or not.
  - {merge: target_group_tags, into: target_groups.*.tags}
  - {merge: target_group_tags, into: target_groups.*, as: tags}
  - {merge: http_tcp_listeners_tags, into: http_tcp_listeners.*.tags}
  - {merge: http_tcp_listeners_tags, into: http_tcp_listeners.*, as: tags}
  - {merge: https_listeners_tags, into: https_listeners.*.tags}
  - {merge: https_listeners_tags, into: https_listeners.*, as: tags}
  - {merge: http_tcp_listener_rules_tags, into: http_tcp_listener_rules.*.tags}
  - {merge: http_tcp_listener_rules_tags, into: http_tcp_listener_rules.*, as: tags}
  - {merge: https_listener_rules_tags, into: https_listener_rules.*.tags}
  - {merge: https_listener_rules_tags, into: https_listener_rules.*, as: tags}
  - drop: [lb_tags]
    why: only `tags` reaches the load balancer now

may_add:
  - tags
  - security_group_tags
  - security_group_description
  - drop_invalid_header_fields
  - enable_xff_client_port
  - enable_cross_zone_load_balancing

secrets: [listeners.*.authenticate_oidc.client_secret, listeners.*.rules.*.actions.*.client_secret]

outputs:
  - {old: lb_id, new: id}
  - {old: lb_arn, new: arn}
  - {old: lb_arn_suffix, new: arn_suffix}
  - {old: lb_dns_name, new: dns_name}
  - {old: lb_zone_id, new: zone_id}
  - {old: target_group_arns, each: target_groups.*, new: 'target_groups["{key}"].arn'}
  - {old: target_group_arn_suffixes, each: target_groups.*, new: 'target_groups["{key}"].arn_suffix'}
  - {old: target_group_names, each: target_groups.*, new: 'target_groups["{key}"].name'}
  - {old: http_tcp_listener_arns, each: http_tcp_listeners.*, new: 'listeners["{key}"].arn'}
  - {old: http_tcp_listener_ids, each: http_tcp_listeners.*, new: 'listeners["{key}"].id'}
  - {old: https_listener_arns, each: https_listeners.*, new: 'listeners["{key}"].arn'}
  - {old: https_listener_ids, each: https_listeners.*, new: 'listeners["{key}"].id'}
  - {old: target_group_attachments, why: Nothing gives the attachments' ids any more.}

moves:
  - each: target_groups.*
    from: aws_lb_target_group.main[{index}]
    to: aws_lb_target_group.this["{key}"]
  - each: target_groups.*.targets.*
    when: {not: *invokes_lambda}
    from: aws_lb_target_group_attachment.this["{parent.index}.{index}"]
    to: aws_lb_target_group_attachment.additional["{key}"]
  - each: target_groups.*.targets.*
    when: *invokes_lambda
    from: aws_lb_target_group_attachment.this["{parent.index}.{index}"]
    to: aws_lb_target_group_attachment.this["{parent.key}"]
  - each: target_groups.*.targets.*
    when: *invokes_lambda
    from: aws_lambda_permission.lb["{parent.index}.{index}"]
    to: aws_lambda_permission.this["{parent.key}"]
  - each: http_tcp_listeners.*
    from: aws_lb_listener.frontend_http_tcp[{index}]
    to: aws_lb_listener.this["{key}"]
  - each: https_listeners.*
    from: aws_lb_listener.frontend_https[{index}]
    to: aws_lb_listener.this["{key}"]
  - each: extra_ssl_certs.*.certificate_arn
    from: aws_lb_listener_certificate.https_listener[{index}]
    to: aws_lb_listener_certificate.this["{field.https_listener_index@https_listeners}/{position}"]
  - each: http_tcp_listener_rules.*
    from: aws_lb_listener_rule.http_tcp_listener_rule[{index}]
    to: aws_lb_listener_rule.this["{field.http_tcp_listener_index|index@http_tcp_listeners}/{key}"]
  - each: https_listener_rules.*
    from: aws_lb_listener_rule.https_listener_rule[{index}]
    to: aws_lb_listener_rule.this["{field.https_listener_index|index@https_listeners}/{key}"]

# Destroying a rule and creating its twin race each other: the create can fail as a duplicate and leave the port shut.
forget:
  - address: aws_security_group_rule.this
    when:
      all: [&has_group {all: [*application, *wants_group]}, {old: security_group_rules.*, set: true}]
      if_unknown: true
imports:
  - each: security_group_rules.*
    when: {all: [*has_group, {old: security_group_rules.*.type, is: ingress}]}
    to: aws_vpc_security_group_ingress_rule.this["{key}"]
    find: &rule_id >-
      It starts with `sgr-`, and `aws ec2 describe-security-group-rules` lists it.
  - each: security_group_rules.*
    when: {all: [*has_group, {old: security_group_rules.*.type, is: egress}]}
    to: aws_vpc_security_group_egress_rule.this["{key}"]
    find: *rule_id

steps:
  - id: load-balancer-tags
    when: {not: {old: lb_tags, is: {}, default: {}}}
    do: >-
      The load balancer loses the tags in `lb_tags`. If something needs them, add them to `tags`, which every resource
      of the module gets.
  - id: rule-from-itself
    each: security_group_rules.*
    when: {old: security_group_rules.*.self, is: true}
    do: >-
      The rule had `self = true`, which is gone. Set its `referenced_security_group_id` to this call's own output
      `security_group_id`.
    done:
      any:
        - {new: security_group_ingress_rules.*.referenced_security_group_id, set: true}
        - {new: security_group_egress_rules.*.referenced_security_group_id, set: true}

downtime: none
downtime_details:
  - Listeners, rules and target groups only change address. Security group rules are imported, so they stay in force.
  - The load balancer, its target groups and its security group lose the `Name` tag that version 8 gave them.

after_apply:
  - Plan again. It must show no changes.
  - Check that each target group's targets are healthy.

later:
  - name: The safer defaults of version 9
    how: >-
      Take out `enable_deletion_protection = false`, `drop_invalid_header_fields = false` and the old `ssl_policy`, one
      at a time.

plan:
  off_when: {old: create_lb, is: false}

  stop_box:
    - aws_lb
    - aws_lb_target_group
    - aws_lb_target_group_attachment
    - aws_lb_listener
    - aws_lb_listener_rule
    - aws_lb_listener_certificate
    - aws_lambda_permission
    - aws_security_group
    - aws_wafv2_web_acl_association

  expected:
    - address: aws_lb.this
      action: update
      attributes: [tags, tags_all, timeouts]
      marked_by: [tags]
      why: &retagged It loses the tag `Name` and gains `terraform-aws-modules`.
    - address: aws_security_group.this
      action: update
      attributes: &tags [tags, tags_all]
      marked_by: [tags]
      why: *retagged
    - {address: aws_lb_target_group.this, action: update, attributes: *tags, marked_by: [tags], why: *retagged}
    - address: aws_lb_listener.this
      action: update
      attributes: *tags
      marked_by: [tags]
      why: &tagged It gains the tag `terraform-aws-modules`.
    - {address: aws_lb_listener_rule.this, action: update, attributes: *tags, marked_by: [tags], why: *tagged}
    - address: aws_vpc_security_group_*_rule.this
      was: [aws_security_group_rule.this]
      action: [import, update]
      attributes: *tags
      why: The rule exists already. It comes back into the state under another type, and gets tags.

  causes:
    - addresses: [aws_lb]
      inputs:
        - enable_deletion_protection
        - drop_invalid_header_fields
        - enable_xff_client_port
        - enable_cross_zone_load_balancing
        - create_security_group
    - addresses: [aws_security_group]
      inputs: [security_group_description, security_group_name, create_security_group]
    - addresses: [aws_lb_target_group]
      inputs: [target_groups]
    - addresses: [aws_lb_target_group_attachment, aws_lambda_permission]
      inputs: [additional_target_group_attachments, target_groups]
    - addresses: [aws_lb_listener, aws_lb_listener_rule, aws_lb_listener_certificate]
      inputs: [listeners]
    - addresses: [aws_wafv2_web_acl_association]
      inputs: [associate_web_acl, web_acl_arn]
    - addresses: [aws_security_group_rule, aws_vpc_security_group_*_rule]
      hint: >-
        Forget the old rules with a `removed` block and import the new ones. Otherwise a create can fail as a duplicate
        and leave the port shut.

examples:
  - name: one listener and one group
    before: |
      module "this" {
        source  = "terraform-aws-modules/alb/aws"
        version = "~> 8.7"

        name                  = "shop"
        create_security_group = false

        target_groups = [
          { name = "web", backend_protocol = "HTTP", backend_port = 8080 },
        ]

        http_tcp_listeners = [
          { port = 80, protocol = "HTTP" },
        ]
      }

      output "group" {
        value = element(module.this.target_group_arns, 0)
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/alb/aws"
        version = "~> 9.17"

        name                  = "shop"
        create_security_group = false

        target_groups = {
          web = { name = "web", protocol = "HTTP", port = 8080, create_attachment = false }
        }

        listeners = {
          port-80 = {
            port     = 80
            protocol = "HTTP"
            forward = {
              target_group_key = "web"
            }
          }
        }

        enable_deletion_protection = false
        drop_invalid_header_fields = false
        enable_xff_client_port     = true
      }

      output "group" {
        value = module.this.target_groups["web"].arn
      }
    blocks: |
      moved {
        from = module.this.aws_lb_target_group.main[0]
        to   = module.this.aws_lb_target_group.this["web"]
      }

      moved {
        from = module.this.aws_lb_listener.frontend_http_tcp[0]
        to   = module.this.aws_lb_listener.this["port-80"]
      }
  - name: a network load balancer gets no security group
    before: |
      module "this" {
        source  = "terraform-aws-modules/alb/aws"
        version = "8.6.1"

        create_lb          = var.enabled
        load_balancer_type = "network"
      }
    after: |
      module "this" {
        source  = "terraform-aws-modules/alb/aws"
        version = "9.17.0"

        create                           = var.enabled
        load_balancer_type               = "network"
        enable_deletion_protection       = false
        enable_cross_zone_load_balancing = false
        create_security_group            = false
      }
  - name: a rule with two sources
    before: |
      module "this" {
        source  = "terraform-aws-modules/alb/aws"
        version = "8.7.0"

        security_group_rules = {
          web = {
            type        = "ingress"
            protocol    = "tcp"
            from_port   = 443
            to_port     = 443
            cidr_blocks = ["10.0.0.0/16", "10.1.0.0/16"]
          }
        }
      }
    problems:
      - 'this["web-1"]'
      - 'this["web-2"]'
