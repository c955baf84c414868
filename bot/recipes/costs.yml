# What it costs to change a resource, by type. The first entry for a type counts, and a recipe's own come before these.

- types: [aws_ecs_task_definition]
  replace: Replacing a task definition only registers a new revision.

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

- types: [azurerm_kubernetes_cluster, google_container_cluster]
  holds: every Kubernetes object in it

# Databases
- holds: its data
  types:
    - aws_db_instance
    - aws_rds_cluster
    - aws_rds_global_cluster
    - aws_docdb_cluster
    - aws_docdbelastic_cluster
    - aws_neptune_cluster
    - aws_dsql_cluster
    - aws_dynamodb_table
    - aws_dynamodb_global_table
    - aws_redshift_cluster
    - aws_redshiftserverless_namespace
    - aws_elasticache_cluster
    - aws_elasticache_replication_group
    - aws_elasticache_serverless_cache
    - aws_memorydb_cluster
    - aws_elasticsearch_domain
    - aws_opensearch_domain
    - aws_opensearchserverless_collection
    - aws_keyspaces_keyspace
    - aws_keyspaces_table
    - aws_timestreamwrite_database
    - aws_timestreamwrite_table
    - aws_lightsail_database
    - aws_cognito_user_pool
    - azurerm_mssql_server
    - azurerm_mssql_database
    - azurerm_mssql_managed_instance
    - azurerm_mssql_managed_database
    - azurerm_sql_server
    - azurerm_sql_database
    - azurerm_postgresql_*server
    - azurerm_postgresql_*database
    - azurerm_mysql_*server
    - azurerm_mysql_*database
    - azurerm_mariadb_server
    - azurerm_mariadb_database
    - azurerm_cosmosdb_account
    - azurerm_cosmosdb_*_database
    - azurerm_cosmosdb_*_container
    - azurerm_cosmosdb_*_collection
    - azurerm_cosmosdb_*_cluster
    - azurerm_cosmosdb_*table
    - azurerm_redis_cache
    - azurerm_kusto_cluster
    - azurerm_kusto_database
    - azurerm_storage_table
    - google_sql_database_instance
    - google_sql_database
    - google_alloydb_cluster
    - google_spanner_instance
    - google_spanner_database
    - google_bigtable_instance
    - google_bigtable_table
    - google_bigquery_dataset
    - google_bigquery_table
    - google_firestore_database
    - google_redis_instance
    - google_redis_cluster

# Buckets, registries and backups
- holds: everything stored in it
  types:
    - aws_s3_bucket
    - aws_s3_directory_bucket
    - aws_glacier_vault
    - aws_backup_vault
    - aws_ecr_repository
    - aws_ecrpublic_repository
    - azurerm_resource_group
    - azurerm_storage_account
    - azurerm_storage_container
    - azurerm_storage_data_lake_gen2_filesystem
    - azurerm_container_registry
    - azurerm_recovery_services_vault
    - google_project
    - google_storage_bucket
    - google_artifact_registry_repository

# Volumes
- holds: its files
  types:
    - aws_ebs_volume
    - aws_ebs_snapshot
    - aws_db_snapshot
    - aws_db_cluster_snapshot
    - aws_efs_file_system
    - aws_fsx_*_file_system
    - aws_fsx_*_volume
    - azurerm_managed_disk
    - azurerm_snapshot
    - azurerm_storage_share
    - azurerm_netapp_volume
    - google_compute_disk
    - google_compute_region_disk
    - google_compute_snapshot
    - google_filestore_instance
    - kubernetes_persistent_volume
    - kubernetes_persistent_volume_v1
    - kubernetes_persistent_volume_claim
    - kubernetes_persistent_volume_claim_v1

# Keys
- holds: the key, and with it whatever that key encrypts
  types:
    - aws_kms_key
    - aws_kms_external_key
    - aws_kms_replica_key
    - aws_kms_replica_external_key
    - aws_cloudhsm_v2_cluster
    - azurerm_key_vault_key
    - azurerm_key_vault_managed_hardware_security_module
    - google_kms_crypto_key
    - google_kms_crypto_key_version

# Secrets. A secret's version is left out: replacing one is how its value is changed.
- holds: the secret values in it
  types:
    - aws_secretsmanager_secret
    - aws_ssm_parameter
    - azurerm_key_vault
    - azurerm_key_vault_secret
    - azurerm_key_vault_certificate
    - google_secret_manager_secret
    - google_secret_manager_regional_secret

# Queues and streams
- holds: the messages waiting in it
  types:
    - aws_sqs_queue
    - aws_kinesis_stream
    - aws_msk_cluster
    - aws_msk_serverless_cluster
    - aws_mq_broker
    - azurerm_servicebus_namespace
    - azurerm_servicebus_queue
    - azurerm_servicebus_topic
    - azurerm_servicebus_subscription
    - azurerm_eventhub_namespace
    - azurerm_eventhub
    - azurerm_storage_queue
    - google_pubsub_topic
    - google_pubsub_subscription
    - google_cloud_tasks_queue

# Logs and metrics
- holds: the history recorded in it
  types:
    - aws_cloudwatch_log_group
    - aws_cloudtrail_event_data_store
    - aws_prometheus_workspace
    - azurerm_log_analytics_workspace
    - azurerm_application_insights
    - google_logging_*_bucket_config
