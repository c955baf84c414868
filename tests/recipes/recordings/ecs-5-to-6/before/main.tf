module "ecs" {
  source  = "terraform-aws-modules/ecs/aws"
  version = "~> 5.12"

  cluster_name = "shop"

  fargate_capacity_providers = {
    FARGATE = {
      default_capacity_provider_strategy = { base = 1, weight = 50 }
    }
    FARGATE_SPOT = {
      default_capacity_provider_strategy = { weight = 50 }
    }
  }

  services = {
    web = {
      subnet_ids         = var.subnets
      enable_autoscaling = false

      container_definition_defaults = {
        readonly_root_filesystem = false
      }

      container_definitions = {
        app = {
          image         = "registry.example/web:1"
          essential     = true
          port_mappings = [{ name = "http", containerPort = 8080, protocol = "tcp" }]
        }
      }

      security_group_rules = {
        http = {
          type        = "ingress"
          from_port   = 8080
          to_port     = 8080
          protocol    = "tcp"
          cidr_blocks = ["10.0.0.0/16"]
        }
        out = {
          type        = "egress"
          from_port   = 0
          to_port     = 0
          protocol    = "-1"
          cidr_blocks = ["0.0.0.0/0"]
        }
      }
    }
  }
}

module "worker" {
  source  = "terraform-aws-modules/ecs/aws//modules/service"
  version = "~> 5.12"

  name        = "worker"
  cluster_arn = module.batch.arn
  subnet_ids  = var.subnets

  enable_autoscaling = false

  container_definitions = {
    worker = {
      image              = "registry.example/worker:1"
      essential          = true
      memory_reservation = 256
    }
  }

  tasks_iam_role_statements = {
    read = {
      actions    = ["s3:GetObject"]
      resources  = ["arn:aws:s3:::orders/*"]
      conditions = [{ test = "Bool", variable = "aws:SecureTransport", values = ["true"] }]
    }
  }
}

module "batch" {
  source  = "terraform-aws-modules/ecs/aws//modules/cluster"
  version = "~> 5.12"

  cluster_name              = "batch"
  cluster_settings          = { name = "containerInsights", value = "disabled" }
  create_task_exec_iam_role = true
}
