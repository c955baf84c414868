# What it costs to change a resource of AWS, by type. The first entry for a type counts, and a recipe's own come first.

- types: [aws_ecs_task_definition]
  harmless: true
  replace: Replacing a task definition only registers a new revision.

- types: [aws_batch_job_definition]
  harmless: true
  replace: Replacing a job definition only registers a new revision.

- types: [aws_lambda_layer_version, aws_api_gateway_deployment, aws_apigatewayv2_deployment]
  routine: true

- types: [aws_ecs_service]
  outage: true
  waits_with: [wait_for_steady_state]
  unique_name: name

- types: [aws_autoscaling_group]
  outage: true
  waits_with: [min_elb_capacity, wait_for_elb_capacity]
  unique_name: name

- types: [aws_lb, aws_alb, aws_elb]
  outage: true
  unique_name: name
  replace: A new load balancer has a new DNS name.

- types: [aws_eks_cluster]
  holds: every Kubernetes object in it
  updates:
    - attribute: version
      alone: true
      says: >-
        A new control-plane version cannot be undone. It goes first and alone, node groups follow one at a time,
        and Fargate pods need a restart.

- types: [aws_eks_node_group]
  outage: true
  unique_name: node_group_name
  updates:
    - attribute: version
      one_at_a_time: true
      says: A new Kubernetes version replaces every node of the group. Upgrade node groups one at a time.

- outage: true
  replace: What is on its local disks is lost.
  types: [aws_instance, aws_spot_instance_request, aws_lightsail_instance]

- outage: true
  types: [
    aws_rds_cluster_instance, aws_docdb_cluster_instance, aws_neptune_cluster_instance, aws_db_proxy, aws_nat_gateway,
    aws_vpn_connection, aws_ec2_transit_gateway, aws_ec2_transit_gateway_vpc_attachment, aws_vpc_peering_connection,
    aws_vpc_endpoint, aws_lb_listener, aws_alb_listener, aws_route53_record, aws_lambda_function,
    aws_eks_fargate_profile, aws_ecs_cluster,
  ]

- outage: true
  replace: A new one has another host name.
  types: [
    aws_cloudfront_distribution, aws_api_gateway_rest_api, aws_apigatewayv2_api, aws_apprunner_service,
    aws_transfer_server,
  ]

- replace: A new one has another IP address.
  types: [aws_eip]

- replace: Policies elsewhere that name the old one may stop matching.
  types: [aws_iam_role, aws_iam_user]

- replace: Whatever uses the old credentials stops working.
  types: [aws_iam_access_key, aws_cognito_user_pool_client]

- holds: its data
  types: [
    aws_db_instance, aws_rds_cluster, aws_rds_global_cluster, aws_docdb_cluster, aws_docdb_global_cluster,
    aws_docdbelastic_cluster, aws_neptune_cluster, aws_neptune_global_cluster, aws_neptunegraph_graph, aws_dsql_cluster,
    aws_dynamodb_table, aws_dynamodb_global_table, aws_dynamodb_table_replica, aws_redshift_cluster,
    aws_redshiftserverless_namespace, aws_elasticache_cluster, aws_elasticache_replication_group,
    aws_elasticache_global_replication_group, aws_elasticache_serverless_cache, aws_memorydb_cluster,
    aws_memorydb_multi_region_cluster, aws_elasticsearch_domain, aws_opensearch_domain,
    aws_opensearchserverless_collection, aws_cloudsearch_domain, aws_kendra_index, aws_keyspaces_keyspace,
    aws_keyspaces_table, aws_timestreamwrite_database, aws_timestreamwrite_table, aws_timestreaminfluxdb_db_instance,
    aws_timestreaminfluxdb_db_cluster, aws_lightsail_database, aws_qldb_ledger, aws_simpledb_domain,
    aws_glue_catalog_database, aws_glue_catalog_table, aws_athena_database, aws_glue_registry, aws_s3tables_table,
    aws_s3tables_namespace, aws_s3vectors_index, aws_sagemaker_feature_group, aws_bedrockagent_knowledge_base,
    aws_cloudfront_key_value_store, aws_customerprofiles_domain, aws_connect_instance, aws_datazone_domain,
    aws_sesv2_contact_list,
  ]

- holds: its users and their credentials
  types: [aws_cognito_user_pool, aws_cognito_identity_pool, aws_directory_service_directory]

- holds: everything stored in it
  types: [
    aws_s3_bucket, aws_s3_directory_bucket, aws_s3control_bucket, aws_s3tables_table_bucket,
    aws_s3vectors_vector_bucket, aws_lightsail_bucket, aws_glacier_vault, aws_backup_vault,
    aws_backup_logically_air_gapped_vault, aws_ecr_repository, aws_ecrpublic_repository, aws_codeartifact_domain,
    aws_codeartifact_repository, aws_media_store_container, aws_securitylake_data_lake, aws_grafana_workspace,
    aws_sagemaker_domain,
  ]

- holds: its code and its history
  types: [aws_codecommit_repository, aws_codecatalyst_source_repository]

- holds: its files
  types: [
    aws_ebs_volume, aws_efs_file_system, aws_fsx_*_file_system, aws_fsx_*_volume, aws_fsx_ontap_storage_virtual_machine,
    aws_lightsail_disk, aws_storagegateway_*_iscsi_volume, aws_workspaces_workspace,
  ]

- holds: the backup
  types: [
    aws_ebs_snapshot, aws_ebs_snapshot_copy, aws_db_snapshot, aws_db_snapshot_copy, aws_db_cluster_snapshot,
    aws_rds_cluster_snapshot_copy, aws_docdb_cluster_snapshot, aws_neptune_cluster_snapshot,
    aws_redshift_cluster_snapshot, aws_redshiftserverless_snapshot, aws_memorydb_snapshot, aws_fsx_backup,
    aws_fsx_openzfs_snapshot,
  ]

- holds: the key, and with it whatever that key encrypts
  types: [
    aws_kms_key, aws_kms_external_key, aws_kms_replica_key, aws_kms_replica_external_key, aws_kms_custom_key_store,
    aws_cloudhsm_v2_cluster, aws_paymentcryptography_key,
  ]

- holds: the authority's key, and with it the trust in what it has signed
  types: [aws_acmpca_certificate_authority]

# A secret's version is left out: replacing one is how its value is changed.
- holds: the secret values in it
  types: [aws_secretsmanager_secret, aws_ssm_parameter]

- holds: the messages waiting in it
  types: [
    aws_sqs_queue, aws_kinesis_stream, aws_kinesis_video_stream, aws_msk_cluster, aws_msk_serverless_cluster,
    aws_mq_broker,
  ]

- holds: the history recorded in it
  types: [
    aws_cloudwatch_log_group, aws_cloudwatch_event_archive, aws_cloudtrail_event_data_store, aws_prometheus_workspace,
  ]

- holds: its DNS records
  types: [aws_route53_zone, aws_lightsail_domain]

- holds: the domain's registration
  types: [aws_route53domains_domain]

- holds: everything in it
  types: [
    aws_organizations_account, aws_organizations_organization, aws_controltower_landing_zone,
    aws_quicksight_account_subscription,
  ]
