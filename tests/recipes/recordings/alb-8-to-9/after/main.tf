module "alb" {
  source  = "terraform-aws-modules/alb/aws"
  version = "~> 9.17"

  name    = "shop"
  vpc_id  = var.vpc_id
  subnets = var.subnets

  target_groups = {
    web = {
      name              = "web"
      protocol          = "HTTP"
      port              = 8080
      target_type       = "ip"
      create_attachment = false
    }
    api = {
      name              = "api"
      protocol          = "HTTP"
      port              = 9000
      target_type       = "ip"
      create_attachment = false
    }
  }

  tags = { team = "shop" }

  security_group_ingress_rules = {
    https = {
      from_port   = 443
      to_port     = 443
      ip_protocol = "tcp"
      cidr_ipv4   = "0.0.0.0/0"
    }
  }

  security_group_egress_rules = {
    out = {
      ip_protocol = "-1"
      cidr_ipv4   = "10.0.0.0/16"
    }
  }

  additional_target_group_attachments = {
    api-first  = { target_id = "10.0.0.10", port = 9000, target_group_key = "api" }
    api-second = { target_id = "10.0.0.11", port = 9001, target_group_key = "api" }
  }

  listeners = {
    port-80 = {
      port     = 80
      protocol = "HTTP"
      redirect = { port = "443", protocol = "HTTPS", status_code = "HTTP_301" }
    }
    port-443 = {
      port            = 443
      certificate_arn = aws_acm_certificate.site["shop"].arn
      additional_certificate_arns = [
        aws_acm_certificate.site["api"].arn,
      ]
      rules = {
        priority-10 = {
          priority = 10
          actions  = [{ type = "forward", target_group_key = "api" }]
          conditions = [
            {
              path_pattern = {
                values = ["/api/*"]
              }
            },
          ]
        }
      }
      forward = {
        target_group_key = "web"
      }
      protocol   = "HTTPS"
      ssl_policy = "ELBSecurityPolicy-2016-08"
    }
  }

  enable_deletion_protection = false
  drop_invalid_header_fields = false
  enable_xff_client_port     = true
  security_group_description = "Managed by Terraform"
}

resource "aws_acm_certificate" "site" {
  for_each = toset(["shop", "api"])

  domain_name       = "${each.key}.example.com"
  validation_method = "DNS"
}

output "address" {
  value = module.alb.dns_name
}

output "web_target_group" {
  value = module.alb.target_groups["web"].arn
}
