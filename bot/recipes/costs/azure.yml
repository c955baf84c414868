# What it costs to change a resource of Azure, by type. An `azapi_resource` goes by its `type`, without the version.

- outage: true
  replace: What is on its local disks is lost.
  types: [azurerm_virtual_machine, azurerm_linux_virtual_machine, azurerm_windows_virtual_machine]

- outage: true
  replace: What is on its local disks is lost.
  types: [azapi_resource]
  api_types: [Microsoft.Compute/virtualMachines]

- outage: true
  types: [
    azurerm_kubernetes_cluster_node_pool, azurerm_*virtual_machine_scale_set, azurerm_lb, azurerm_application_gateway,
    azurerm_nat_gateway, azurerm_firewall, azurerm_virtual_network_gateway, azurerm_linux_web_app,
    azurerm_windows_web_app, azurerm_linux_function_app, azurerm_windows_function_app, azurerm_container_app,
    azurerm_private_endpoint,
  ]

- replace: A new one has another IP address.
  types: [azurerm_public_ip]

- holds: every Kubernetes object in it
  types: [azurerm_kubernetes_cluster, azurerm_kubernetes_automatic_cluster, azurerm_redhat_openshift_cluster]

- holds: every Kubernetes object in it
  types: [azapi_resource]
  api_types: [Microsoft.ContainerService/managedClusters, Microsoft.RedHatOpenShift/openShiftClusters]

- holds: its data
  types: [
    azurerm_mssql_server, azurerm_mssql_database, azurerm_mssql_managed_instance, azurerm_mssql_managed_database,
    azurerm_sql_server, azurerm_sql_database, azurerm_sql_managed_instance, azurerm_sql_managed_database,
    azurerm_postgresql_*server, azurerm_postgresql_*database, azurerm_mysql_*server, azurerm_mysql_*database,
    azurerm_mariadb_server, azurerm_mariadb_database, azurerm_cosmosdb_account, azurerm_cosmosdb_*_database,
    azurerm_cosmosdb_*_container, azurerm_cosmosdb_*_collection, azurerm_cosmosdb_*_cluster, azurerm_cosmosdb_*table,
    azurerm_cosmosdb_cassandra_keyspace, azurerm_cosmosdb_gremlin_graph, azurerm_mongo_cluster,
    azurerm_oracle_autonomous_database, azurerm_redis_cache, azurerm_managed_redis, azurerm_redis_enterprise_cluster,
    azurerm_redis_enterprise_database, azurerm_kusto_cluster, azurerm_kusto_database, azurerm_storage_table,
    azurerm_synapse_workspace, azurerm_synapse_sql_pool, azurerm_search_service, azurerm_app_configuration,
    azurerm_databricks_workspace, azurerm_machine_learning_workspace, azurerm_data_factory, azurerm_purview_account,
    azurerm_healthcare_fhir_service, azurerm_healthcare_dicom_service, azurerm_iothub, azurerm_confidential_ledger,
  ]

- holds: its data
  types: [azapi_resource]
  api_types: [
    Microsoft.Sql/servers, Microsoft.Sql/servers/databases, Microsoft.Sql/managedInstances,
    Microsoft.Sql/managedInstances/databases, Microsoft.DBforPostgreSQL/servers,
    Microsoft.DBforPostgreSQL/flexibleServers, Microsoft.DBforPostgreSQL/serverGroupsv2, Microsoft.DBforMySQL/servers,
    Microsoft.DBforMySQL/flexibleServers, Microsoft.DBforMariaDB/servers, Microsoft.DBfor*/databases,
    Microsoft.DocumentDB/databaseAccounts, Microsoft.DocumentDB/mongoClusters, Microsoft.DocumentDB/cassandraClusters,
    Microsoft.DocumentDB/*Databases, Microsoft.DocumentDB/*Keyspaces, Microsoft.DocumentDB/*/containers,
    Microsoft.DocumentDB/*/collections, Microsoft.DocumentDB/*/graphs, Microsoft.DocumentDB/*/tables,
    Microsoft.Cache/redis, Microsoft.Cache/redisEnterprise, Microsoft.Cache/redisEnterprise/databases,
    Microsoft.Kusto/clusters, Microsoft.Kusto/clusters/databases,
    Microsoft.Storage/storageAccounts/tableServices/tables, Microsoft.Synapse/workspaces,
    Microsoft.Synapse/workspaces/sqlPools, Microsoft.Search/searchServices,
    Microsoft.AppConfiguration/configurationStores, Microsoft.Databricks/workspaces,
    Microsoft.MachineLearningServices/workspaces, Microsoft.DataFactory/factories, Microsoft.Purview/accounts,
    Microsoft.HealthcareApis/workspaces/fhirservices, Microsoft.HealthcareApis/workspaces/dicomservices,
    Microsoft.Devices/IotHubs, Microsoft.ConfidentialLedger/ledgers,
  ]

- holds: its users and their credentials
  types: [azurerm_aadb2c_directory, azurerm_active_directory_domain_service]

- holds: its users and their credentials
  types: [azapi_resource]
  api_types: [
    Microsoft.AzureActiveDirectory/b2cDirectories, Microsoft.AzureActiveDirectory/ciamDirectories,
    Microsoft.AAD/domainServices,
  ]

- holds: everything stored in it
  types: [
    azurerm_resource_group, azurerm_storage_account, azurerm_storage_container,
    azurerm_storage_data_lake_gen2_filesystem, azurerm_storage_data_lake_gen2_path, azurerm_container_registry,
    azurerm_recovery_services_vault, azurerm_data_protection_backup_vault, azurerm_netapp_backup_vault,
    azurerm_dashboard_grafana,
  ]

- holds: everything stored in it
  types: [azapi_resource]
  api_types: [
    Microsoft.Resources/resourceGroups, Microsoft.Storage/storageAccounts,
    Microsoft.Storage/storageAccounts/blobServices/containers, Microsoft.ContainerRegistry/registries,
    Microsoft.RecoveryServices/vaults, Microsoft.DataProtection/backupVaults, Microsoft.Dashboard/grafana,
  ]

- holds: its files
  types: [
    azurerm_managed_disk, azurerm_stack_hci_virtual_hard_disk, azurerm_storage_share, azurerm_netapp_volume,
    azurerm_managed_lustre_file_system, azurerm_elastic_san_volume,
  ]

- holds: its files
  types: [azapi_resource]
  api_types: [
    Microsoft.Compute/disks, Microsoft.Storage/storageAccounts/fileServices/shares,
    Microsoft.NetApp/netAppAccounts/capacityPools/volumes, Microsoft.StorageCache/amlFilesystems,
    Microsoft.ElasticSan/elasticSans/volumegroups/volumes,
  ]

- holds: the backup
  types: [
    azurerm_snapshot, azurerm_postgresql_flexible_server_backup, azurerm_oracle_autonomous_database_backup,
    azurerm_netapp_snapshot, azurerm_backup_protected_vm, azurerm_backup_protected_file_share,
    azurerm_data_protection_backup_instance_*,
  ]

- holds: the backup
  types: [azapi_resource]
  api_types: [
    Microsoft.Compute/snapshots, Microsoft.DataProtection/backupVaults/backupInstances,
    Microsoft.RecoveryServices/*/protectedItems,
  ]

- holds: the key, and with it whatever that key encrypts
  types: [
    azurerm_key_vault_key, azurerm_key_vault_managed_hardware_security_module,
    azurerm_key_vault_managed_hardware_security_module_key, azurerm_dedicated_hardware_security_module,
  ]

- holds: the key, and with it whatever that key encrypts
  types: [azapi_resource]
  api_types: [Microsoft.KeyVault/vaults/keys, Microsoft.KeyVault/managedHSMs, Microsoft.KeyVault/managedHSMs/keys]

- holds: the secret values in it
  types: [azurerm_key_vault, azurerm_key_vault_secret, azurerm_key_vault_certificate]

- holds: the secret values in it
  types: [azapi_resource]
  api_types: [Microsoft.KeyVault/vaults, Microsoft.KeyVault/vaults/secrets]

- holds: the messages waiting in it
  types: [
    azurerm_servicebus_namespace, azurerm_servicebus_queue, azurerm_servicebus_topic, azurerm_servicebus_subscription,
    azurerm_eventhub_namespace, azurerm_eventhub, azurerm_storage_queue, azurerm_hdinsight_kafka_cluster,
  ]

- holds: the messages waiting in it
  types: [azapi_resource]
  api_types: [
    Microsoft.ServiceBus/namespaces, Microsoft.ServiceBus/namespaces/queues, Microsoft.ServiceBus/namespaces/topics,
    Microsoft.ServiceBus/namespaces/topics/subscriptions, Microsoft.EventHub/namespaces,
    Microsoft.EventHub/namespaces/eventhubs, Microsoft.Storage/storageAccounts/queueServices/queues,
  ]

- holds: the history recorded in it
  types: [azurerm_log_analytics_workspace, azurerm_application_insights, azurerm_monitor_workspace]

- holds: the history recorded in it
  types: [azapi_resource]
  api_types: [Microsoft.OperationalInsights/workspaces, Microsoft.Insights/components, Microsoft.Monitor/accounts]

- holds: its DNS records
  types: [azurerm_dns_zone, azurerm_private_dns_zone]

- holds: its DNS records
  types: [azapi_resource]
  api_types: [Microsoft.Network/dnsZones, Microsoft.Network/privateDnsZones]

- holds: everything in it
  types: [azurerm_subscription, azurerm_management_group]

- holds: everything in it
  types: [azapi_resource]
  api_types: [Microsoft.Subscription/aliases, Microsoft.Management/managementGroups]
