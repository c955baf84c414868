import {
  to = module.alb.aws_vpc_security_group_ingress_rule.this["https"]
  id = "sgr-338cd952830235e9a"
}

import {
  to = module.alb.aws_vpc_security_group_egress_rule.this["out"]
  id = "sgr-bdfd3f583b1152401"
}
