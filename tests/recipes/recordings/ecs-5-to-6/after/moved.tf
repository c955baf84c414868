removed {
  from = module.ecs.module.service.aws_security_group_rule.this

  lifecycle {
    destroy = false
  }
}
