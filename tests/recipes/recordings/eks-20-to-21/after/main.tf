module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.19"

  name                   = "shop"
  kubernetes_version     = "1.32"
  endpoint_public_access = true
  service_ipv4_cidr      = "172.20.0.0/16"

  vpc_id     = var.vpc_id
  subnet_ids = var.subnets

  include_oidc_root_ca_thumbprint = false
  dataplane_wait_duration         = "1s"

  enable_cluster_creator_admin_permissions = true

  addons = {
    coredns = {
      most_recent                 = false
      resolve_conflicts_on_create = "OVERWRITE"
    }
    vpc-cni = { before_compute = true, most_recent = false, resolve_conflicts_on_create = "OVERWRITE" }
  }

  eks_managed_node_groups = {
    general = {
      ami_type                       = "AL2023_x86_64_STANDARD"
      instance_types                 = ["m6i.large"]
      max_size                       = 5
      use_latest_ami_release_version = false
      enable_monitoring              = true
      metadata_options = {
        http_put_response_hop_limit = 2
      }
    }
    batch = {
      ami_type       = "AL2023_x86_64_STANDARD"
      instance_types = ["m6i.large"]
      capacity_type  = "SPOT"
      taints = {
        batch = { key = "batch", value = "true", effect = "NO_SCHEDULE" }
      }
      use_latest_ami_release_version = false
      enable_monitoring              = true
      metadata_options = {
        http_put_response_hop_limit = 2
      }
    }
  }

  self_managed_node_groups = {
    legacy = {
      ami_id            = "ami-03cf127a"
      desired_size      = 0
      ami_type          = "AL2_x86_64"
      min_size          = 0
      enable_monitoring = true
      metadata_options = {
        http_put_response_hop_limit = 2
      }
    }
  }

  fargate_profiles = {
    jobs = {
      selectors = [{ namespace = "jobs" }]
    }
  }
}

module "karpenter" {
  source  = "terraform-aws-modules/eks/aws//modules/karpenter"
  version = "~> 21.19"

  cluster_name                    = module.eks.cluster_name
  create_pod_identity_association = false
}
