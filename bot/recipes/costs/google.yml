# What it costs to change a resource of Google Cloud, by type.

- outage: true
  replace: What is on its local disks is lost.
  types: [google_compute_instance, google_compute_instance_from_template]

- outage: true
  types: [
    google_container_node_pool, google_compute_instance_group_manager, google_compute_region_instance_group_manager,
    google_compute_forwarding_rule, google_compute_global_forwarding_rule, google_compute_router_nat,
    google_compute_vpn_tunnel, google_cloud_run_service, google_cloud_run_v2_service, google_alloydb_instance,
    google_dns_record_set,
  ]

- replace: A new one has another IP address.
  types: [google_compute_address, google_compute_global_address]

- replace: A new one has none of the old one's roles or keys.
  types: [google_service_account]

- holds: every Kubernetes object in it
  types: [
    google_container_cluster, google_gkeonprem_*_cluster, google_edgecontainer_cluster, google_container_aws_cluster,
    google_container_azure_cluster,
  ]

- holds: its data
  types: [
    google_sql_database_instance, google_sql_database, google_alloydb_cluster, google_spanner_instance,
    google_spanner_database, google_bigtable_instance, google_bigtable_table, google_bigquery_dataset,
    google_bigquery_table, google_biglake_database, google_biglake_table, google_biglake_iceberg_table,
    google_vertex_ai_feature_online_store, google_vertex_ai_metadata_store, google_firestore_database,
    google_firebase_database_instance, google_redis_instance, google_redis_cluster, google_memorystore_instance,
    google_dataproc_metastore_service, google_healthcare_dataset, google_healthcare_*_store, google_vertex_ai_dataset,
    google_vertex_ai_featurestore, google_vertex_ai_index, google_discovery_engine_data_store,
    google_oracle_database_autonomous_database, google_looker_instance, google_composer_environment,
  ]

- holds: its users and their credentials
  types: [google_identity_platform_tenant, google_active_directory_domain]

- holds: everything stored in it
  types: [
    google_storage_bucket, google_artifact_registry_repository, google_backup_dr_backup_vault,
    google_netapp_backup_vault,
  ]

- holds: its code and its history
  types: [
    google_sourcerepo_repository, google_dataform_repository, google_secure_source_manager_instance,
    google_secure_source_manager_repository,
  ]

- holds: its files
  types: [
    google_compute_disk, google_compute_region_disk, google_filestore_instance, google_netapp_volume,
    google_parallelstore_instance, google_lustre_instance,
  ]

- holds: the backup
  types: [
    google_compute_snapshot, google_compute_instant_snapshot, google_compute_region_instant_snapshot,
    google_filestore_backup, google_filestore_snapshot, google_alloydb_backup, google_netapp_backup,
    google_netapp_volume_snapshot,
  ]

- holds: the key, and with it whatever that key encrypts
  types: [google_kms_crypto_key, google_kms_crypto_key_version]

- holds: the authority's key, and with it the trust in what it has signed
  types: [google_privateca_certificate_authority, google_privateca_ca_pool]

- holds: the secret values in it
  types: [google_secret_manager_secret, google_secret_manager_regional_secret]

- holds: the messages waiting in it
  types: [
    google_pubsub_topic, google_pubsub_subscription, google_pubsub_lite_topic, google_cloud_tasks_queue,
    google_managed_kafka_cluster, google_managed_kafka_topic,
  ]

- holds: the history recorded in it
  types: [google_logging_*_bucket_config]

- holds: its DNS records
  types: [google_dns_managed_zone]

- holds: the domain's registration
  types: [google_clouddomains_registration]

- holds: everything in it
  types: [google_project, google_folder, google_apigee_organization]
