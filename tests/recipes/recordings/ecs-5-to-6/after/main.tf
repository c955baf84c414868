module "ecs" {
  source  = "terraform-aws-modules/ecs/aws"
  version = "~> 6.12"

  cluster_name = "shop"

  default_capacity_provider_strategy = {
    FARGATE = {
      base   = 1
      weight = 50
    }
    FARGATE_SPOT = {
      weight = 50
    }
  }

  services = {
    web = {
      subnet_ids         = var.subnets
      enable_autoscaling = false

      container_definitions = {
        app = {
          readonlyRootFilesystem = false
          image                  = "registry.example/web:1"
          essential              = true
          portMappings           = [{ name = "http", containerPort = 8080, protocol = "tcp" }]
          restartPolicy = {
            enabled = false
          }
          versionConsistency = "enabled"
          user               = "0"
        }
      }

      security_group_ingress_rules = {
        http = {
          from_port   = 8080
          to_port     = 8080
          ip_protocol = "tcp"
          cidr_ipv4   = "10.0.0.0/16"
        }
      }
      security_group_egress_rules = {
        out = {
          ip_protocol = "-1"
          cidr_ipv4   = "0.0.0.0/0"
        }
      }
      task_exec_ssm_param_arns = ["arn:aws:ssm:*:*:parameter/*"]
      task_exec_secret_arns    = ["arn:aws:secretsmanager:*:*:secret:*"]
    }
  }

  cluster_configuration = {
    execute_command_configuration = {
      logging = "DEFAULT"
    }
  }
}

module "worker" {
  source  = "terraform-aws-modules/ecs/aws//modules/service"
  version = "~> 6.12"

  name        = "worker"
  cluster_arn = module.batch.arn
  subnet_ids  = var.subnets

  enable_autoscaling = false

  container_definitions = {
    worker = {
      image             = "registry.example/worker:1"
      essential         = true
      memoryReservation = 256
      restartPolicy = {
        enabled = false
      }
      versionConsistency = "enabled"
      user               = "0"
    }
  }

  tasks_iam_role_statements = [
    {
      actions   = ["s3:GetObject"]
      resources = ["arn:aws:s3:::orders/*"]
      condition = [{ test = "Bool", variable = "aws:SecureTransport", values = ["true"] }]
    },
  ]
  task_exec_ssm_param_arns = ["arn:aws:ssm:*:*:parameter/*"]
  task_exec_secret_arns    = ["arn:aws:secretsmanager:*:*:secret:*"]
}

module "batch" {
  source  = "terraform-aws-modules/ecs/aws//modules/cluster"
  version = "~> 6.12"

  name = "batch"
  setting = [
    { name = "containerInsights", value = "disabled" },
  ]
  create_task_exec_iam_role = true

  configuration = {
    execute_command_configuration = {
      logging = "DEFAULT"
    }
  }

  task_exec_ssm_param_arns = ["arn:aws:ssm:*:*:parameter/*"]
  task_exec_secret_arns    = ["arn:aws:secretsmanager:*:*:secret:*"]
}
