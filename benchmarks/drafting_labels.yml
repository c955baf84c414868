# Renames of inputs, keys and outputs, model-labelled from each module's upgrade guide and checked against its code.
# README.md says what the groups are. `old` and `new` are a tag, and the folder within it.
tuned:
- name: lab
  repository: lab
  old: aws-ecs-sensor
  new: aws-ecs-runtime
  inputs:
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
- name: eks 20 to 21
  repository: terraform-aws-modules/terraform-aws-eks
  old: v20.37.2
  new: v21.19.0
  inputs:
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
    eks_managed_node_groups.*.cluster_version: eks_managed_node_groups.*.kubernetes_version
    self_managed_node_groups.*.cluster_version: self_managed_node_groups.*.kubernetes_version
    self_managed_node_groups.*.delete_timeout: self_managed_node_groups.*.timeouts.delete
    self_managed_node_groups.*.mixed_instances_policy.override: self_managed_node_groups.*.mixed_instances_policy.launch_template.override
- name: ecs 5 to 6
  repository: terraform-aws-modules/terraform-aws-ecs
  old: v5.12.1
  new: v6.12.0
  inputs:
    cluster_settings: cluster_setting
    services.*.container_definitions.*.dependencies: services.*.container_definitions.*.dependsOn
    services.*.container_definitions.*.disable_networking: services.*.container_definitions.*.disableNetworking
    services.*.container_definitions.*.dns_search_domains: services.*.container_definitions.*.dnsSearchDomains
    services.*.container_definitions.*.dns_servers: services.*.container_definitions.*.dnsServers
    services.*.container_definitions.*.docker_labels: services.*.container_definitions.*.dockerLabels
    services.*.container_definitions.*.docker_security_options: services.*.container_definitions.*.dockerSecurityOptions
    services.*.container_definitions.*.environment_files: services.*.container_definitions.*.environmentFiles
    services.*.container_definitions.*.extra_hosts: services.*.container_definitions.*.extraHosts
    services.*.container_definitions.*.firelens_configuration: services.*.container_definitions.*.firelensConfiguration
    services.*.container_definitions.*.health_check: services.*.container_definitions.*.healthCheck
    services.*.container_definitions.*.linux_parameters: services.*.container_definitions.*.linuxParameters
    services.*.container_definitions.*.log_configuration: services.*.container_definitions.*.logConfiguration
    services.*.container_definitions.*.memory_reservation: services.*.container_definitions.*.memoryReservation
    services.*.container_definitions.*.mount_points: services.*.container_definitions.*.mountPoints
    services.*.container_definitions.*.port_mappings: services.*.container_definitions.*.portMappings
    services.*.container_definitions.*.pseudo_terminal: services.*.container_definitions.*.pseudoTerminal
    services.*.container_definitions.*.readonly_root_filesystem: services.*.container_definitions.*.readonlyRootFilesystem
    services.*.container_definitions.*.repository_credentials: services.*.container_definitions.*.repositoryCredentials
    services.*.container_definitions.*.resource_requirements: services.*.container_definitions.*.resourceRequirements
    services.*.container_definitions.*.start_timeout: services.*.container_definitions.*.startTimeout
    services.*.container_definitions.*.stop_timeout: services.*.container_definitions.*.stopTimeout
    services.*.container_definitions.*.system_controls: services.*.container_definitions.*.systemControls
    services.*.container_definitions.*.volumes_from: services.*.container_definitions.*.volumesFrom
    services.*.container_definitions.*.working_directory: services.*.container_definitions.*.workingDirectory
- name: ecs 5 to 6, cluster
  repository: terraform-aws-modules/terraform-aws-ecs
  old: v5.12.1/modules/cluster
  new: v6.12.0/modules/cluster
  inputs:
    cluster_name: name
    cluster_configuration: configuration
    cluster_service_connect_defaults: service_connect_defaults
    cluster_settings: setting
- name: alb 8 to 9
  repository: terraform-aws-modules/terraform-aws-alb
  old: v8.7.0
  new: v9.17.0
  inputs:
    create_lb: create
    target_groups.*.backend_port: target_groups.*.port
    target_groups.*.backend_protocol: target_groups.*.protocol
    load_balancer_create_timeout: timeouts.create
    load_balancer_update_timeout: timeouts.update
    load_balancer_delete_timeout: timeouts.delete
  outputs:
    lb_id: id
    lb_arn: arn
    lb_arn_suffix: arn_suffix
    lb_dns_name: dns_name
    lb_zone_id: zone_id
first:
- name: eks 17 to 18
  repository: terraform-aws-modules/terraform-aws-eks
  old: v17.24.0
  new: v18.0.0
  inputs:
    create_eks: create
    subnets: subnet_ids
    cluster_create_security_group: create_cluster_security_group
    cluster_log_retention_in_days: cloudwatch_log_group_retention_in_days
    cluster_log_kms_key_id: cloudwatch_log_group_kms_key_id
    manage_cluster_iam_resources: create_iam_role
    cluster_iam_role_name: iam_role_name
    permissions_boundary: iam_role_permissions_boundary
    iam_path: iam_role_path
    worker_groups: self_managed_node_groups
    workers_group_defaults: self_managed_node_group_defaults
    node_groups: eks_managed_node_groups
    node_groups_defaults: eks_managed_node_group_defaults
  outputs:
    config_map_aws_auth: aws_auth_configmap_yaml
- name: rds-aurora 9 to 10
  repository: terraform-aws-modules/terraform-aws-rds-aurora
  old: v9.16.1
  new: v10.0.0
  inputs:
    db_cluster_instance_class: cluster_instance_class
    db_cluster_db_instance_parameter_group_name: cluster_db_instance_parameter_group_name
    iam_roles: role_associations
    compute_redundancy: shard_group.compute_redundancy
    db_shard_group_identifier: shard_group.identifier
    max_acu: shard_group.max_acu
    min_acu: shard_group.min_acu
    publicly_accessible: shard_group.publicly_accessible
    shard_group_tags: shard_group.tags
    shard_group_timeouts: shard_group.timeouts
    db_cluster_activity_stream_mode: cluster_activity_stream.mode
    db_cluster_activity_stream_kms_key_id: cluster_activity_stream.kms_key_id
    engine_native_audit_fields_included: cluster_activity_stream.include_audit_fields
    db_cluster_parameter_group_name: cluster_parameter_group.name
    db_cluster_parameter_group_use_name_prefix: cluster_parameter_group.use_name_prefix
    db_cluster_parameter_group_description: cluster_parameter_group.description
    db_cluster_parameter_group_family: cluster_parameter_group.family
    db_cluster_parameter_group_parameters: cluster_parameter_group.parameters
    db_parameter_group_name: db_parameter_group.name
    db_parameter_group_use_name_prefix: db_parameter_group.use_name_prefix
    db_parameter_group_description: db_parameter_group.description
    db_parameter_group_family: db_parameter_group.family
    db_parameter_group_parameters: db_parameter_group.parameters
- name: iam 5 to 6, role
  repository: terraform-aws-modules/terraform-aws-iam
  old: v5.60.0/modules/iam-assumable-role
  new: v6.0.0/modules/iam-role
  inputs:
    create_role: create
    role_permissions_boundary_arn: permissions_boundary
    custom_role_policy_arns: policies
    role_name: name
    role_description: description
    role_path: path
  outputs:
    iam_role_arn: arn
    iam_role_name: name
    iam_role_unique_id: unique_id
    iam_instance_profile_arn: instance_profile_arn
    iam_instance_profile_id: instance_profile_id
    iam_instance_profile_name: instance_profile_name
- name: iam 5 to 6, service accounts
  repository: terraform-aws-modules/terraform-aws-iam
  old: v5.60.0/modules/iam-role-for-service-accounts-eks
  new: v6.0.0/modules/iam-role-for-service-accounts
  inputs:
    create_role: create
    role_permissions_boundary_arn: permissions_boundary
    role_policy_arns: policies
    ebs_csi_kms_cmk_ids: ebs_csi_kms_cmk_arns
    assume_role_condition_test: trust_condition_test
    role_name: name
    role_description: description
    role_path: path
- name: iam 5 to 6, user
  repository: terraform-aws-modules/terraform-aws-iam
  old: v5.60.0/modules/iam-user
  new: v6.0.0/modules/iam-user
  inputs:
    create_user: create
    create_iam_user_login_profile: create_login_profile
    create_iam_access_key: create_access_key
    iam_access_key_status: access_key_status
    policy_arns: policies
    upload_iam_user_ssh_key: create_ssh_key
  outputs:
    iam_user_arn: arn
    iam_user_name: name
    iam_user_unique_id: unique_id
    iam_user_login_profile_password: login_profile_password
    iam_user_login_profile_key_fingerprint: login_profile_key_fingerprint
    iam_user_login_profile_encrypted_password: login_profile_encrypted_password
    iam_user_ssh_key_fingerprint: ssh_key_fingerprint
    iam_access_key_id: access_key_id
    iam_access_key_secret: access_key_secret
    iam_access_key_encrypted_secret: access_key_encrypted_secret
    iam_access_key_ses_smtp_password_v4: access_key_ses_smtp_password_v4
    iam_access_key_encrypted_ses_smtp_password_v4: access_key_encrypted_ses_smtp_password_v4
    iam_access_key_status: access_key_status
    iam_user_ssh_key_ssh_public_key_id: ssh_key_public_key_id
    iam_access_key_key_fingerprint: access_key_fingerprint
- name: rds 5 to 6
  repository: terraform-aws-modules/terraform-aws-rds
  old: v5.9.0
  new: v6.0.0
  outputs:
    db_instance_id: db_instance_identifier
- name: autoscaling 4 to 6
  repository: terraform-aws-modules/terraform-aws-autoscaling
  old: v4.11.0
  new: v6.0.0
  inputs:
    create_asg: create
    create_lt: create_launch_template
    lt_name: launch_template_name
    lt_use_name_prefix: launch_template_use_name_prefix
    lt_version: launch_template_version
- name: aks 4 to 5
  repository: Azure/terraform-azurerm-aks
  old: 4.16.0
  new: 5.0.0
  inputs:
    user_assigned_identity_id: identity_ids
    enable_azure_policy: azure_policy_enabled
    enable_http_application_routing: http_application_routing_enabled
    enable_ingress_application_gateway: ingress_application_gateway_enabled
    enable_log_analytics_workspace: log_analytics_workspace_enabled
    enable_role_based_access_control: role_based_access_control_enabled
  outputs:
    system_assigned_identity: cluster_identity
second:
- name: eks 19 to 20, karpenter
  repository: terraform-aws-modules/terraform-aws-eks
  old: v19.21.0/modules/karpenter
  new: v20.0.0/modules/karpenter
  inputs:
    create_irsa: create_iam_role
    policies: iam_role_policies
    irsa_policy_name: iam_policy_name
    irsa_ssm_parameter_arns: ami_id_ssm_parameter_arns
    create_iam_role: create_node_iam_role
    irsa_name: iam_role_name
    irsa_use_name_prefix: iam_role_use_name_prefix
    irsa_path: iam_role_path
    irsa_description: iam_role_description
    irsa_max_session_duration: iam_role_max_session_duration
    irsa_permissions_boundary_arn: iam_role_permissions_boundary_arn
    irsa_tags: iam_role_tags
    iam_role_additional_policies: node_iam_role_additional_policies
    iam_role_arn: node_iam_role_arn
    iam_role_name: node_iam_role_name
    iam_role_use_name_prefix: node_iam_role_use_name_prefix
    iam_role_path: node_iam_role_path
    iam_role_description: node_iam_role_description
    iam_role_max_session_duration: node_iam_role_max_session_duration
    iam_role_permissions_boundary: node_iam_role_permissions_boundary
    iam_role_attach_cni_policy: node_iam_role_attach_cni_policy
    iam_role_tags: node_iam_role_tags
  outputs:
    irsa_name: iam_role_name
    irsa_arn: iam_role_arn
    irsa_unique_id: iam_role_unique_id
    role_name: node_iam_role_name
    role_arn: node_iam_role_arn
    role_unique_id: node_iam_role_unique_id
- name: eks 17 to 18, fargate
  repository: terraform-aws-modules/terraform-aws-eks
  old: v17.24.0/modules/fargate
  new: v18.0.0/modules/fargate-profile
  inputs:
    create_fargate_pod_execution_role: create_iam_role
    subnets: subnet_ids
    iam_path: iam_role_path
    permissions_boundary: iam_role_permissions_boundary
    create_eks: create
  outputs:
    fargate_profile_ids: fargate_profile_id
    fargate_profile_arns: fargate_profile_arn
- name: iam 5 to 6, group
  repository: terraform-aws-modules/terraform-aws-iam
  old: v5.60.0/modules/iam-group-with-policies
  new: v6.0.0/modules/iam-group
  inputs:
    create_group: create
    group_users: users
    custom_group_policy_arns: policies
    attach_iam_self_management_policy: create_policy
    aws_account_id: users_account_id
  outputs:
    group_name: name
    group_arn: arn
    group_users: users
- name: apigateway-v2 4 to 5
  repository: terraform-aws-modules/terraform-aws-apigateway-v2
  old: v4.0.0
  new: v5.0.0
  inputs:
    integrations: routes
    create_default_stage: create_stage
    create_api_domain_name: create_domain_name
    default_route_settings: stage_default_route_settings
    default_stage_tags: stage_tags
  outputs:
    apigatewayv2_api_id: api_id
    apigatewayv2_api_arn: api_arn
    apigatewayv2_api_execution_arn: api_execution_arn
    default_apigatewayv2_stage_id: stage_id
    default_apigatewayv2_stage_arn: stage_arn
    default_apigatewayv2_stage_execution_arn: stage_execution_arn
    default_apigatewayv2_stage_invoke_url: stage_invoke_url
    default_apigatewayv2_stage_domain_name: stage_domain_name
    apigatewayv2_domain_name_id: domain_name_id
    apigatewayv2_domain_name_arn: domain_name_arn
    apigatewayv2_domain_name_api_mapping_selection_expression: domain_name_api_mapping_selection_expression
    apigatewayv2_domain_name_configuration: domain_name_configuration
    apigatewayv2_domain_name_target_domain_name: domain_name_target_domain_name
    apigatewayv2_domain_name_hosted_zone_id: domain_name_hosted_zone_id
- name: redshift 3 to 4
  repository: terraform-aws-modules/terraform-aws-redshift
  old: v3.4.1
  new: v4.0.0
  inputs:
    enable_logging: logging.enable
    logging_bucket_name: logging.bucket_name
    logging_s3_key_prefix: logging.s3_key_prefix
    snapshot_copy_destination_region: snapshot_copy.destination_region
    snapshot_copy_grant_name: snapshot_copy.grant_name
    cluster_iam_roles: iam_role_arns
    cluster_parameter_group: parameter_group_family
    redshift_subnet_group_name: subnet_group_name
    subnets: subnet_ids
    cluster_node_type: node_type
    cluster_number_of_nodes: number_of_nodes
    cluster_database_name: database_name
    cluster_master_username: master_username
    cluster_master_password: master_password
    cluster_port: port
  outputs:
    redshift_cluster_arn: cluster_arn
    redshift_cluster_id: cluster_id
    redshift_cluster_identifier: cluster_identifier
    redshift_cluster_type: cluster_type
    redshift_cluster_node_type: cluster_node_type
    redshift_cluster_database_name: cluster_database_name
    redshift_cluster_availability_zone: cluster_availability_zone
    redshift_cluster_automated_snapshot_retention_period: cluster_automated_snapshot_retention_period
    redshift_cluster_preferred_maintenance_window: cluster_preferred_maintenance_window
    redshift_cluster_endpoint: cluster_endpoint
    redshift_cluster_hostname: cluster_hostname
    redshift_cluster_encrypted: cluster_encrypted
    redshift_cluster_security_groups: cluster_security_groups
    redshift_cluster_vpc_security_group_ids: cluster_vpc_security_group_ids
    redshift_cluster_port: cluster_port
    redshift_cluster_version: cluster_version
    redshift_cluster_parameter_group_name: cluster_parameter_group_name
    redshift_cluster_subnet_group_name: cluster_subnet_group_name
    redshift_cluster_public_key: cluster_public_key
    redshift_cluster_revision_number: cluster_revision_number
    redshift_subnet_group_id: subnet_group_id
    redshift_parameter_group_id: parameter_group_id
    redshift_cluster_nodes: cluster_nodes
- name: rds 3 to 4
  repository: terraform-aws-modules/terraform-aws-rds
  old: v3.5.0
  new: v4.0.0
  inputs:
    name: db_name
- name: autoscaling 3 to 4
  repository: terraform-aws-modules/terraform-aws-autoscaling
  old: v3.9.0
  new: v4.0.0
  outputs:
    this_launch_configuration_id: launch_configuration_id
    this_launch_configuration_name: launch_configuration_name
    this_autoscaling_group_id: autoscaling_group_id
    this_autoscaling_group_name: autoscaling_group_name
    this_autoscaling_group_arn: autoscaling_group_arn
    this_autoscaling_group_min_size: autoscaling_group_min_size
    this_autoscaling_group_max_size: autoscaling_group_max_size
    this_autoscaling_group_desired_capacity: autoscaling_group_desired_capacity
    this_autoscaling_group_default_cooldown: autoscaling_group_default_cooldown
    this_autoscaling_group_health_check_grace_period: autoscaling_group_health_check_grace_period
    this_autoscaling_group_health_check_type: autoscaling_group_health_check_type
    this_autoscaling_group_availability_zones: autoscaling_group_availability_zones
    this_autoscaling_group_vpc_zone_identifier: autoscaling_group_vpc_zone_identifier
    this_autoscaling_group_load_balancers: autoscaling_group_load_balancers
    this_autoscaling_group_target_group_arns: autoscaling_group_target_group_arns
