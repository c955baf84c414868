# What it costs to change a resource of any other provider, by type.

- routine: true
  types: [null_resource, terraform_data, local_file, local_sensitive_file, archive_file, time_sleep]

- replace: It gets a new value, and so does whatever uses it.
  types: [random_*, tls_private_key]

- outage: true
  replace: What is on its local disks is lost.
  types: [
    digitalocean_droplet, hcloud_server, linode_instance, oci_core_instance, openstack_compute_instance_v2,
    scaleway_instance_server, vsphere_virtual_machine, vultr_instance,
  ]

- outage: true
  types: [
    helm_release, kubernetes_deployment, kubernetes_deployment_v1, kubernetes_stateful_set, kubernetes_stateful_set_v1,
    kubernetes_service, kubernetes_service_v1, digitalocean_loadbalancer, hcloud_load_balancer,
  ]

- holds: every Kubernetes object in it
  types: [
    kubernetes_namespace, kubernetes_namespace_v1, rancher2_namespace, rancher2_cluster, rancher2_cluster_v2,
    alicloud_cs_*kubernetes, civo_kubernetes_cluster, digitalocean_kubernetes_cluster, exoscale_sks_cluster,
    ibm_container_cluster, ibm_container_vpc_cluster, linode_lke_cluster, oci_containerengine_cluster,
    openstack_containerinfra_cluster_v1, ovh_cloud_project_kube, scaleway_k8s_cluster, vultr_kubernetes,
    yandex_kubernetes_cluster,
  ]

# Database servers, and the services that run them.
- holds: its data
  types: [
    postgresql_database, postgresql_schema, mysql_database, mssql_database, clickhouse_service, cockroach_cluster,
    cockroach_database, mongodbatlas_cluster, mongodbatlas_advanced_cluster, mongodbatlas_flex_cluster,
    mongodbatlas_serverless_instance, mongodbatlas_online_archive, ec_deployment, ec_*_project,
    elasticstack_elasticsearch_index, elasticstack_elasticsearch_data_stream, elasticsearch_index, opensearch_index,
    opensearch_data_stream, rediscloud_subscription, rediscloud_*_database, rediscloud_essentials_subscription,
    rediscloud_active_active_subscription, neon_project, neon_branch, neon_database, planetscale_database,
    planetscale_branch, supabase_project, upstash_redis_database, astra_database, astra_keyspace, influxdb_database,
    heroku_addon, aiven_pg, aiven_pg_database, aiven_mysql, aiven_mysql_database, aiven_opensearch, aiven_clickhouse,
    aiven_clickhouse_database, aiven_cassandra, aiven_redis, aiven_valkey,
  ]

# Warehouses.
- holds: its data
  types: [
    snowflake_database, snowflake_schema, snowflake_table, snowflake_iceberg_table, snowflake_hybrid_table,
    snowflake_event_table, snowflake_stage, snowflake_stage_internal, databricks_metastore, databricks_catalog,
    databricks_schema, databricks_sql_table, databricks_table, databricks_volume, databricks_registered_model,
    databricks_database_instance, redshift_database, redshift_schema,
  ]

# Other clouds.
- holds: its data
  types: [
    alicloud_db_instance, alicloud_db_database, alicloud_polardb_cluster, alicloud_kvstore_instance,
    alicloud_mongodb_instance, cloudflare_d1_database, cloudflare_workers_kv_namespace, digitalocean_database_cluster,
    digitalocean_database_db, exoscale_dbaas, ibm_database, ibm_cloudant, linode_database_mysql,
    linode_database_mysql_v2, linode_database_postgresql, linode_database_postgresql_v2,
    oci_database_autonomous_database, oci_database_db_system, oci_database_database, oci_database_pluggable_database,
    oci_mysql_mysql_db_system, oci_psql_db_system, oci_nosql_table, oci_redis_redis_cluster,
    oci_opensearch_opensearch_cluster, openstack_db_instance_v1, openstack_db_database_v1, ovh_cloud_project_database,
    scaleway_rdb_instance, scaleway_rdb_database, scaleway_redis_cluster, scaleway_mongodb_instance, vultr_database,
    yandex_mdb_*_cluster, yandex_mdb_*_database,
  ]

- holds: everything stored in it
  types: [
    alicloud_oss_bucket, artifactory_local_*_repository, artifactory_federated_*_repository, b2_bucket,
    cloudflare_r2_bucket, digitalocean_spaces_bucket, digitalocean_container_registry, harbor_project, ibm_cos_bucket,
    linode_object_storage_bucket, minio_s3_bucket, nexus_repository_*_hosted, oci_objectstorage_bucket,
    oci_artifacts_container_repository, oci_artifacts_repository, openstack_objectstorage_container_v1,
    scaleway_object_bucket, scaleway_registry_namespace, vultr_object_storage, yandex_storage_bucket,
  ]

- holds: its files
  types: [
    kubernetes_persistent_volume, kubernetes_persistent_volume_v1, kubernetes_persistent_volume_claim,
    kubernetes_persistent_volume_claim_v1, alicloud_disk, alicloud_ecs_disk, alicloud_nas_file_system, civo_volume,
    digitalocean_volume, docker_volume, exoscale_block_storage_volume, hcloud_volume, hcloud_storage_box, ibm_is_volume,
    libvirt_volume, linode_volume, oci_core_volume, oci_core_boot_volume, oci_file_storage_file_system,
    openstack_blockstorage_volume_v*, openstack_sharedfilesystem_share_v2, scaleway_block_volume,
    scaleway_instance_volume, vsphere_virtual_disk, vultr_block_storage, yandex_compute_disk,
  ]

- holds: the backup
  types: [
    digitalocean_droplet_snapshot, digitalocean_volume_snapshot, hcloud_snapshot, mongodbatlas_cloud_backup_snapshot,
    oci_core_volume_backup, oci_core_boot_volume_backup,
  ]

- holds: its code and its history
  types: [github_repository, gitlab_project, bitbucket_repository, azuredevops_git_repository, gitea_repository]

- holds: the key, and with it whatever that key encrypts
  types: [
    vault_transit_secret_backend_key, alicloud_kms_key, ibm_kms_key, oci_kms_key, oci_kms_vault,
    yandex_kms_symmetric_key,
  ]

- holds: the authority's key, and with it the trust in what it has signed
  types: [vault_pki_secret_backend_root_cert, vault_pki_secret_backend_key]

- holds: the secret values in it
  types: [
    vault_mount, vault_namespace, vault_generic_secret, vault_kv_secret, vault_kv_secret_v2, hcp_vault_cluster,
    hcp_vault_secrets_app, databricks_secret_scope, doppler_project, alicloud_kms_secret, oci_vault_secret,
    scaleway_secret, openstack_keymanager_secret_v1, yandex_lockbox_secret,
  ]

- holds: its users and their credentials
  types: [auth0_connection, keycloak_realm, oci_identity_domain]

- holds: the messages waiting in it
  types: [
    confluent_kafka_cluster, confluent_kafka_topic, kafka_topic, aiven_kafka, aiven_kafka_topic, redpanda_cluster,
    redpanda_topic, rabbitmq_queue, rabbitmq_vhost, cloudamqp_instance, cloudflare_queue,
    digitalocean_database_kafka_topic, oci_streaming_stream, oci_queue_queue,
  ]

- holds: the history recorded in it
  types: [
    grafana_cloud_stack, sentry_project, splunk_indexes, oci_logging_log, alicloud_log_project, alicloud_log_store,
  ]

- holds: its Terraform state
  types: [tfe_workspace, spacelift_stack]

- holds: its DNS records
  types: [
    cloudflare_zone, alicloud_alidns_domain, digitalocean_domain, dnsimple_zone, exoscale_domain, hcloud_zone,
    hetznerdns_zone, linode_domain, ns1_zone, oci_dns_zone, openstack_dns_zone_v2, ovh_domain_zone, powerdns_zone,
    akamai_dns_zone, scaleway_domain_zone, vultr_dns_domain, yandex_dns_zone,
  ]

- holds: everything in it
  types: [
    aiven_project, azuredevops_project, cloudflare_account, confluent_environment, databricks_mws_workspaces,
    github_enterprise_organization, gitlab_group, hcp_project, heroku_app, mongodbatlas_organization,
    mongodbatlas_project, oci_identity_compartment, openstack_identity_project_v3, scaleway_account_project,
    snowflake_account, tfe_organization, yandex_resourcemanager_cloud, yandex_resourcemanager_folder,
  ]
