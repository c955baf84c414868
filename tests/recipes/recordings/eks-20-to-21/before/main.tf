module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 20.37"

  cluster_name                   = "shop"
  cluster_version                = "1.32"
  cluster_endpoint_public_access = true
  cluster_service_ipv4_cidr      = "172.20.0.0/16"

  vpc_id     = var.vpc_id
  subnet_ids = var.subnets

  include_oidc_root_ca_thumbprint = false
  dataplane_wait_duration         = "1s"

  enable_cluster_creator_admin_permissions = true

  cluster_addons = {
    coredns = {}
    vpc-cni = { before_compute = true }
  }

  eks_managed_node_group_defaults = {
    ami_type       = "AL2023_x86_64_STANDARD"
    instance_types = ["m6i.large"]
  }

  eks_managed_node_groups = {
    general = {
      max_size = 5
    }
    batch = {
      capacity_type = "SPOT"
      taints        = [{ key = "batch", value = "true", effect = "NO_SCHEDULE" }]
    }
  }

  self_managed_node_groups = {
    legacy = {
      ami_id       = "ami-03cf127a"
      desired_size = 0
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
  version = "~> 20.37"

  cluster_name          = module.eks.cluster_name
  enable_v1_permissions = true
}
