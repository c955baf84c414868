module "alb" {
  source  = "terraform-aws-modules/alb/aws"
  version = "~> 8.7"

  name    = "shop"
  vpc_id  = var.vpc_id
  subnets = var.subnets

  security_group_rules = {
    https = {
      type        = "ingress"
      from_port   = 443
      to_port     = 443
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
    out = {
      type        = "egress"
      from_port   = 0
      to_port     = 0
      protocol    = "-1"
      cidr_blocks = ["10.0.0.0/16"]
    }
  }

  target_groups = [
    {
      name             = "web"
      backend_protocol = "HTTP"
      backend_port     = 8080
      target_type      = "ip"
    },
    {
      name             = "api"
      backend_protocol = "HTTP"
      backend_port     = 9000
      target_type      = "ip"
      targets = {
        first  = { target_id = "10.0.0.10", port = 9000 }
        second = { target_id = "10.0.0.11", port = 9001 }
      }
    },
  ]

  http_tcp_listeners = [
    {
      port        = 80
      protocol    = "HTTP"
      action_type = "redirect"
      redirect    = { port = "443", protocol = "HTTPS", status_code = "HTTP_301" }
    },
  ]

  https_listeners = [
    {
      port            = 443
      certificate_arn = aws_acm_certificate.site["shop"].arn
    },
  ]

  extra_ssl_certs = [
    { https_listener_index = 0, certificate_arn = aws_acm_certificate.site["api"].arn },
  ]

  https_listener_rules = [
    {
      https_listener_index = 0
      priority             = 10
      actions              = [{ type = "forward", target_group_index = 1 }]
      conditions           = [{ path_patterns = ["/api/*"] }]
    },
  ]

  tags = { team = "shop" }
}

resource "aws_acm_certificate" "site" {
  for_each = toset(["shop", "api"])

  domain_name       = "${each.key}.example.com"
  validation_method = "DNS"
}

output "address" {
  value = module.alb.lb_dns_name
}

output "web_target_group" {
  value = module.alb.target_group_arns[0]
}
