moved {
  from = module.alb.aws_lb_target_group.main[0]
  to   = module.alb.aws_lb_target_group.this["web"]
}

moved {
  from = module.alb.aws_lb_target_group.main[1]
  to   = module.alb.aws_lb_target_group.this["api"]
}

moved {
  from = module.alb.aws_lb_target_group_attachment.this["1.first"]
  to   = module.alb.aws_lb_target_group_attachment.additional["api-first"]
}

moved {
  from = module.alb.aws_lb_target_group_attachment.this["1.second"]
  to   = module.alb.aws_lb_target_group_attachment.additional["api-second"]
}

moved {
  from = module.alb.aws_lb_listener.frontend_http_tcp[0]
  to   = module.alb.aws_lb_listener.this["port-80"]
}

moved {
  from = module.alb.aws_lb_listener.frontend_https[0]
  to   = module.alb.aws_lb_listener.this["port-443"]
}

moved {
  from = module.alb.aws_lb_listener_certificate.https_listener[0]
  to   = module.alb.aws_lb_listener_certificate.this["port-443/0"]
}

moved {
  from = module.alb.aws_lb_listener_rule.https_listener_rule[0]
  to   = module.alb.aws_lb_listener_rule.this["port-443/priority-10"]
}

removed {
  from = module.alb.aws_security_group_rule.this

  lifecycle {
    destroy = false
  }
}
